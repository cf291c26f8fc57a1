#include "weft/runtime/core/cuda/runner.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

namespace weft::core::cuda {
namespace {

/// Fewer launches than this gain nothing from a graph.
constexpr int64_t kShortestGraph = 3;
/// A longer one would take more time to build, and more memory, than it is worth.
constexpr int64_t kLongestGraph = 16384;

struct Free {
  void operator()(void* memory) const { free(memory); }
};
bool is_routine(const Step& step) { return step.operand_bytes.count > 0; }

bool is_loop(const Step& step) { return step.kind == Step::Kind::kJumpUnless; }

}  // namespace

Runner::Runner(const Schedule& schedule, void* const* functions)
    : schedule_(schedule),
      steps_(schedule[schedule.steps]),
      functions_(functions),
      key_words_(3 + schedule.inputs.count + schedule.outputs.count + schedule.symbols.count),
      keys_(static_cast<int64_t*>(calloc((kMostRepeats + 1) * key_words_, sizeof(int64_t)))),
      faults_(static_cast<Fault*>(calloc(steps_.size() + 1, sizeof(Fault)))) {
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].checks.count > 0) checks_end_ = i + 1;
  }
}

Runner::~Runner() {
  free(keys_);
  free(faults_);
}

void Runner::forget_graphs(Queue& queue) {
  for (Repeat& repeat : repeats_) queue.destroy_graph(std::exchange(repeat.graph, nullptr));
}

int64_t Runner::memory_bytes(const Execution& execution) const {
  return execution.memory_bytes(0) + static_cast<int64_t>(checks_end_ * sizeof(Fault));
}

/// A GPU has no scratch memory. In its place, each step has a `Fault`.
std::byte* Runner::fault_slot(const Execution& execution, size_t step) {
  return execution.scratch(0) + (step * sizeof(Fault));
}

/// One past the step at `position`, or past its whole loop, if the host need not wait for that.
/// Otherwise `position`.
size_t Runner::after_queued(size_t position) const {
  const Step& step = steps_[position];
  if (step.kind == Step::Kind::kCopy || (step.kind == Step::Kind::kLaunch && !is_routine(step)))
    return position + 1;
  if (!is_loop(step) || step.amount.value < 0) return position;
  const size_t jump_back = step.target - 1;
  for (size_t inner = position + 1; inner < jump_back;) {
    const size_t next = after_queued(inner);
    if (std::exchange(inner, next) == next) return position;
  }
  return step.target;
}

/// Kernels carry on after a fault, with harmless values. Only a step after the last check, and
/// after its loop, may overwrite an input, so one look at the faults there is soon enough.
size_t Runner::end_of_batch(size_t first) const {
  size_t end = first;
  while (end < steps_.size() && (first >= checks_end_ || end < checks_end_)) {
    const size_t next = after_queued(end);
    if (std::exchange(end, next) == next) break;
  }
  return end;
}

int64_t Runner::count_launches(const Execution& execution, size_t first, size_t end) const {
  int64_t count = 0;
  for (size_t i = first; i < end; i = after_queued(i)) {
    const Step& step = steps_[i];
    count += is_loop(step)
                 ? execution[step.amount] * count_launches(execution, i + 1, step.target - 1)
                 : 1;
  }
  return count;
}

void Runner::enqueue(Queue& queue, const Execution& execution, size_t first, size_t end) const {
  for (size_t i = first; i < end; i = after_queued(i)) {
    const Step& step = steps_[i];
    const int64_t amount = execution[step.amount];
    if (is_loop(step)) {
      for (int64_t trip = 0; trip < amount && queue.ok(); ++trip)
        enqueue(queue, execution, i + 1, step.target - 1);
    } else if (step.kind == Step::Kind::kCopy) {
      queue.copy(execution.address(step, 0), execution.address(step, 1), amount);
    } else {
      launch(queue, execution, i);
    }
  }
}

void Runner::launch(Queue& queue, const Execution& execution, size_t position) const {
  const Step& step = steps_[position];
  int64_t words[kMaxKernelArguments];
  void* arguments[kMaxKernelArguments];
  for (int i = 0; const Argument& argument : schedule_.slice(schedule_.arguments, step.arguments)) {
    words[i] = argument.base == Argument::kScratch
                   ? reinterpret_cast<int64_t>(fault_slot(execution, position))
                   : execution.resolve(argument, 0);
    arguments[i] = &words[i];
    ++i;
  }
  queue.launch(functions_[step.target], execution[step.amount], arguments);
}

void Runner::run_batch(Queue& queue, const Execution& execution, size_t first, size_t end) {
  const int64_t launches = count_launches(execution, first, end);
  if (launches < kShortestGraph || launches > kLongestGraph)
    return enqueue(queue, execution, first, end);
  const auto key_of = [&](const Repeat* repeat) {
    return std::span(keys_ + ((repeat - repeats_) * key_words_), key_words_);
  };
  const std::span<int64_t> key = key_of(std::end(repeats_));
  key[0] = static_cast<int64_t>(first + 1);  // An unused key is all zeros.
  key[1] = queue.frees_so_far();
  key[2] = reinterpret_cast<int64_t>(execution.scratch(0));
  std::ranges::transform(execution.ports(), std::ranges::copy(execution.symbols(), &key[3]).out,
                         [](void* port) { return reinterpret_cast<int64_t>(port); });

  Repeat* repeat = std::ranges::find_if(
      repeats_, [&](const Repeat& each) { return std::ranges::equal(key_of(&each), key); });
  if (repeat == std::end(repeats_)) {
    repeat = std::ranges::min_element(repeats_, {}, &Repeat::last_use);
    queue.destroy_graph(std::exchange(repeat->graph, nullptr));
    std::ranges::copy(key, key_of(repeat).begin());
  } else if (repeat->graph == nullptr && queue.ok()) {
    queue.begin_graph();
    enqueue(queue, execution, first, end);
    repeat->graph = queue.end_graph();
  }
  repeat->last_use = ++clock_;
  if (repeat->graph != nullptr) return queue.launch_graph(repeat->graph);
  enqueue(queue, execution, first, end);
}

/// A routine runs on the host, with copies of its operands.
bool Runner::call_routine(Queue& queue, const Execution& execution, const Step& step) const {
  if (execution[step.amount] == 0) return true;
  const std::span<const Size> sizes = schedule_.slice(schedule_.sizes, step.operand_bytes);
  const size_t result = sizes.size() - 2;
  int64_t arguments[kMaxKernelArguments];
  std::unique_ptr<void, Free> copies[kMaxKernelArguments];
  for (size_t i = 0;
       const Argument& argument : schedule_.slice(schedule_.arguments, step.arguments)) {
    arguments[i] = execution.resolve(argument, 0);
    if (i < sizes.size()) {
      copies[i].reset(
          aligned_alloc(kAlignment, ((execution[sizes[i]] / kAlignment) + 1) * kAlignment));
      if (copies[i] == nullptr) {
        snprintf(queue.message(), kMessageBytes, "the host has no memory for a routine's operands");
        return false;
      }
      if (i < result)
        queue.download(copies[i].get(), execution.address(step, i), execution[sizes[i]]);
      arguments[i] = reinterpret_cast<int64_t>(copies[i].get());
    }
    ++i;
  }
  if (!queue.ok()) return false;
  reinterpret_cast<KernelFunction>(functions_[step.target])(arguments, 0, 1);
  queue.upload(execution.address(step, result), copies[result].get(), execution[sizes[result]]);
  return true;
}

bool Runner::passes_checks(Queue& queue, const Execution& execution) const {
  queue.download(faults_, fault_slot(execution, 0),
                 static_cast<int64_t>(checks_end_ * sizeof(Fault)));
  for (size_t i = 0; queue.ok() && i < checks_end_; ++i) {
    if (faults_[i].check == 0) continue;
    execution.describe(steps_[i], faults_[i], queue.message());
    return false;
  }
  return queue.ok();
}

bool Runner::run(Queue& queue, Execution& execution) {
  if (checks_end_ > 0)
    queue.clear(fault_slot(execution, 0), static_cast<int64_t>(checks_end_ * sizeof(Fault)));
  for (size_t next = 0; next < steps_.size() && queue.ok();) {
    const size_t first = next;
    const Step& step = steps_[next++];
    if (const size_t end = end_of_batch(first); end > first) {
      next = end;
      run_batch(queue, execution, first, next);
      const auto has_checks = [](const Step& each) { return each.checks.count > 0; };
      if (std::ranges::any_of(steps_.subspan(first, next - first), has_checks) &&
          !passes_checks(queue, execution))
        return false;
    } else if (step.kind == Step::Kind::kLaunch) {
      if (!call_routine(queue, execution, step)) return false;
    } else if (step.kind == Step::Kind::kReadSize) {
      int64_t size = 0;
      queue.download(&size, execution.address(step, 0), sizeof(size));
      if (queue.ok() && !execution.set_symbol(step.target, size, queue.message())) return false;
    } else {
      bool proceeds = false;
      if (step.kind == Step::Kind::kJumpUnless)
        queue.download(&proceeds, execution.address(step, 0), 1);
      if (!proceeds) next = step.target;
    }
  }
  return queue.ok();
}

}  // namespace weft::core::cuda
