// `weft compile` and `weft explain`.

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iostream>
#include <set>

#include <weft/frontend/files/disk.h>
#include <weft/frontend/onnx/onnx.h>
#include <weft/runtime/check.h>

#include "commands.h"
#include "progress.h"

namespace weft::cli {
namespace {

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

CompiledModel compile_as_asked(const CompileArguments& arguments) {
  const OnnxModel model = load_onnx(arguments.model);
  return compile(model, with_fixed(model.inputs(), arguments.dimensions), {arguments.target});
}

}  // namespace

void compile_model(const CompileArguments& arguments) {
  // A mistake in the path should not cost a whole compile.
  const std::filesystem::path output = std::filesystem::absolute(arguments.output);
  WEFT_CHECK(!arguments.emit.empty() || output.extension() == ".so" || output.extension() == ".a",
             "the output must end in .so or .a, but is ", output);
  WEFT_CHECK(is_directory(output.parent_path()), "there is no folder ", output.parent_path());
  WEFT_CHECK(!exists(output) || is_regular_file(output), output, " is not a regular file");

  const std::jthread progress = report_progress();
  const CompiledModel compiled = compile_as_asked(arguments);
  if (arguments.emit.empty())
    return compiled.save(output, {.embeds_weights = !arguments.separates_weights});
  files::Replacement file(output);
  file.write(compiled.emit(arguments.emit));
  file.commit();
}

void explain_model(const CompileArguments& arguments) {
  std::cout << compile_as_asked(arguments).explanation();
}

}  // namespace weft::cli
