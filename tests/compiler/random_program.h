#pragma once

#include <cstdlib>
#include <functional>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "compiler/values.h"

namespace weft::test {

/// One call of the public API, on up to three earlier values.
struct Call {
  std::string text;
  std::function<Tensor(const Tensor& a, const Tensor& b, const Tensor& c)> run;
};

template <class... Values>
std::string describe(const char* code, const char* names, const Values&... values) {
  if constexpr (sizeof...(Values) == 0) return code;
  return concat(code, " with (", names, ") = (", concat(values, ' ')..., ')');
}

/// A call on `a`, `b` and `c` that can print itself, followed by the variables that it uses.
#define CALL(code, ...)                                                         \
  Call {                                                                        \
    describe(#code, #__VA_ARGS__ __VA_OPT__(, ) __VA_ARGS__),                   \
        [=]([[maybe_unused]] const Tensor& a, [[maybe_unused]] const Tensor& b, \
            [[maybe_unused]] const Tensor& c) -> Tensor { return code; }        \
  }

/// What a call does to memory and to rounding errors.
struct Effect {
  enum Kind : uint8_t { kNew, kView, kWrite } kind = kNew;  ///< A view of, or a write to, `a`.
  double gain = 1;  ///< How much it can magnify an error in an operand.
  double sum = 0;   ///< If it adds floats in an order of its choice: their absolute sum, at most.
};

/// A program that runs op by op as it is written, and can then be replayed lazily.
class RandomProgram {
 public:
  struct Step {
    Call call;
    std::vector<int> operands;
    Tensor alias;     ///< Shares elements with other steps as the program says.
    Tensor snapshot;  ///< The same values, in memory of their own.
    /// How far the lazy result may be off: zero unless a float sum came before. Views share it.
    std::shared_ptr<double> error;
    bool is_writable;
  };

  explicit RandomProgram(uint64_t seed);

  // These lists have an entry for each step, undefined where they hold nothing for it.
  /// New copies of the inputs.
  Tensors inputs() const;
  /// Builds the rest lazily, dropping most handles after their last use. `built` sees each result.
  Tensors replay(Tensors handles, const std::function<void(int step, const Tensor&)>& built = {});
  /// Describes the first wrong result; empty if there is none.
  std::string check(const Tensors& results) const;

  friend std::ostream& operator<<(std::ostream& out, const RandomProgram& program);

 private:
  int add(Call call, std::vector<int> operands, Effect effect = {});
  const Tensor& at(int id) const { return steps_[id].snapshot; }
  double size_of(int id) const { return magnitude(values_of(at(id))); }
  bool is_exact(int id) const { return *steps_[id].error == 0; }

  // The vocabulary, in random_ops.cpp and random_indexing.cpp.
  void grow();
  int64_t extent();
  int pick();
  int input(const IntList& shape, DType dtype);
  int indices(const IntList& shape, int64_t end, int64_t first = 0);
  int partner(const IntList& shape, DType dtype);
  int broadcast_partner(int x);
  int as_float(int x);
  int as_images(int x);
  IntList axes_of(int x);
  void unary(int x);
  void binary(int x);
  void discontinuous(int x);
  int view(int x);
  void rearrange(int x);
  void reduce(int x);
  void normalize(int x);
  void multiply(int x);
  void slide(int x);
  void index(int x);
  void subscript(int x);
  void order(int x);
  void write(int x);
  void write_selection(int x);

  Dice dice_;
  std::vector<Step> steps_;
};

}  // namespace weft::test
