#pragma once

#include <functional>

#include <catch2/catch.hpp>

#include "compiler/values.h"

namespace weft::test {

/// Checks a sum of products against its value in double, and that 1, 2 and 5 threads agree on it.
inline void check_on_threads(const std::function<Tensor()>& compute,
                             const std::vector<double>& expected) {
  const int usual = get_num_threads();
  const auto on = [&](int threads) {
    set_num_threads(threads);
    std::vector<double> values = values_of(compute());
    set_num_threads(usual);
    return values;
  };
  const double precision = compute().dtype() == kFloat32 ? 1e-5 : 1e-13;
  const std::vector<double> alone = on(1);
  CHECK_THAT(mismatch(alone, expected, precision * magnitude(expected)), Catch::Equals(""));
  for (const int threads : {2, 5}) {
    CAPTURE(threads);
    CHECK_THAT(mismatch(on(threads), alone), Catch::Equals(""));
  }
}

}  // namespace weft::test
