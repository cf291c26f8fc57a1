#pragma once

#include "weft/runtime/core/cuda/gpu.h"
#include "weft/runtime/core/execution.h"

namespace weft::core::cuda {

/// Runs one schedule on a GPU. It waits for the GPU only where the host must see a value: a size,
/// the flag of a loop that is not counted, the operands of a routine, or whether the checks have
/// passed.
class Runner {
 public:
  /// Each of `functions` is a kernel's handle or, for a routine, its `KernelFunction`.
  Runner(const Schedule& schedule, void* const* functions);
  ~Runner();
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  /// False if the host had no memory for it. `run` then allocates only for a routine.
  bool is_ready() const { return keys_ != nullptr && faults_ != nullptr; }

  /// How much of the GPU's memory `run` needs beside the inputs and outputs.
  int64_t memory_bytes(const Execution& execution) const;

  /// If a check or the driver fails, this stops, writes the queue's message and returns false.
  bool run(Queue& queue, Execution& execution);
  /// Must come before the destructor.
  void forget_graphs(Queue& queue);

 private:
  /// Steps that have run with these addresses and sizes before. The second time, they become a CUDA
  /// graph, which takes one call to launch.
  struct Repeat {
    Handle graph = nullptr;
    int64_t last_use = 0;
  };
  static constexpr int kMostRepeats = 16;

  size_t after_queued(size_t position) const;
  size_t end_of_batch(size_t first) const;
  int64_t count_launches(const Execution& execution, size_t first, size_t end) const;
  void launch(Queue& queue, const Execution& execution, size_t position) const;
  void enqueue(Queue& queue, const Execution& execution, size_t first, size_t end) const;
  void run_batch(Queue& queue, const Execution& execution, size_t first, size_t end);
  bool call_routine(Queue& queue, const Execution& execution, const Step& step) const;
  static std::byte* fault_slot(const Execution& execution, size_t step);
  bool passes_checks(Queue& queue, const Execution& execution) const;

  const Schedule& schedule_;
  std::span<const Step> steps_;
  void* const* functions_;
  /// One past the last step that has checks.
  size_t checks_end_ = 0;
  Repeat repeats_[kMostRepeats];
  /// One key for each repeat, and one for the batch at hand.
  size_t key_words_;
  int64_t* keys_;
  Fault* faults_;
  int64_t clock_ = 0;
};

}  // namespace weft::core::cuda
