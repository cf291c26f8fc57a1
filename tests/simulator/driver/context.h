#pragma once

#include "simulator/driver/streams.h"
#include "simulator/entry_points.h"
#include "simulator/machine/heap.h"
#include "simulator/report.h"

namespace weft::simulator {

struct Device {
  static constexpr uint32_t kMostThreads = 1024;
  static constexpr uint32_t kDeepestBlock = 64;
  static constexpr uint32_t kWidestGrid = INT32_MAX;
  static constexpr uint32_t kTallestGrid = 65535;
  static constexpr int kDefaultSharedBytes = 48 << 10;

  int capability = 90;
  uint64_t memory_bytes = uint64_t{4} << 30;

  /// The shared memory that a kernel can opt in to.
  int most_shared_bytes() const;
};

struct Module;
struct Function;

/// The primary context, which is the only one.
struct Context {
  explicit Context(const Device& device) : device(device), heap(device.memory_bytes) {}

  Device device;
  Heap heap;
  Streams streams;
  Registry<std::shared_ptr<Module>> modules{"module"};
  Registry<std::shared_ptr<Function>> functions{"function"};
  Registry<Graph> graphs{"graph", kInvalidValue};
  Registry<Graph> executable_graphs{"executable graph", kInvalidValue};
};

Report& counters();

/// Runs the body of an entry point that needs a current, working context, under the driver's lock.
Result with_context(const std::function<void(Context&)>& body,
                    const char* caller = __builtin_FUNCTION());

/// Runs a host function, from which the driver may not be called.
void call_back(HostFunction function, void* argument);

/// An output parameter, which must not be null.
template <typename T>
T& output(T* pointer) {
  require(pointer != nullptr, kInvalidValue, "a null pointer");
  return *pointer;
}

}  // namespace weft::simulator
