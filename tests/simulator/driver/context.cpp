// Initialisation, errors, the device and its context.

#include "simulator/driver/context.h"

#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <print>

#include "simulator/ptx/kernel.h"

namespace weft::simulator {
namespace {

constexpr int kDriverVersion = 13000;
constexpr Handle kPrimaryContext = 0x100;

struct Driver {
  std::mutex mutex;
  pid_t initialised_in = 0;
  Device device;
  int retains = 0;
  std::unique_ptr<Context> context;
  Report report;
};

/// Never destroyed, since programs free memory from their own static destructors.
Driver& driver() {
  static auto* instance = new Driver;
  return *instance;
}

/// Trivially destructible, for the same reason.
struct ContextStack {
  std::array<Handle, 64> handles;
  size_t depth;

  Handle top() const { return depth == 0 ? 0 : handles[depth - 1]; }
  void push(Handle handle) {
    require(handle == kPrimaryContext, kInvalidContext, hex(handle), " is no context");
    require(depth < handles.size(), kInvalidValue, "contexts are pushed and never popped");
    handles[depth++] = handle;
  }
};
thread_local ContextStack context_stack;
thread_local bool is_in_callback = false;

Result locked(const std::function<void()>& body, const char* caller = __builtin_FUNCTION()) {
  if (is_in_callback) return kNotPermitted;
  const std::scoped_lock lock(driver().mutex);
  try {
    body();
    return kSuccess;
  } catch (const Failure& failure) {
    if (*failure.what() != '\0') {
      std::println(stderr, "GPU simulator, in {}: {}", caller, failure.what());
      std::snprintf(counters().last_message, sizeof(Report::last_message), "%s", failure.what());
    }
    return failure.result;
  } catch (const std::bad_alloc&) {
    return kOutOfMemory;
  }
}

Result initialised(const std::function<void()>& body, const char* caller = __builtin_FUNCTION()) {
  // A forked child cannot use its parent's driver.
  return locked(
      [&] {
        require(driver().initialised_in == getpid(), kNotInitialized);
        body();
      },
      caller);
}

Result with_device(int ordinal, const std::function<void()>& body,
                   const char* caller = __builtin_FUNCTION()) {
  return initialised(
      [&] {
        require(ordinal == 0, kInvalidDevice, "there is no device ", ordinal);
        body();
      },
      caller);
}

uint64_t setting(const char* name, uint64_t otherwise) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the simulator never changes the environment
  const char* found = std::getenv(name);
  if (found == nullptr) return otherwise;
  const std::string_view text = found;
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  require(error == std::errc() && end == text.end(), kInvalidValue, name, " is no whole number");
  return value;
}

int attribute_of(const Device& device, int attribute) {
  const bool is_ampere = device.capability < 90;
  const std::pair<int, int> attributes[] = {
      {kMaxThreadsPerBlock, Device::kMostThreads},
      {kMaxBlockX, Device::kMostThreads},
      {kMaxBlockY, Device::kMostThreads},
      {kMaxBlockZ, Device::kDeepestBlock},
      {kMaxGridX, Device::kWidestGrid},
      {kMaxGridY, Device::kTallestGrid},
      {kMaxGridZ, Device::kTallestGrid},
      {kSharedPerBlock, Device::kDefaultSharedBytes},
      {kSharedPerBlockOptIn, device.most_shared_bytes()},
      {kSharedPerMultiprocessor, device.most_shared_bytes() + 1024},
      {kConstantMemory, 64 << 10},
      {kThreadsPerWarp, kWarpSize},
      {kRegistersPerBlock, 64 << 10},
      {kRegistersPerMultiprocessor, 64 << 10},
      {kMultiprocessors, setting("WEFT_SIMULATOR_MULTIPROCESSORS", is_ampere ? 108 : 132)},
      {kThreadsPerMultiprocessor, 2048},
      {kL2Bytes, (is_ampere ? 40 : 50) << 20},
      {kIntegrated, 0},
      {kComputeMode, 0},
      {kCanMapHostMemory, 1},
      {kUnifiedAddressing, 1},
      {kCapabilityMajor, device.capability / 10},
      {kCapabilityMinor, device.capability % 10},
  };
  for (const auto& [key, value] : attributes)
    if (key == attribute) return value;
  fail(kInvalidValue, "device attribute ", attribute, " is not simulated");
}

struct ErrorText {
  Result result;
  const char* name;
  const char* description;
};

Result error_text(Result result, const char* ErrorText::* field, const char** text) {
#define WEFT_ROW(result, value, name, description) {result, #name, description},
  static constexpr ErrorText kTexts[] = {WEFT_DRIVER_RESULTS(WEFT_ROW)};
  if (text == nullptr) return kInvalidValue;
  *text = nullptr;
  for (const ErrorText& row : kTexts)
    if (row.result == result) *text = row.*field;
  return *text == nullptr ? kInvalidValue : kSuccess;
}

}  // namespace

int Device::most_shared_bytes() const {
  if (capability < 80) return 64 << 10;
  if (capability == 80 || capability == 87) return 163 << 10;
  return (capability < 90 || capability >= 120 ? 99 : 227) << 10;
}

Report& counters() { return driver().report; }

Result with_context(const std::function<void(Context&)>& body, const char* caller) {
  return initialised(
      [&] {
        require(context_stack.top() != 0, kInvalidContext, "this thread has no current context");
        require(driver().context != nullptr, kContextIsDestroyed, "the context has been destroyed");
        Context& context = *driver().context;
        require(context.streams.sticky_error() == kSuccess, context.streams.sticky_error());
        body(context);
      },
      caller);
}

void call_back(HostFunction function, void* argument) {
  is_in_callback = true;
  function(argument);
  is_in_callback = false;
}

void weft_simulator_report(Report* report) {
  locked([&] {
    *report = counters();
    report->allocated_bytes = driver().context ? driver().context->heap.used() : 0;
  });
}

Result cuInit(unsigned flags) {
  return locked([&] {
    require(flags == 0, kInvalidValue, "the flags must be 0");
    require(driver().initialised_in == 0 || driver().initialised_in == getpid(), kNotInitialized);
    if (driver().context) return;
    driver().initialised_in = 0;
    require(setting("WEFT_SIMULATOR_DEVICES", 1) > 0, kNoDevice);
    driver().device.capability = setting("WEFT_SIMULATOR_CAPABILITY", Device{}.capability);
    driver().device.memory_bytes = setting("WEFT_SIMULATOR_MEMORY", Device{}.memory_bytes);
    driver().initialised_in = getpid();
  });
}

Result cuDriverGetVersion(int* version) {
  return locked([&] { output(version) = kDriverVersion; });
}

Result cuGetErrorName(Result result, const char** text) {
  return error_text(result, &ErrorText::name, text);
}

Result cuGetErrorString(Result result, const char** text) {
  return error_text(result, &ErrorText::description, text);
}

Result cuDeviceGetCount(int* count) {
  return initialised([&] { output(count) = 1; });
}

Result cuDeviceGet(int* device, int ordinal) {
  return with_device(ordinal, [&] { output(device) = ordinal; });
}

Result cuDeviceGetName(char* name, int length, int device) {
  return with_device(device, [&] {
    require(name != nullptr && length > 0, kInvalidValue, "there is no room for the name");
    std::snprintf(name, length, "Simulated sm_%d", driver().device.capability);
  });
}

Result cuDeviceGetAttribute(int* value, int attribute, int device) {
  return with_device(device, [&] { output(value) = attribute_of(driver().device, attribute); });
}

Result cuDeviceTotalMem_v2(size_t* bytes, int device) {
  return with_device(device, [&] { output(bytes) = driver().device.memory_bytes; });
}

Result cuDevicePrimaryCtxRetain(Handle* context, int device) {
  return with_device(device, [&] {
    output(context) = kPrimaryContext;
    if (!driver().context) driver().context = std::make_unique<Context>(driver().device);
    ++driver().retains;
  });
}

Result cuDevicePrimaryCtxRelease_v2(int device) {
  return with_device(device, [&] {
    require(driver().retains > 0, kInvalidContext, "the context is not retained");
    if (--driver().retains == 0) driver().context.reset();
  });
}

Result cuDevicePrimaryCtxReset_v2(int device) {
  return with_device(device, [&] { driver().context.reset(); });
}

Result cuCtxSetCurrent(Handle context) {
  return initialised([&] {
    require(context == 0 || context == kPrimaryContext, kInvalidContext, hex(context),
            " is no context");
    if (context_stack.depth > 0) --context_stack.depth;
    if (context != 0) context_stack.push(context);
  });
}

Result cuCtxGetCurrent(Handle* context) {
  return initialised([&] { output(context) = context_stack.top(); });
}

Result cuCtxPushCurrent_v2(Handle context) {
  return initialised([&] { context_stack.push(context); });
}

Result cuCtxPopCurrent_v2(Handle* context) {
  return initialised([&] {
    require(context_stack.depth > 0, kInvalidContext, "this thread has no current context");
    if (context != nullptr) *context = context_stack.top();
    --context_stack.depth;
  });
}

Result cuCtxGetDevice(int* device) {
  return with_context([&](Context&) { output(device) = 0; });
}

}  // namespace weft::simulator
