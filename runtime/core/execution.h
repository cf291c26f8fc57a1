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
  Execution(const Schedule& schedule, const KernelFunction* functions, int64_t* registers);

  int64_t operator[](Size size) const {
    return size.is_register != 0 ? registers_[size.value] : size.value;
  }

  /// How much memory `run` needs beside the inputs and outputs.
  int64_t memory_bytes(int workers) const;

  /// `ports` are the inputs, then the outputs. `team` may be null. When a check fails, this stops,
  /// writes at most `kMessageBytes` to `message` and returns false.
  bool run(void* const* ports, std::byte* memory, Team* team, char* message);

 private:
  void apply_size_rules();
  std::byte* scratch(int64_t worker) const;
  int64_t resolve(const Argument& argument, int64_t worker) const;
  void* address(const Step& step, int position) const;
  bool launch(const Step& step, Team* team, char* message) const;

  const Schedule& schedule_;
  const KernelFunction* functions_;
  int64_t* registers_;
  void* const* ports_ = nullptr;
  std::byte* memory_ = nullptr;
};

}  // namespace weft::core
