#pragma once

#include <vector>

#include "weft/codegen/loops.h"

namespace weft::codegen::cpu {

using Exprs = std::vector<const Expr*>;

/// A small matrix that is applied with few multiply-adds.
class Transform {
 public:
  explicit Transform(std::vector<std::vector<double>> rows) : rows_(std::move(rows)) {}
  int64_t inputs() const { return std::ssize(rows_[0]); }
  int64_t outputs() const { return std::ssize(rows_); }
  Exprs operator()(Formula& formula, const Exprs& x) const;
  /// One output, which is chosen at run time.
  const Expr* output(Formula& formula, const Index& which, const Exprs& x) const;

 private:
  std::vector<std::vector<double>> rows_;
};

/// Correlates `taps` with a signal at `outputs` places in only `points()` multiplications:
/// `results(signal(d) * filter(g))`. It is the transpose of multiplying two polynomials by their
/// values at a few points.
struct ToomCook {
  int64_t outputs, taps;

  /// Four or six. More would be too inexact in float32.
  int64_t points() const { return outputs + taps - 1; }

  Transform signal() const;
  Transform filter() const;
  Transform results() const;
};

}  // namespace weft::codegen::cpu
