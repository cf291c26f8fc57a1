// `weft compile` and `weft explain`.

#include <algorithm>
#include <charconv>
#include <iostream>
#include <set>

#include <weft/frontend/eval.h>
#include <weft/frontend/ops/creation.h>

#include "artifact.h"
#include "commands.h"
#include "progress.h"
#include "staging.h"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

std::set<std::string> open_dimensions(const std::vector<InputSpec>& inputs) {
  std::set<std::string> names;
  for (const InputSpec& input : inputs) {
    for (const SymInt& size : input.shape) {
      if (!size.is_constant()) names.insert(concat(size));
    }
  }
  return names;
}

std::string listed(const std::set<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
  return names.empty() ? "none" : text;
}

std::vector<InputSpec> with_fixed(std::vector<InputSpec> inputs,
                                  const std::vector<std::string>& settings) {
  for (const std::string& setting : settings) {
    const std::string name = setting.substr(0, setting.find('='));
    const char* end = setting.data() + setting.size();
    int64_t size = -1;
    const bool is_number =
        name != setting && std::from_chars(&setting[name.size() + 1], end, size).ptr == end;
    WEFT_CHECK(is_number && size >= 0, "--dim takes NAME=SIZE, not '", setting, "'");
    const std::set<std::string> open = open_dimensions(inputs);
    WEFT_CHECK(open.contains(name), "the model has no open dimension '", name, "'; it has ",
               listed(open));
    for (InputSpec& input : inputs) std::ranges::replace(input.shape, dim(name), SymInt(size));
  }
  return inputs;
}

std::string ptx_of(const OnnxModel& model, const std::vector<InputSpec>& inputs,
                   const std::string& target) {
  constexpr std::string_view kGpu = "cuda:";
  WEFT_CHECK(target.starts_with(kGpu), "--emit ptx needs a target such as cuda:sm_90");
  WEFT_CHECK(open_dimensions(inputs).empty(), "--emit ptx needs --dim for ",
             listed(open_dimensions(inputs)));
  Tensors stand_ins;
  for (const InputSpec& input : inputs) stand_ins.push_back(ones(input.shape, input.dtype));
  // Once stored, they are arguments of the kernels and not constants in them.
  eval(stand_ins);
  return emit_ptx(model(stand_ins), target.substr(kGpu.size()));
}

/// The files with `suffix` that compiling dumps, one after another.
std::string dumped(const OnnxModel& model, const std::vector<InputSpec>& inputs,
                   const std::string& target, std::string_view suffix) {
  const Staging staging;
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread has started.
  setenv("WEFT_DUMP_DIR", (staging / "dump").c_str(), 1);
  setenv("WEFT_CACHE_DIR", (staging / "cache").c_str(), 1);  // A cached kernel is not dumped.
  // NOLINTEND(concurrency-mt-unsafe)
  compile_with_progress(model, inputs, {target});
  std::string text;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(staging / "dump"), {})) {
    if (file.string().ends_with(suffix)) text += read_text(file);
  }
  return text;
}

std::string code_of(const OnnxModel& model, const std::vector<InputSpec>& inputs,
                    const CompileArguments& arguments) {
  if (arguments.emit == "ptx") return ptx_of(model, inputs, arguments.target);
  if (arguments.emit == "mlir") return dumped(model, inputs, arguments.target, ".planned.mlir");
  WEFT_CHECK(arguments.target == "native", "--emit asm is for the target native");
  return dumped(model, inputs, arguments.target, ".s");
}

}  // namespace

void compile_model(const CompileArguments& arguments) {
  const fs::path output = fs::absolute(arguments.output);
  WEFT_CHECK(!arguments.emit.empty() || output.extension() == ".so",
             "the output must end in .so, but is ", output);
  WEFT_CHECK(fs::is_directory(output.parent_path()), "there is no folder ", output.parent_path());
  WEFT_CHECK(!fs::exists(output) || fs::is_regular_file(output), output, " is not a regular file");
  const OnnxModel model = load_onnx(arguments.model);
  const std::vector<InputSpec> inputs = with_fixed(model.inputs(), arguments.dimensions);
  if (arguments.emit.empty())
    return save_artifact(compile_with_progress(model, inputs, {arguments.target}), inputs,
                         model.output_names(), output);

  const std::string code = code_of(model, inputs, arguments);
  const Staging staging(output.parent_path());
  staging.append(output.filename(), code);
  staging.publish(output.filename());
}

void explain_model(const CompileArguments& arguments) {
  const OnnxModel model = load_onnx(arguments.model);
  const std::vector<InputSpec> inputs = with_fixed(model.inputs(), arguments.dimensions);
  std::cout << compile_with_progress(model, inputs, {arguments.target}).explanation();
}

}  // namespace weft::cli
