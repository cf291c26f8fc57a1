#include "weft/codegen/cpu/toom_cook.h"

#include <cmath>

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/access.h"

namespace weft::codegen::cpu {
namespace {

using Row = std::vector<double>;

/// All but the last point, which is infinity. These six err about half as much as 1 and 2 do.
Row finite_points(int64_t count) {
  return count == 4 ? Row{0, 1, -1} : Row{0, 0.625, -0.625, 1.5, -1.5};
}

/// The monic polynomial whose roots are the points other than `skipped`, from its constant term up.
Row vanishing(const Row& points, size_t skipped) {
  Row product(points.size() + 1);
  product[0] = 1;
  for (const auto [position, root] : llvm::enumerate(points)) {
    if (position == skipped) continue;
    for (size_t k = product.size(); k-- > 0;)
      product[k] = (k > 0 ? product[k - 1] : 0) - (root * product[k]);
  }
  return product;
}

/// For each point, its powers. At infinity only the highest counts.
std::vector<Row> powers(const Row& points, int64_t count) {
  std::vector<Row> rows(points.size() + 1, Row(count));
  for (auto [row, point] : llvm::zip(rows, points)) {
    for (int64_t k = 0; k < count; ++k) row[k] = std::pow(point, k);
  }
  rows.back().back() = 1;
  return rows;
}

/// `factor * value`, with the multiplication put off until it can join an addition.
struct Scaled {
  double factor = 0;
  const Expr* value = nullptr;
};

class Algebra {
 public:
  explicit Algebra(Formula& formula) : formula_(formula) {}

  Scaled add(Scaled a, Scaled b) const {
    if (a.factor == 0 || b.factor == 0) return a.factor == 0 ? b : a;
    if (b.factor == 1 && a.factor != 1) std::swap(a, b);
    const double ratio = b.factor / a.factor;
    if (std::abs(ratio) == 1)
      return {a.factor, apply(ratio > 0 ? ScalarOp::kAdd : ScalarOp::kSub, a.value, b.value)};
    return {a.factor, formula_.make({.kind = Expr::Kind::kFma,
                                     .dtype = a.value->dtype,
                                     .operands = {constant(ratio, b), b.value, a.value}})};
  }

  const Expr* settle(Scaled x) const {
    return x.factor == 1 ? x.value : apply(ScalarOp::kMul, constant(x.factor, x), x.value);
  }

 private:
  const Expr* constant(double value, Scaled like) const {
    return formula_.constant(like.value->dtype, value);
  }
  const Expr* apply(ScalarOp op, const Expr* a, const Expr* b) const {
    return formula_.apply(op, a->dtype, {a, b});
  }

  Formula& formula_;
};

}  // namespace

// Points come in pairs of opposite sign. Two rows then differ only in the sign of their odd terms,
// or a row has two neighbours of equal size. Equal expressions are one object, so grouping the
// terms that way shares the partial sums.
Exprs Transform::operator()(Formula& formula, const Exprs& x) const {
  const Algebra algebra(formula);
  Exprs y;
  for (const Row& row : rows_) {
    std::array<Scaled, 2> by_parity;
    for (size_t k = row.size(); k-- > 0;) {
      Scaled term{row[k], x[k]};
      if (k > 0 && row[k] != 0 && std::abs(row[k - 1]) == std::abs(row[k]) &&
          outputs() < inputs()) {
        --k;
        term = algebra.add({row[k], x[k]}, term);
      }
      by_parity[k % 2] = algebra.add(by_parity[k % 2], term);
    }
    y.push_back(algebra.settle(algebra.add(by_parity[0], by_parity[1])));
  }
  return y;
}

const Expr* Transform::output(Formula& formula, const Index& which, const Exprs& x) const {
  const DType dtype = x[0]->dtype;
  const Expr* sum = nullptr;
  for (const auto [k, input] : llvm::enumerate(x)) {
    const Expr* factor = formula.constant(dtype, rows_[0][k]);
    for (int64_t row = 1; row < outputs(); ++row) {
      const Expr* is_reached = inside(formula, {which - row});
      factor = formula.apply(ScalarOp::kWhere, dtype,
                             {is_reached, formula.constant(dtype, rows_[row][k]), factor});
    }
    sum = sum == nullptr
              ? formula.apply(ScalarOp::kMul, dtype, {factor, input})
              : formula.make(
                    {.kind = Expr::Kind::kFma, .dtype = dtype, .operands = {factor, input, sum}});
  }
  return sum;
}

Transform ToomCook::signal() const {
  const Row finite = finite_points(points());
  std::vector<Row> rows;
  for (size_t point = 0; point <= finite.size(); ++point) rows.push_back(vanishing(finite, point));
  return Transform(std::move(rows));
}

Transform ToomCook::filter() const { return Transform(powers(finite_points(points()), taps)); }

// Lagrange's denominators go here, where they are paid once for a whole sum.
Transform ToomCook::results() const {
  const Row finite = finite_points(points());
  std::vector<Row> rows(outputs);
  for (const auto [point, column] : llvm::enumerate(powers(finite, outputs))) {
    double denominator = 1;
    for (const auto [other, root] : llvm::enumerate(finite))
      denominator *= point < finite.size() && other != point ? finite[point] - root : 1;
    for (auto [row, power] : llvm::zip(rows, column)) row.push_back(power / denominator);
  }
  return Transform(std::move(rows));
}

}  // namespace weft::codegen::cpu
