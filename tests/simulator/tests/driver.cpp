#include <cfenv>
#include <cmath>
#include <cstdlib>
#include <thread>

#include "simulator/tests/gpu.h"

namespace weft::simulator {
namespace {

const std::string kIncrement = "ld.b32 %r0, [%x4]; add.s32 %r0, %r0, 1; st.b32 [%y4], %r0;";
constexpr Shape kOneThread{.threads = 1};

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread is running
struct Setting {
  Setting(const char* name, const char* value) : name(name) { setenv(name, value, 1); }
  ~Setting() { unsetenv(name); }
  const char* name;
};
// NOLINTEND(concurrency-mt-unsafe)

Handle new_stream(unsigned flags = kNonBlocking) {
  Handle stream = 0;
  REQUIRE(cuStreamCreate(&stream, flags) == kSuccess);
  return stream;
}

Handle new_event() {
  Handle event = 0;
  REQUIRE(cuEventCreate(&event, 0) == kSuccess);
  return event;
}

template <typename Body>
Handle capture(Handle stream, Body body, Result expected = kSuccess) {
  Handle graph = 0;
  REQUIRE(cuStreamBeginCapture_v2(stream, kCaptureThreadLocal) == kSuccess);
  body();
  REQUIRE(cuStreamEndCapture(stream, &graph) == expected);
  return graph;
}

TEST_CASE("the environment chooses the device") {
  int value = 0;
  {
    const Setting none("WEFT_SIMULATOR_DEVICES", "0");
    CHECK(cuInit(0) == kNoDevice);
    CHECK(cuDeviceGetCount(&value) == kNotInitialized);
  }
  const Setting capability("WEFT_SIMULATOR_CAPABILITY", "80");
  const Setting memory("WEFT_SIMULATOR_MEMORY", "1000");
  const Gpu gpu;
  REQUIRE(cuDeviceGetAttribute(&value, kCapabilityMajor, 0) == kSuccess);
  CHECK(value == 8);
  Handle module = 0;
  CHECK(cuModuleLoadData(&module, module_with("").c_str()) == kInvalidPtx);
  Address address = allocate(600);
  CHECK(cuMemAlloc_v2(&address, 600) == kOutOfMemory);
  CHECK(cuMemFree_v2(address) == kSuccess);
  CHECK(cuMemFree_v2(address) == kInvalidValue);
  CHECK(cuMemAlloc_v2(&address, 600) == kSuccess);
  CHECK(report().allocated_bytes == 600);
}

TEST_CASE("each thread has its own current context") {
  const Gpu gpu;
  std::vector<Result> results;
  std::thread([&] {
    results = {cuCtxSynchronize(), cuCtxSetCurrent(gpu.context), cuCtxSynchronize()};
  }).join();
  CHECK(results == std::vector{kInvalidContext, kSuccess, kSuccess});
  REQUIRE(cuDevicePrimaryCtxReset_v2(0) == kSuccess);
  CHECK(cuCtxSynchronize() == kContextIsDestroyed);
  const char* name = nullptr;
  REQUIRE(cuGetErrorName(kContextIsDestroyed, &name) == kSuccess);
  CHECK_THAT(name, Catch::Equals("CUDA_ERROR_CONTEXT_IS_DESTROYED"));
}

TEST_CASE("fresh memory holds garbage, and copies keep to their allocation") {
  const Gpu gpu;
  const Address x = allocate(8);
  CHECK(std::isnan(download<float>(x, 1)[0]));
  REQUIRE(cuMemsetD16_v2(x, 0x0102, 4) == kSuccess);
  CHECK(download(x, 2) == std::vector(2, 0x01020102));
  int host[2];
  CHECK(cuMemcpyDtoH_v2(host, x + 4, 8) == kInvalidValue);
  CHECK(cuMemsetD32_v2(x + 2, 0, 1) == kInvalidValue);
}

TEST_CASE("launches have the real limits") {
  const Gpu gpu;
  const Handle empty = load("");
  CHECK(launch(empty, 0, 0, {.threads = 1025}) == kInvalidValue);
  CHECK(launch(empty, 0, 0, {.blocks = 0}) == kInvalidValue);
  CHECK(launch(empty, 0, 0, {.blocks = 1U << 31}) == kInvalidValue);
  CHECK(launch(empty, 0, 0, {.shared_bytes = 48 << 10}) == kSuccess);
  CHECK(launch(empty, 0, 0, {.shared_bytes = 49 << 10}) == kInvalidValue);
  CHECK(cuFuncSetAttribute(empty, kFunctionMaxDynamicShared, 228 << 10) == kInvalidValue);
  CHECK(cuFuncSetAttribute(empty, kFunctionMaxDynamicShared, 227 << 10) == kSuccess);
  CHECK(launch(empty, 0, 0, {.shared_bytes = 227 << 10}) == kSuccess);
  for (const char* oversized :
       {".entry big(.param .b8 p[4097]) {}", ".entry big() { .shared .b8 s[49153]; }"}) {
    Handle module = 0;
    CHECK(cuModuleLoadData(&module, module_with("", oversized).c_str()) == kInvalidPtx);
  }
}

TEST_CASE("work runs only when the host waits for it") {
  const Gpu gpu;
  const Handle stream = new_stream();
  const Address x = allocate(4);
  int source = 1;
  int result = 0;
  REQUIRE(cuMemcpyHtoDAsync_v2(x, &source, 4, stream) == kSuccess);
  REQUIRE(launch(load(kIncrement), x, x, kOneThread, stream) == kSuccess);
  REQUIRE(cuMemcpyDtoHAsync_v2(&result, x, 4, stream) == kSuccess);
  source = 10;
  REQUIRE(cuStreamSynchronize(0) == kSuccess);
  CHECK(cuStreamQuery(stream) == kNotReady);
  CHECK(result == 0);
  CHECK(cuStreamQuery(stream) == kSuccess);
  CHECK(result == 11);
}

TEST_CASE("streams are ordered by events, and blocking ones by the legacy stream") {
  const Gpu gpu;
  const Handle first = new_stream();
  const Handle second = new_stream(0);
  const Handle event = new_event();
  const Handle increment = load(kIncrement);
  const Address x = upload<int>({0});
  REQUIRE(launch(increment, x, x, kOneThread, first) == kSuccess);
  REQUIRE(cuEventRecord(event, first) == kSuccess);
  REQUIRE(launch(increment, x, x, kOneThread, first) == kSuccess);
  CHECK(download(x, 1)[0] == 0);
  REQUIRE(cuStreamWaitEvent(second, event, 0) == kSuccess);
  CHECK(download(x, 1)[0] == 1);
}

TEST_CASE("memory that is freed too early faults") {
  const Gpu gpu;
  const Address x = allocate(4);
  SECTION("on the device") {
    REQUIRE(launch(load(kIncrement), x, x, kOneThread) == kSuccess);
    REQUIRE(cuMemFree_v2(x) == kSuccess);
  }
  SECTION("pinned") {
    void* pinned = nullptr;
    REQUIRE(cuMemAllocHost_v2(&pinned, 4) == kSuccess);
    REQUIRE(cuMemcpyHtoDAsync_v2(x, pinned, 4, 0) == kSuccess);
    REQUIRE(cuMemFreeHost(pinned) == kSuccess);
  }
  CHECK(cuCtxSynchronize() == kIllegalAddress);
  CHECK_THAT(last_message(), Catch::Contains("freed"));
}

TEST_CASE("kernels reach pinned memory, and ignore the host's rounding mode") {
  const Gpu gpu;
  void* pinned = nullptr;
  Address mapped = 0;
  REQUIRE(cuMemAllocHost_v2(&pinned, 4) == kSuccess);
  REQUIRE(cuMemHostGetDevicePointer_v2(&mapped, pinned, 0) == kSuccess);
  REQUIRE(launch(load("add.rn.f32 %r0, 0f3F800000, 0f30000000; st.b32 [%y], %r0;"), 0, mapped) ==
          kSuccess);
  std::fesetround(FE_UPWARD);
  CHECK(cuCtxSynchronize() == kSuccess);
  CHECK(std::fegetround() == FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  CHECK(*static_cast<float*>(pinned) == 1);
}

TEST_CASE("a graph replays what was captured, and can be updated") {
  const Gpu gpu;
  const Handle stream = new_stream(0);
  const Handle increment = load(kIncrement);
  const Address x = upload<int>({0, 10});
  const auto increments = [&](Address target, int times) {
    return capture(stream, [&] {
      for (int i = 0; i < times; ++i)
        REQUIRE(launch(increment, target, target, kOneThread, stream) == kSuccess);
    });
  };
  const Report before = report();
  const Handle graph = increments(x, 2);
  Handle executable = 0;
  REQUIRE(cuGraphInstantiateWithFlags(&executable, graph, 0) == kSuccess);
  REQUIRE(cuGraphDestroy(graph) == kSuccess);
  REQUIRE(cuGraphLaunch(executable, stream) == kSuccess);
  REQUIRE(cuGraphLaunch(executable, stream) == kSuccess);

  UpdateInfo info{};
  CHECK(cuGraphExecUpdate_v2(executable, increments(x, 3), &info) == kGraphUpdateFailure);
  CHECK(info.result == kTopologyChanged);
  REQUIRE(cuGraphExecUpdate_v2(executable, increments(x + 4, 2), &info) == kSuccess);
  REQUIRE(cuGraphLaunch(executable, stream) == kSuccess);
  REQUIRE(cuGraphExecDestroy(executable) == kSuccess);
  CHECK(download(x, 2) == std::vector{4, 12});
  CHECK(report().graph_launches - before.graph_launches == 3);
  CHECK(report().kernels_run - before.kernels_run == 6);
}

TEST_CASE("illegal calls spoil a capture") {
  const Gpu gpu;
  const Handle stream = new_stream(0);
  Address x = allocate(4);
  const auto spoils = [&](auto call, Result result) {
    CHECK(capture(
              stream,
              [&] {
                CHECK(call() == result);
                CHECK(cuMemsetD8Async(x, 0, 4, stream) == kCaptureInvalidated);
              },
              kCaptureInvalidated) == 0);
  };
  spoils([&] { return cuMemAlloc_v2(&x, 4); }, kCaptureUnsupported);
  spoils([&] { return cuStreamSynchronize(stream); }, kCaptureUnsupported);
  spoils([&] { return cuCtxSynchronize(); }, kCaptureUnsupported);
  spoils([&] { return cuMemsetD8_v2(x, 0, 4); }, kCaptureImplicit);
  CHECK(cuStreamBeginCapture_v2(0, kCaptureGlobal) == kCaptureUnsupported);
}

TEST_CASE("a stream that forks from a capture must rejoin it") {
  const Gpu gpu;
  const Handle origin = new_stream();
  const Handle branch = new_stream();
  const Address x = allocate(4);
  const auto order = [](Handle first, Handle second) {
    const Handle event = new_event();
    REQUIRE(cuEventRecord(event, first) == kSuccess);
    REQUIRE(cuStreamWaitEvent(second, event, 0) == kSuccess);
  };
  const bool rejoins = GENERATE(false, true);
  capture(
      origin,
      [&] {
        order(origin, branch);
        REQUIRE(cuMemsetD8Async(x, 0, 4, branch) == kSuccess);
        if (rejoins) order(branch, origin);
      },
      rejoins ? kSuccess : kCaptureUnjoined);
}

}  // namespace
}  // namespace weft::simulator
