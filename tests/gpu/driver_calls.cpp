// What the runtime asks of the driver, as the simulator counts it.

#include "api/support.h"
#include "simulator/report.h"

namespace weft::test {
namespace {

simulator::Report report() {
  simulator::Report counts;
  weft_simulator_report(&counts);
  return counts;
}

TEST_CASE("a repeated program is one graph launch, with no allocation and no wait") {
  Tensor x = computed(ones({8, 8}, kCUDA));
  const Tensor w = computed(eye(8, kCUDA));
  const auto step = [&](double scale) {
    x = x.matmul(w).matmul(w).matmul(w) * scale;
    eval(x);
  };
  for (int i = 0; i < 8; ++i) step(1);
  const simulator::Report before = report();
  for (int i = 0; i < 4; ++i) step(i + 1);
  const simulator::Report after = report();
  CHECK(after.graph_launches == before.graph_launches + 4);
  CHECK(after.launches == before.launches);
  CHECK(after.allocations == before.allocations);
  CHECK(after.synchronisations == before.synchronisations);
  CHECK(x[0][0].item<double>() == 24);
}

TEST_CASE("the host does not wait for each trip of a counted loop") {
  const Tensor w = computed(eye(8, kCUDA));
  const auto waits_for = [&](int64_t trips) {
    const Tensor steps = computed(ones({trips, 8}, kCUDA));
    const auto step = [&](const Tensor& state, const Tensor& x) -> std::tuple<Tensor, Tensor> {
      const Tensor next = state.matmul(w) + x;
      return {next, next};
    };
    const auto before = report().synchronisations;
    CHECK(std::get<0>(scan(step, zeros({8}, kCUDA), steps))[0].item<double>() == trips);
    return report().synchronisations - before;
  };
  CHECK(waits_for(200) < 10);
}

TEST_CASE("running out of memory is an error, and kept blocks go back first") {
  constexpr int64_t kMiB = int64_t{1} << 20;
  const auto upload = [](int64_t bytes) { return Tensor(zeros({bytes}, kUInt8).cuda()); };
  upload(40 * kMiB);
  CHECK(upload(48 * kMiB)[-1].item<int>() == 0);
  CHECK_THROWS_WITH(upload(80 * kMiB), Catch::Contains("the GPU is out of memory"));
  cuda::empty_cache();
  CHECK(report().allocated_bytes < kMiB);
}

}  // namespace
}  // namespace weft::test
