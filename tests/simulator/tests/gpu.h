#pragma once

#include <vector>

#include <catch2/catch.hpp>

#include "simulator/entry_points.h"
#include "simulator/failure.h"
#include "simulator/report.h"

namespace weft::simulator {

inline Report report() {
  Report result;
  weft_simulator_report(&result);
  return result;
}

inline std::string last_message() { return report().last_message; }

/// A module with the kernel `test(x, y)`. Its body finds those addresses in %x and %y, and the
/// thread's index in %t. %x4 and %y4 are the addresses of the thread's own four-byte elements.
inline std::string module_with(const std::string& body, const std::string& preamble = "") {
  return concat(".version 8.0\n.target sm_90\n.address_size 64\n", preamble, R"(
    .visible .entry test(.param .u64 x, .param .u64 y) {
      .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %t, %r<16>; .reg .b64 %x, %y, %x4, %y4, %d<8>;
      ld.param.u64 %x, [x]; ld.param.u64 %y, [y]; mov.u32 %t, %tid.x;
      mad.wide.u32 %x4, %t, 4, %x; mad.wide.u32 %y4, %t, 4, %y;
    )",
                body, "\nret;\n}\n");
}

struct Shape {
  unsigned threads = 32;
  unsigned blocks = 1;
  unsigned shared_bytes = 0;
};

/// A fresh context, which is current for as long as this lives.
class Gpu {
 public:
  Gpu() {
    REQUIRE(cuInit(0) == kSuccess);
    REQUIRE(cuDevicePrimaryCtxRetain(&context, 0) == kSuccess);
    REQUIRE(cuCtxPushCurrent_v2(context) == kSuccess);
  }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() {
    cuCtxPopCurrent_v2(nullptr);
    cuDevicePrimaryCtxRelease_v2(0);
  }

  Handle context = 0;
};

inline Address allocate(size_t bytes) {
  Address address = 0;
  REQUIRE(cuMemAlloc_v2(&address, bytes) == kSuccess);
  return address;
}

template <typename T>
Address upload(const std::vector<T>& values) {
  const Address address = allocate(values.size() * sizeof(T));
  REQUIRE(cuMemcpyHtoD_v2(address, values.data(), values.size() * sizeof(T)) == kSuccess);
  REQUIRE(cuCtxSynchronize() == kSuccess);
  return address;
}

template <typename T = int>
std::vector<T> download(Address address, size_t count) {
  std::vector<T> values(count);
  REQUIRE(cuMemcpyDtoH_v2(values.data(), address, count * sizeof(T)) == kSuccess);
  return values;
}

template <typename Function>
auto tabulate(int count, Function function) {
  std::vector<decltype(function(0))> values;
  for (int i = 0; i < count; ++i) values.push_back(function(i));
  return values;
}

inline Handle load(const std::string& body, const std::string& preamble = "") {
  Handle module = 0;
  Handle function = 0;
  REQUIRE(cuModuleLoadData(&module, module_with(body, preamble).c_str()) == kSuccess);
  REQUIRE(cuModuleGetFunction(&function, module, "test") == kSuccess);
  return function;
}

inline Result launch(Handle function, Address x, Address y, Shape shape = {}, Handle stream = 0) {
  void* parameters[] = {&x, &y};
  return cuLaunchKernel(function, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes,
                        stream, parameters, nullptr);
}

/// What a kernel leaves in `y`, given the numbers from 0 in `x`. Each has an integer a thread.
inline std::vector<int> results_of(const std::string& body, Shape shape = {},
                                   const std::string& preamble = "") {
  const Gpu gpu;
  const Address y = allocate(shape.threads * sizeof(int));
  REQUIRE(launch(load(body, preamble), upload(tabulate(shape.threads, [](int i) { return i; })), y,
                 shape) == kSuccess);
  return download(y, shape.threads);
}

}  // namespace weft::simulator
