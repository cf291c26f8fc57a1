// Random programs, fused, against the same programs run op by op.

#include "artifact/loaded_model.h"
#include "compiler/random_program.h"

namespace weft::test {
namespace {

/// Evaluates some values on the way, most results together, and the others as they are read.
void check_lazily(RandomProgram& program, Dice& dice) {
  std::string evaluations;
  const Tensors results = program.replay(program.inputs(), [&](int id, const Tensor& value) {
    if (!dice.one_in(12)) return;
    evaluations += concat("v", id, " at once; ");
    eval(value);
  });
  Tensors together;
  for (size_t id = 0; id < results.size(); ++id) {
    if (!results[id].defined() || dice.one_in(5)) continue;
    evaluations += concat("v", id, " at the end; ");
    together.push_back(results[id]);
  }
  INFO(evaluations);
  eval(together);
  CHECK_THAT(program.check(results), Catch::Equals(""));
}

/// Compiles the program with some of its inputs as weights, and with a named dimension wherever the
/// others have the size `named`. Returns false if an op needs that size while it is traced.
bool check_artifact(RandomProgram& program, Dice& dice, int64_t named) {
  const Tensors inputs = program.inputs();
  std::vector<InputSpec> specs;
  std::vector<size_t> input_steps;
  Tensors arguments;
  for (size_t id = 0; id < inputs.size(); ++id) {
    if (!inputs[id].defined()) continue;
    const bool is_named = std::ranges::count(inputs[id].sizes(), named) > 0;
    if (id > 0 && !is_named && !dice.one_in(3)) continue;
    specs.push_back({concat("v", id), inputs[id].sym_sizes(), inputs[id].dtype()});
    std::ranges::replace(specs.back().shape, SymInt(named), dim("n"));
    input_steps.push_back(id);
    arguments.push_back(inputs[id]);
  }

  std::vector<size_t> output_steps;
  const auto trace = [&](const Tensors& traced) {
    Tensors handles = inputs;
    for (size_t i = 0; i < traced.size(); ++i) handles[input_steps[i]] = traced[i];
    for (Tensor& handle : handles) handle = handle.defined() ? handle.clone() : Tensor();
    handles = program.replay(handles);
    Tensors outputs;
    for (size_t id = 0; id < handles.size(); ++id) {
      if (!handles[id].defined()) continue;
      output_steps.push_back(id);
      outputs.push_back(handles[id]);
    }
    return outputs;
  };
  CAPTURE(named, input_steps);
  std::optional<CompiledModel> compiled;
  try {
    compiled.emplace(trace, specs);
  } catch (const Error& error) {
    if (!output_steps.empty() || std::string(error.what()).starts_with("internal")) throw;
    return false;
  }

  CAPTURE(output_steps);
  const Tensors outputs = LoadedModel(*compiled, {named + 3}).run(arguments, output_steps.size());
  Tensors results(inputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) results[output_steps[i]] = outputs[i];
  CHECK_THAT(program.check(results), Catch::Equals(""));
  return true;
}

TEST_CASE("a random program gives the same values fused as op by op") {
  const uint64_t seed = GENERATE(from_range(random_seeds()));
  INFO("WEFT_RANDOM_SEED=" << seed);
  RandomProgram program(seed);
  INFO(program);
  Dice dice(~seed);
  check_lazily(program, dice);

  IntList sizes = program.inputs()[0].sizes();
  sizes.push_back(-1);  // No named dimension at all.
  for (const int64_t named : sizes) {
    if (check_artifact(program, dice, named)) break;
  }
}

}  // namespace
}  // namespace weft::test
