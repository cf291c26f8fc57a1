#include <catch2/catch.hpp>

#include "compiler/values.h"

namespace weft::test {
namespace {

using Values = std::vector<double>;

/// Runs `body` on the carried tensors `trips` times.
Tensors repeat(const Tensor& trips, Tensors carried,
               const std::function<Tensors(const Tensors&, const Tensor& trip)>& body) {
  carried.push_back(tensor(0));
  Tensors results = while_loop([&](const Tensors& now) -> Tensor { return now.back() < trips; },
                               [&](const Tensors& now) {
                                 Tensors next = body(now, now.back());
                                 next.push_back(now.back() + 1);
                                 return next;
                               },
                               carried);
  results.pop_back();
  return results;
}

int64_t programs_so_far() {
  return compile_stats().programs_compiled + compile_stats().programs_loaded;
}

TEST_CASE("a loop whose condition depends on its values is one program") {
  const Tensor start = stored(tensor({1.0, 3.0}));
  const int64_t before = programs_so_far();
  const Tensors result =
      while_loop([](const Tensors& now) -> Tensor { return now[0].sum() < 1000; },
                 [](const Tensors& now) -> Tensors { return {now[0] * 2}; }, {start});
  CHECK(values_of(result[0] + 1) == Values{257, 769});
  CHECK(programs_so_far() == before + 1);
  CHECK(values_of(start) == Values{1, 3});
}

TEST_CASE("a loop of any number of trips") {
  const int trips = GENERATE(0, 1, 2, 7);
  CAPTURE(trips);
  const Tensor count = stored(tensor(trips));
  const Tensor x = stored(arange(100, kFloat32));
  const auto check = [](const Tensor& actual, const Tensor& expected) {
    CHECK_THAT(mismatch(values_of(actual), values_of(expected)), Catch::Equals(""));
  };

  SECTION("swaps its carried values") {
    const Tensors result = repeat(count, {x, -x}, [](const Tensors& now, const Tensor&) -> Tensors {
      return {now[1], now[0]};
    });
    check(result[trips % 2], x);
    check(result[1 - (trips % 2)], -x);
  }
  SECTION("reads the old value of one that it replaces") {
    const auto step = [](const Tensors& now, const Tensor&) -> Tensors {
      return {now[0].flip({0}) + now[1], now[0]};
    };
    Tensors expected{x, x};
    for (int i = 0; i < trips; ++i) eval(expected = step(expected, {}));
    const Tensors result = repeat(count, {x, x}, step);
    check(result[0], expected[0]);
    check(result[1], expected[1]);
  }
  SECTION("captures stored and pending tensors, and may yield one twice") {
    const Tensor pending = x.cumsum(0);
    const Tensors result = repeat(count, {x, x, x}, [&](const Tensors& now, const Tensor&) {
      return Tensors{now[0] + pending + x, pending, pending};
    });
    check(result[0], x + (pending + x) * trips);
    check(result[1] + result[2], (trips == 0 ? x : pending) * 2);
  }
  SECTION("nests, with an inner count that the outer loop carries") {
    const Tensors result = repeat(count, {x}, [&](const Tensors& outer, const Tensor& trip) {
      return repeat(trip, {outer[0]},
                    [&](const Tensors& inner, const Tensor&) -> Tensors { return {inner[0] + x}; });
    });
    check(result[0], x * (1 + (trips * (trips - 1) / 2)));
  }
  SECTION("multiplies by a captured matrix") {
    const Tensor rotate = stored((arange(100).view({100, 1}) == 99 - arange(100)).to(kFloat32));
    const Tensor rows = x.expand({8, 100});
    const Tensors result = repeat(count, {rows}, [&](const Tensors& now, const Tensor&) -> Tensors {
      return {matmul(now[0], rotate)};
    });
    check(result[0], trips % 2 == 0 ? rows : rows.flip({1}));
  }
}

}  // namespace
}  // namespace weft::test
