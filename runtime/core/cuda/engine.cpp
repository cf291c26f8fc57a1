// A context has a stream and buffers of its own. Calls copy their tensors into and out of those, so
// the caller's may lie on the host or on the GPU, and one CUDA graph serves every call of a shape.

#include "weft/runtime/core/engine.h"

#include <pthread.h>

#include <utility>

#include "weft/runtime/core/cuda/runner.h"

namespace weft::core::cuda {
namespace {

std::span<const Code> all_codes() {
  return {weft_artifact.variants[0].codes,
          static_cast<size_t>(weft_artifact.description.entry_count)};
}

/// The code and the data on the GPU, which all contexts share.
class Model {
 public:
  /// Of each entry point in turn.
  void** functions = nullptr;
  std::byte* data = nullptr;

  /// `leave` follows even a failure.
  bool join(Queue& queue, const char* host_data) {
    pthread_mutex_lock(&mutex_);
    ++users_;
    if (!is_loaded_) is_loaded_ = load(queue, host_data);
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
  bool load(Queue& queue, const char* host_data) {
    int64_t count = 0;
    for (const Code& code : all_codes()) count += code.functions.count;
    functions = static_cast<void**>(allocate_touched(2 * count * sizeof(void*)));
    if (functions == nullptr) return false;
    modules_ = {functions + count, 0};

    for (void** next = functions; const Code& code : all_codes()) {
      for (int64_t i = 0; i < code.functions.count; ++i) {
        const char* ptx = code.modules[i];
        if (ptx != nullptr && (i == 0 || ptx != code.modules[i - 1]))
          functions[count + modules_.count++] = queue.load_module(ptx);
        *next++ = ptx == nullptr ? code.functions[i]
                                 : queue.find_function(modules_[modules_.count - 1],
                                                       static_cast<const char*>(code.functions[i]));
      }
    }
    data = queue.allocate(weft_artifact.data_bytes);
    queue.upload(data, host_data, weft_artifact.data_bytes);
    queue.wait();
    return queue.ok();
  }

  void unload(Queue& queue) {
    queue.free(std::exchange(data, nullptr));
    for (Handle module : std::exchange(modules_, {})) queue.unload_module(module);
    free(static_cast<void*>(std::exchange(functions, nullptr)));
    is_loaded_ = false;
  }

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  int users_ = 0;
  bool is_loaded_ = false;
  List<Handle> modules_{};
};

constinit Model model;

weft_status status_of(const Queue& queue) {
  if (queue.status() == kOutOfMemory) return WEFT_OUT_OF_MEMORY;
  return queue.ok() ? WEFT_OK : WEFT_DEVICE_ERROR;
}

/// One entry point, with buffers for the caller's tensors.
class Call {
 public:
  Call(int64_t entry, void* const* functions)
      : schedule_(*all_codes()[entry].schedule),
        caller_(weft_artifact.description.entries[entry]),
        runner_(schedule_, functions) {}

  /// False if the host has no memory.
  bool prepare(Queue& queue, const Execution& largest) {
    if (!runner_.is_ready() || !room_.allocate(port_count()) || !ports_.allocate(port_count()))
      return false;
    for (int64_t i = 0; i < port_count(); ++i) {
      room_[i] = largest.bytes_of(port_at(i), port_at(i).capacity);
      if (is_callers(i)) ports_[i] = queue.allocate(room_[i]);
    }
    return true;
  }

  void release(Queue& queue) {
    runner_.forget_graphs(queue);
    for (int64_t i = 0; ports_.data() != nullptr && i < port_count(); ++i)
      queue.free(is_callers(i) ? ports_[i] : nullptr);
  }

  int64_t memory_bytes(const Execution& execution) const { return runner_.memory_bytes(execution); }

  weft_status run(Queue& queue, Execution& execution, void* const* given, std::byte* memory) {
    for (int64_t i = 0; i < port_count(); ++i) {
      if (execution.bytes_of(port_at(i), port_at(i).capacity) > room_[i])
        return refuse_sizes(queue.message());
      if (!is_callers(i)) ports_[i] = given[i];
    }
    const auto bytes = [&](int64_t i) { return execution.bytes_of(port_at(i), port_at(i).shape); };
    for (int64_t i = 0; i < caller_.input_count; ++i) queue.copy(ports_[i], given[i], bytes(i));
    execution.bind(ports_.data(), memory);
    const bool passed = runner_.run(queue, execution);
    for (int64_t i = schedule_.inputs.count; passed && i < port_count(); ++i)
      queue.copy(given[i], ports_[i], bytes(i));
    queue.wait();
    return queue.ok() && !passed ? WEFT_BAD_VALUE : status_of(queue);
  }

 private:
  int64_t port_count() const { return schedule_.inputs.count + schedule_.outputs.count; }
  const Port& port_at(int64_t position) const {
    const int64_t output = position - schedule_.inputs.count;
    return output < 0 ? schedule_[schedule_.inputs][position]
                      : schedule_[schedule_.outputs][output];
  }
  bool is_callers(int64_t position) const {
    return position < caller_.input_count ||
           (position >= port_count() - caller_.output_count && port_at(position).reuses < 0);
  }

  const Schedule& schedule_;
  const weft_entry& caller_;
  Runner runner_;
  Block<void*> ports_;
  Block<int64_t> room_;
};

class CudaEngine final : public Engine {
 public:
  weft_status prepare(const Setup& setup, char* message) override {
    if (!gpu_.find(message) || !gpu_.open(message)) return WEFT_DEVICE_ERROR;
    Queue queue(gpu_, message);
    has_joined_ = true;
    if (!model.join(queue, setup.data))
      return queue.ok() ? refuse_for_memory(message) : status_of(queue);
    codes = all_codes().data();
    data = reinterpret_cast<const char*>(model.data);

    if (!calls_.allocate(std::ssize(all_codes()))) return refuse_for_memory(message);
    for (void* const* functions = model.functions; const Code& code : all_codes()) {
      Call& call = *new (&calls_[call_count_]) Call(call_count_, functions);
      ++call_count_;
      functions += code.functions.count;
      const Execution largest = setup.largest(code);
      if (!call.prepare(queue, largest)) return refuse_for_memory(message);
      bytes_ = std::max(bytes_, call.memory_bytes(largest));
    }
    memory_ = queue.allocate(bytes_);
    return status_of(queue);
  }

  void destroy() override {
    if (has_joined_) {
      Queue queue(gpu_, ignored_);
      for (Call& call : std::span(calls_.data(), call_count_)) {
        call.release(queue);
        call.~Call();
      }
      queue.free(memory_);
      model.leave(queue);
    }
    unmake(this);
  }

  void* allocate(int64_t bytes) override { return Queue(gpu_, ignored_).allocate(bytes); }
  void release(void* memory) override { Queue(gpu_, ignored_).free(memory); }
  weft_status copy(void* to, const void* from, int64_t bytes, char* message) override {
    Queue queue(gpu_, message);
    queue.download(to, from, bytes);
    return status_of(queue);
  }

  weft_status run(int64_t entry, Execution& execution, void* const* ports, char* message) override {
    if (calls_[entry].memory_bytes(execution) > bytes_) return refuse_sizes(message);
    Queue queue(gpu_, message);
    return calls_[entry].run(queue, execution, ports, memory_);
  }

 private:
  Gpu gpu_;
  bool has_joined_ = false;
  Block<Call> calls_;
  int64_t call_count_ = 0;
  int64_t bytes_ = 0;
  std::byte* memory_ = nullptr;
  char ignored_[kMessageBytes];
};

}  // namespace
}  // namespace weft::core::cuda

weft::core::Engine* weft_make_cuda_engine() {
  return weft::core::make<weft::core::cuda::CudaEngine>();
}
