#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace weft::codegen {

inline std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

/// The environment variables that the compiler reads, once.
struct Settings {
  std::optional<std::string> cache_folder = environment("WEFT_CACHE_DIR");
  /// Generates code for a lower x86-64 level than the host's.
  std::optional<std::string> cpu = environment("WEFT_CPU");
  /// Writes the IR of each program and kernel that is compiled into this folder.
  std::optional<std::string> dump_folder = environment("WEFT_DUMP_DIR");
  /// Runs MLIR's verifier after every pass, and on every kernel.
  bool verify = environment("WEFT_VERIFY").has_value();
};

inline const Settings& settings() {
  static const Settings& instance = *new Settings;  // Tensors may be read during exit.
  return instance;
}

}  // namespace weft::codegen
