#pragma once

#include "weft/runtime/core/engine.h"

namespace weft::core {

/// A context's tensors that last between calls. A call writes each next value over an old one or to
/// a spare buffer, and they change places once it has succeeded.
class State {
 public:
  /// `release` follows even a failure.
  weft_status prepare(Engine& engine, char* message);
  void release(Engine& engine);

  weft_status reset(Engine& engine, char* message);
  weft_status assign(Engine& engine, const State& other, char* message);

  /// Sets the `ports` of the states, and of any output that the schedule computes in one's place.
  void bind(int64_t entry, const Schedule& schedule, void** ports);
  /// After a call on those ports.
  void commit(int64_t entry, const Schedule& schedule, void* const* ports);

 private:
  struct Spare {
    void* memory;
    int64_t bytes;
  };

  Block<void*> current_;
  Block<Spare> spares_;
  int64_t spare_count_ = 0;
  /// How many of the first spares the call at hand writes to.
  int64_t taken_ = 0;
};

}  // namespace weft::core
