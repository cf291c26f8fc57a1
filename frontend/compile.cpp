#include "weft/frontend/compile.h"

#include <optional>
#include <set>

#include "weft/codegen/compiler.h"
#include "weft/frontend/autograd.h"
#include "weft/frontend/checks.h"
#include "weft/frontend/evaluator.h"
#include "weft/frontend/ops/creation.h"
#include "weft/frontend/recording.h"
#include "weft/frontend/trace.h"

namespace weft {
namespace {

using detail::Recording;
using graph::NodeRef;

void check_distinct(const char* what, const std::vector<std::string>& names) {
  for (std::set<std::string> seen; const std::string& name : names)
    WEFT_CHECK(seen.insert(name).second, "compile: two ", what, " are named '", name, "'");
}

/// One entry point, run on placeholders.
struct Traced {
  codegen::EntryPoint entry;
  /// The placeholders, then the nodes that give symbols their values.
  std::vector<NodeRef> roots{}, results{};
  /// The tensors from outside, if the model keeps state.
  std::vector<Recording::Input> captured{};
};

Traced trace(const EntryPoint& source) {
  Traced traced{{source.name, {}, source.output_names}};
  detail::Trace trace(detail::Trace::Kind::kModel);
  std::vector<Tensor> placeholders;
  for (const InputSpec& input : source.inputs) {
    detail::check_sizes("compile", input.shape);
    traced.entry.inputs.push_back(input.name);
    placeholders.emplace_back(trace.add_placeholder(input.dtype, input.shape));
  }
  check_distinct("inputs", traced.entry.inputs);
  for (const Tensor& result : source.function(placeholders))
    traced.results.push_back(result.value().node);
  traced.roots = trace.roots;
  traced.entry.conditions = trace.conditions;

  std::vector<std::string>& names = traced.entry.outputs;
  while (source.output_names.empty() && names.size() < traced.results.size())
    names.push_back(concat(names.size()));
  WEFT_CHECK(names.size() == traced.results.size(), "compile: the model returned ",
             traced.results.size(), " tensors for ", names.size(), " names");
  check_distinct("outputs", names);
  return traced;
}

/// Each call starts from the gradients as they are now.
Traced trace_with_state(const EntryPoint& source, const Tensor& draw_count) {
  const AutoGradMode mode(true);
  Recording recording;
  recording.draw_count = draw_count;
  std::optional<Traced> traced;
  try {
    traced = trace(source);
  } catch (...) {
    recording.restore_grads();
    throw;
  }
  recording.finish();
  recording.restore_grads();
  WEFT_CHECK(recording.is_repeatable, "compile: '", source.name,
             "' changes more than the elements of tensors from outside");
  std::ranges::copy_if(recording.inputs, std::back_inserter(traced->captured),
                       [](const Recording::Input& input) {
                         return input.source.kind == detail::Captures::Source::Kind::kStorage;
                       });
  return *std::move(traced);
}

/// The tensors that any entry point writes to.
struct States {
  explicit States(const std::vector<Traced>& entries) {
    for (const Traced& traced : entries) {
      for (const Recording::Input& input : traced.captured) {
        if (input.written && positions.try_emplace(input.storage.get(), initial.size()).second)
          initial.push_back(detail::buffer_on(kCPU, *input.placeholder));
      }
    }
  }

  std::unordered_map<const detail::Storage*, int64_t> positions;
  std::vector<BufferRef> initial;
};

void add_entry(codegen::Artifact& artifact, Traced traced, const States& states) {
  codegen::EntryPoint& entry = traced.entry;
  std::vector<NodeRef> old_values;
  std::vector<NodeRef> roots = traced.roots;
  std::set<const graph::Node*> overwritten;
  for (const Recording::Input& input : traced.captured) {
    const auto state = states.positions.find(input.storage.get());
    if (state == states.positions.end()) continue;
    entry.read.push_back(state->second);
    old_values.push_back(input.placeholder);
    if (!input.written) continue;
    entry.written.push_back(state->second);
    overwritten.insert(input.placeholder.get());
    roots.push_back(input.written);
  }
  roots.insert_range(roots.begin() + std::ssize(entry.inputs), old_values);
  roots.append_range(traced.results);
  WEFT_CHECK(!entry.outputs.empty() || !entry.written.empty(),
             "compile: the model returned no tensor");

  detail::Claim claim(roots);
  size_t placeholders = 0;
  for (graph::Graph::Entry& each : claim.graph().entries()) {
    placeholders += each.op == graph::Op::kPlaceholder && each.node->attribute(0) == 0 ? 1 : 0;
    each.is_reusable = overwritten.contains(each.node);
  }
  WEFT_CHECK(placeholders == entry.inputs.size(),
             "compile: the model uses a tensor that was left over from compiling another");
  artifact.add(entry, claim.graph());
}

}  // namespace

void detail::refuse_input_count(size_t count) {
  fail("compile: the model does not take ", count, " tensors");
}

CompiledModel::CompiledModel(const std::vector<EntryPoint>& entries,
                             const CompileOptions& options) {
  WEFT_CHECK(!entries.empty(), "compile: there is no entry point");
  WEFT_CHECK(Recording::current() == nullptr, "compile: cannot be called under jit");
  check_distinct("entry points",
                 {std::from_range, std::views::transform(entries, &EntryPoint::name)});
  const NoGradGuard no_grad;
  const Tensor draw_count = zeros({}, kInt64);
  std::vector<Traced> traced;
  for (const EntryPoint& entry : entries)
    traced.push_back(options.keeps_state ? trace_with_state(entry, draw_count) : trace(entry));

  const States states(traced);
  const auto artifact = std::make_shared<codegen::Artifact>(options.target, states.initial);
  for (Traced& each : traced) add_entry(*artifact, std::move(each), states);
  artifact_ = artifact;
}

void CompiledModel::save(const std::string& path, const SaveOptions& options) const {
  artifact_->save(path, options.embeds_weights);
}

const Explanation& CompiledModel::explanation() const { return artifact_->explanation(); }

std::string CompiledModel::emit(const std::string& form) const { return artifact_->emit(form); }

}  // namespace weft
