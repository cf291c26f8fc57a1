#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/runtime/core/schedule.h"
#include "weft/runtime/core/team.h"

namespace weft::core {

inline constexpr size_t kMessageBytes = 512;

/// One walk through a schedule. It allocates nothing: the caller lends every piece of memory.
class Execution {
 public:
  /// `registers` has room for `schedule.register_count()` sizes and starts with the input symbols.
  Execution(const Schedule& schedule, int64_t* registers);

  int64_t operator[](Size size) const {
    return size.is_register != 0 ? registers_[size.value] : size.value;
  }

  /// `sizes` is the port's shape or its capacity.
  int64_t bytes_of(const Port& port, Range sizes) const;

  /// Checks the conditions that the first `symbols` decide, and writes to `message` if one fails.
  bool meets_conditions(int64_t symbols, char* message) const;

  /// How much memory `run` needs beside the inputs and outputs.
  int64_t memory_bytes(int workers) const;

  /// `ports` are the inputs, then the outputs.
  void bind(void* const* ports, std::byte* memory);
  /// Each of `functions` is a `KernelFunction`. `team` may be null. When a check fails, this stops,
  /// writes at most `kMessageBytes` to `message` and returns false.
  bool run(void* const* functions, Team* team, char* message);

  // What a GPU's runner shares with `run`.
  std::span<void* const> ports() const;
  std::span<const int64_t> symbols() const;
  /// False if that breaks a condition.
  bool set_symbol(int64_t symbol, int64_t value, char* message);
  std::byte* scratch(int64_t worker) const;
  int64_t resolve(const Argument& argument, int64_t worker) const;
  void* address(const Step& step, size_t position) const;
  void describe(const Step& step, const Fault& fault, char* message) const;

 private:
  void apply_size_rules();
  bool launch(const Step& step, KernelFunction function, Team* team, char* message) const;

  const Schedule& schedule_;
  int64_t* registers_;
  void* const* ports_ = nullptr;
  std::byte* memory_ = nullptr;
};

}  // namespace weft::core
