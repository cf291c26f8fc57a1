#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weft/frontend/compile.h>

/// The commands of the `weft` program. Each throws if it fails, and then has written nothing.
namespace weft::cli {

struct CompileArguments {
  std::string model, output;
  std::string target = CompileOptions().target;
  bool separates_weights = false;
  /// Empty for a library.
  std::string emit;
  /// Each is NAME=SIZE.
  std::vector<std::string> dimensions;
};

void compile_model(const CompileArguments& arguments);
void explain_model(const CompileArguments& arguments);

struct RunArguments {
  std::string model, output;
  /// Each is FILE or NAME=FILE.
  std::vector<std::string> inputs;
  double seconds = 1;
  bool as_json = false;
};

void run_model(const RunArguments& arguments);
void bench_model(const RunArguments& arguments);

}  // namespace weft::cli
