// The `weft` program: its command line, and how it reports a failure.

#include <iostream>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <weft/runtime/threads.h>

#include "commands.h"

namespace weft::cli {
namespace {

CLI::App* add_compiling(CLI::App& app, const char* name, const char* summary,
                        CompileArguments& arguments) {
  CLI::App* command = app.add_subcommand(name, summary);
  command->add_option("MODEL", arguments.model, "An .onnx file")->required();
  command->add_option("--target", arguments.target,
                      "x86-64 (the default: SSE4.2, AVX2 and AVX-512 in one), x86-64-v2, "
                      "x86-64-v3, x86-64-v4, native, aarch64, or a GPU such as cuda:sm_90");
  command->add_option("--dim", arguments.dimensions, "Fix a named dimension; the others stay open")
      ->type_name("NAME=SIZE")
      ->allow_extra_args(false);
  return command;
}

CLI::App* add_running(CLI::App& app, const char* name, const char* summary,
                      RunArguments& arguments) {
  CLI::App* command = app.add_subcommand(name, summary);
  command->add_option("MODEL", arguments.model, "An .onnx file, or a compiled .so")->required();
  command
      ->add_option(
          "-i,--input", arguments.inputs,
          "A .safetensors or .npz file of named tensors, or one tensor under NAME; may be repeated")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  command->add_option_function<int>("--threads", set_num_threads, "By default, one for each CPU")
      ->check(CLI::Range(1, 4096));
  return command;
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Compiles, runs and times ONNX models.", "weft");
  app.require_subcommand(1);
  app.set_version_flag("--version", WEFT_VERSION);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return std::string("weft: ") + error.what() + "; see --help\n";
  });
  app.footer(R"(Examples:
  weft compile model.onnx -o model.so --dim batch=1
  weft run model.so --input in.safetensors --output out.safetensors
  weft bench model.onnx --input images=x.npy --json)");

  CompileArguments compiling;
  CLI::App* compile = add_compiling(app, "compile", "Write a library and its C header", compiling);
  compile->add_option("-o,--output", compiling.output, "The library, which ends in .so or .a")
      ->type_name("FILE")
      ->required();
  compile->add_option("--emit", compiling.emit, "Write code as text instead")
      ->check(CLI::IsMember({"mlir", "llvm", "asm", "ptx"}));
  compile->add_flag("--separate-weights", compiling.separates_weights,
                    "Keep the weights in NAME.weights, which the library maps from its own folder");
  compile->callback([&] { compile_model(compiling); });

  RunArguments running;
  CLI::App* run = add_running(app, "run", "Compute a model's outputs", running);
  run->add_option("-o,--output", running.output,
                  "A .safetensors, .npz or .npy file; without one, print them")
      ->type_name("FILE");
  run->callback([&] { run_model(running); });

  CLI::App* bench = add_running(app, "bench", "Time a model's calls", running);
  bench->add_option("--seconds", running.seconds, "How long to go on; by default 1")
      ->check(CLI::Range(0.001, 86400.0));
  bench->add_flag("--json", running.as_json, "Print an object with median_us, p99_us and max_us");
  bench->callback([&] { bench_model(running); });

  add_compiling(app, "explain", "List a model's kernels, and why each one ends", compiling)
      ->callback([&] { explain_model(compiling); });

  CLI11_PARSE(app, argc, argv);
  return 0;
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) {
  try {
    return weft::cli::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "weft: " << error.what() << '\n';
    return 1;
  }
}
