#pragma once

#include <cmath>
#include <random>
#include <vector>

#include "library.h"

namespace sweep {

/// What the cases compute on, already in memory, and equal in both workers. Unless a comment says
/// otherwise, a tensor is `rows` by `columns` and holds normally distributed float32.
class Inputs {
  std::mt19937 random_{0};  // NOLINT(*-random-generator-seed, cert-*): both workers draw the same.

  static Tensor ready(const Tensor& x) {
    put_in_memory(x);
    return x;
  }

  template <class Distribution>
  Tensor draw(int64_t count, Distribution distribution, lib::TensorOptions dtype) {
    std::vector<typename Distribution::result_type> values(count);
    for (auto& value : values) value = distribution(random_);
    return ready(lib::from_blob(values.data(), {count}, dtype).clone());
  }

  Tensor normal(int64_t height, int64_t width) {
    const Tensor flat = draw(height * width, std::normal_distribution<float>(), lib::kFloat32);
    return ready(flat.view({height, width}).clone());
  }

  Tensor below(int64_t limit, int64_t count) {
    return draw(count, std::uniform_int_distribution<int64_t>(0, limit - 1), lib::kInt64);
  }

  static int64_t square_root(int64_t n) { return std::lround(std::sqrt(n)); }

 public:
  /// About `elements` in a tensor.
  explicit Inputs(int64_t elements)
      : rows(square_root(elements * 5 / 8)),
        columns(square_root(elements * 8 / 5) / 8 * 8),
        side(std::min<int64_t>(square_root(elements), 2048)),
        order(std::min<int64_t>(square_root(elements), 512)) {}

  /// Gives the cases that write in place their first values again.
  void restore_target() { target = ready(x * 1); }

  const int64_t rows, columns, side, order;
  const int64_t n = rows * columns;

  const Tensor x = normal(rows, columns);
  const Tensor y = normal(rows, columns);
  const Tensor positive = ready(x.abs() + 0.1);
  const Tensor near_one = ready(x * 1e-3 + 1);
  const Tensor transposed = ready(y.view({columns, rows}).clone()).t();
  const Tensor stepped = ready(lib::cat({x, y}, 1)).slice(1, 0, 2 * columns, 2);
  const Tensor row = normal(1, columns);
  const Tensor column = normal(rows, 1);
  const Tensor flat = x.view({n});
  const Tensor narrow = x.view({n / 8, 8});
  const Tensor wide = x.view({8, n / 8});
  const std::vector<Tensor> parts = [this] {  ///< 25 of one size.
    std::vector<Tensor> all;
    all.reserve(25);
    for (int i = 0; i < 25; ++i) all.push_back(ready(x.narrow(0, i, rows / 25) * 2));
    return all;
  }();
  Tensor target;

  const Tensor mask = ready(y > 0);
  const Tensor rare = ready(y > 2);
  const Tensor doubles = ready(x.to(lib::kFloat64));
  const Tensor halves = ready(x.to(lib::kFloat16));
  const Tensor bfloats = ready(x.to(lib::kBFloat16));
  const Tensor longs = ready((x * 1000).to(lib::kInt64));
  const Tensor ints = ready(longs.to(lib::kInt32));
  const Tensor bytes = ready((x * 10).to(lib::kInt8));

  // Random positions, with repeats.
  const Tensor some_rows = below(rows, rows);
  const Tensor some_columns = below(columns, columns);
  const Tensor some_elements = below(n, n);
  const Tensor columns_of_each_row = ready(below(columns, n).view({rows, columns}).clone());

  // `side` by `side`, and a batch of 16 by 16.
  const Tensor a = normal(side, side);
  const Tensor b = normal(side, side);
  const Tensor batch = ready(flat.narrow(0, 0, n / 256 * 256).view({-1, 16, 16}) * 2);

  // Symmetric and positive definite: `order` by `order`, and a batch of 16 by 16.
  const Tensor definite = well_conditioned(normal(order, order));
  const Tensor definite_batch = well_conditioned(batch.slice(0, 0, 1024));

 private:
  static Tensor well_conditioned(const Tensor& m) {
    return ready(lib::matmul(m, m.transpose(-1, -2)) / m.size(-1) + lib::eye(m.size(-1)));
  }
};

}  // namespace sweep
