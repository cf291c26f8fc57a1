#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include <weft/runtime/check.h>
#include <weft/weft.h>

/// Moving numbers in and out of tensors without compiling anything, and seeded choices.
namespace weft::test {

using Tensors = std::vector<Tensor>;

inline std::vector<double> values_of(const Tensor& tensor) {
  return with_type_of(tensor.dtype(), [&]<class T>(T) {
    const std::vector<T> values = tensor.to_vector<T>();
    return std::vector<double>(values.begin(), values.end());
  });
}

inline Tensor stored(Tensor tensor) {
  eval(tensor);
  return tensor;
}

inline Tensor tensor_of(const std::vector<double>& values, const IntList& shape, DType dtype) {
  return stored(tensor(values, dtype).view(shape));
}

inline double magnitude(const std::vector<double>& values) {
  double largest = 0;
  for (const double value : values) largest = std::fmax(largest, std::abs(value));
  return largest;
}

/// Describes the first element that is off by more than `tolerance`; empty if there is none.
inline std::string mismatch(const std::vector<double>& actual, const std::vector<double>& expected,
                            double tolerance = 0) {
  if (actual.size() != expected.size())
    return concat(actual.size(), " elements instead of ", expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= tolerance) continue;
    if (std::isnan(actual[i]) && std::isnan(expected[i])) continue;
    return concat("element ", i, " is ", actual[i], " instead of ", expected[i], ", off by ",
                  actual[i] - expected[i], " with a tolerance of ", tolerance);
  }
  return "";
}

/// WEFT_RANDOM_PROGRAMS=5000 searches further, and WEFT_RANDOM_SEED names the first program.
inline std::vector<uint64_t> random_seeds(uint64_t usual_count = 60) {
  const auto setting = [](const char* name, uint64_t fallback) -> uint64_t {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    return value == nullptr ? fallback : std::stoull(value);
  };
  std::vector<uint64_t> seeds(setting("WEFT_RANDOM_PROGRAMS", usual_count));
  std::ranges::iota(seeds, setting("WEFT_RANDOM_SEED", 0));
  return seeds;
}

/// Gives the same choices with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t below(int64_t end) { return static_cast<int64_t>(engine_() % end); }
  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
  bool one_in(int64_t count) { return below(count) == 0; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  /// Numbers in [-1, 1) that float32 holds exactly.
  std::vector<double> fractions(int64_t count) {
    std::vector<double> values(count);
    for (double& value : values) value = std::ldexp(below(1 << 24), -23) - 1;
    return values;
  }
  Tensor tensor(const IntList& shape, DType dtype = kFloat32) {
    return tensor_of(fractions(element_count(shape).constant()), shape, dtype);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace weft::test
