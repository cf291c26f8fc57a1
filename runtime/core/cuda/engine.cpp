// A context has a stream and buffers of its own. Calls copy their tensors into and out of those, so
// the caller's may lie on the host or on the GPU, and one CUDA graph serves every call of a shape.

#include "weft/runtime/core/engine.h"

#include <pthread.h>

#include <algorithm>
#include <new>
#include <optional>
#include <utility>

#include "weft/runtime/core/cuda/runner.h"

namespace weft::core::cuda {
namespace {

constexpr const Schedule& kSchedule = weft_artifact_schedule;

template <class T>
T* allocate_zeros(int64_t count) {
  return static_cast<T*>(calloc(count + 1, sizeof(T)));
}

int64_t first_weight() { return kSchedule.inputs.count - weft_artifact_weight_count; }
int64_t port_count() { return kSchedule.inputs.count + kSchedule.outputs.count; }

const Port& port_at(int64_t position) {
  const int64_t output = position - kSchedule.inputs.count;
  return output < 0 ? kSchedule[kSchedule.inputs][position] : kSchedule[kSchedule.outputs][output];
}

/// The code and the weights on the GPU, which all contexts share.
class Model {
 public:
  void** functions = nullptr;
  void** weights = nullptr;

  /// `leave` follows even a failure.
  bool join(Queue& queue, const Execution& sizes) {
    pthread_mutex_lock(&mutex_);
    ++users_;
    if (!is_loaded_) is_loaded_ = load(queue, sizes);
    const bool is_loaded = is_loaded_;
    if (!is_loaded) unload(queue);
    pthread_mutex_unlock(&mutex_);
    return is_loaded;
  }

  void leave(Queue& queue) {
    pthread_mutex_lock(&mutex_);
    if (--users_ == 0) unload(queue);
    pthread_mutex_unlock(&mutex_);
  }

 private:
  bool load(Queue& queue, const Execution& sizes) {
    functions = allocate_zeros<void*>(weft_artifact_function_count);
    modules_ = allocate_zeros<Handle>(weft_artifact_function_count);
    weights = allocate_zeros<void*>(weft_artifact_weight_count);
    if (functions == nullptr || modules_ == nullptr || weights == nullptr) return false;

    Handle module = nullptr;
    for (int64_t i = 0; i < weft_artifact_function_count; ++i) {
      functions[i] = weft_artifact_functions[i];
      const char* ptx = weft_artifact_modules[i];
      if (ptx == nullptr) continue;
      if (i == 0 || ptx != weft_artifact_modules[i - 1])
        module = modules_[i] = queue.load_module(ptx);
      functions[i] = queue.find_function(module, static_cast<const char*>(functions[i]));
    }
    for (int64_t i = 0; i < weft_artifact_weight_count; ++i) {
      const Port& port = port_at(first_weight() + i);
      const int64_t bytes = sizes.bytes_of(port, port.shape);
      weights[i] = queue.allocate(bytes);
      queue.upload(weights[i], weft_artifact_weights[i], bytes);
    }
    queue.wait();
    return queue.ok();
  }

  void unload(Queue& queue) {
    for (int64_t i = 0; weights != nullptr && i < weft_artifact_weight_count; ++i)
      queue.free(weights[i]);
    for (int64_t i = 0; modules_ != nullptr && i < weft_artifact_function_count; ++i)
      queue.unload_module(modules_[i]);
    for (void*** table : {&functions, &modules_, &weights})
      free(static_cast<void*>(std::exchange(*table, nullptr)));
    is_loaded_ = false;
  }

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  int users_ = 0;
  bool is_loaded_ = false;
  Handle* modules_ = nullptr;
};

constinit Model model;

struct State {
  Gpu gpu;
  bool has_joined = false;
  std::optional<Runner> runner;
  void** ports = allocate_zeros<void*>(port_count());
  /// The bytes of each port, then of `memory`.
  int64_t* room = allocate_zeros<int64_t>(port_count() + 1);
  std::byte* memory = nullptr;
};

bool is_weight(int64_t position) {
  return position >= first_weight() && position < kSchedule.inputs.count;
}

weft_status status_of(const Queue& queue) {
  if (queue.status() == kOutOfMemory) return WEFT_OUT_OF_MEMORY;
  return queue.ok() ? WEFT_OK : WEFT_DEVICE_ERROR;
}

weft_status create(const Execution& largest, int /*threads*/, void** result, char* message) {
  *result = allocate_touched<State>(1);
  if (*result == nullptr) return refuse_for_memory(message);
  State& state = *new (*result) State;
  if (state.ports == nullptr || state.room == nullptr) return refuse_for_memory(message);
  if (!state.gpu.find(message) || !state.gpu.open(message)) return WEFT_DEVICE_ERROR;

  Queue queue(state.gpu, message);
  state.has_joined = true;
  if (!model.join(queue, largest))
    return queue.ok() ? refuse_for_memory(message) : status_of(queue);
  for (int64_t i = 0; i < port_count(); ++i) {
    state.room[i] = largest.bytes_of(port_at(i), port_at(i).capacity);
    state.ports[i] =
        is_weight(i) ? model.weights[i - first_weight()] : queue.allocate(state.room[i]);
  }
  state.room[port_count()] = state.runner.emplace(kSchedule, model.functions).memory_bytes(largest);
  if (!state.runner->is_ready()) return refuse_for_memory(message);
  state.memory = queue.allocate(state.room[port_count()]);
  return status_of(queue);
}

weft_status run(void* own, Execution& execution, void* const* ports, char* message) {
  State& state = *static_cast<State*>(own);
  Runner& runner = *state.runner;  // NOLINT(bugprone-unchecked-optional-access)
  for (int64_t i = 0; i < port_count(); ++i) {
    if (execution.bytes_of(port_at(i), port_at(i).capacity) > state.room[i])
      return refuse_sizes(message);
  }
  if (runner.memory_bytes(execution) > state.room[port_count()]) return refuse_sizes(message);

  Queue queue(state.gpu, message);
  const auto bytes = [&](int64_t i) { return execution.bytes_of(port_at(i), port_at(i).shape); };
  for (int64_t i = 0; i < first_weight(); ++i) queue.copy(state.ports[i], ports[i], bytes(i));
  execution.bind(state.ports, state.memory);
  const bool passed = runner.run(queue, execution);
  for (int64_t i = kSchedule.inputs.count; passed && i < port_count(); ++i)
    queue.copy(ports[i], state.ports[i], bytes(i));
  queue.wait();
  return queue.ok() && !passed ? WEFT_BAD_VALUE : status_of(queue);
}

void destroy(void* own) {
  auto* state = static_cast<State*>(own);
  if (state == nullptr) return;
  if (state->has_joined) {
    char ignored[kMessageBytes];
    Queue queue(state->gpu, ignored);
    if (state->runner) state->runner->forget_graphs(queue);
    for (int64_t i = 0; i < port_count(); ++i) queue.free(is_weight(i) ? nullptr : state->ports[i]);
    queue.free(state->memory);
    model.leave(queue);
  }
  free(static_cast<void*>(state->ports));
  free(state->room);
  state->~State();
  free(own);
}

}  // namespace
}  // namespace weft::core::cuda

const weft::core::Engine weft_cuda_engine{weft::core::cuda::create, weft::core::cuda::run,
                                          weft::core::cuda::destroy};
