#include <limits>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/ops/zero_gradient.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/size_checks.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

using detail::Value;

/// A tensor, seen as rows along one axis. A 0-d tensor is one row of one element.
struct Rows {
  Rows(const char* op, const Tensor& x, int64_t dim)
      : is_0d(x.dim() == 0),
        axis(detail::wrap_axis(op, dim, x.sym_sizes())),
        elements(detail::at_least_1d(x)),
        length(elements.sym_size(axis)) {}

  /// The positions of the first `count` elements of each row, in order.
  Tensor order(const SymInt& count, bool descending = false) const {
    return Tensor(detail::sort_order(elements.value(), axis, descending, count));
  }

  /// The elements at `positions`, and those positions.
  std::tuple<Tensor, Tensor> at(const Tensor& positions, bool keeps_axis = true) const {
    const Value values = detail::gather(elements.value(), axis, positions.value());
    Shape shape = values.shape();
    if (is_0d || !keeps_axis) shape.erase(shape.begin() + axis);
    return {Tensor(detail::reshape(values, shape)),
            Tensor(detail::reshape(positions.value(), shape))};
  }

  bool is_0d;
  int64_t axis;
  Tensor elements;
  SymInt length;
};

void check_not_bool(const char* op, const Tensor& x) {
  WEFT_CHECK(x.dtype() != kBool, op, ": bool tensors are not supported, got shape ", x.sym_sizes());
}

enum class Nans : uint8_t { kWin, kAreSkipped };

std::tuple<Tensor, Tensor> median_along(const char* op, const Tensor& x, int64_t dim, bool keepdim,
                                        Nans nans) {
  check_not_bool(op, x);
  const Rows rows(op, x, dim);
  detail::check_at_most(1, rows.length, op, ": dimension ", dim, " of shape ", x.sym_sizes(),
                        " is empty");
  const Tensor lower_half = rows.order((rows.length + 1) / 2);
  const Tensor is_nan = isnan(rows.elements).to(kInt32);
  if (nans == Nans::kAreSkipped) {
    const Tensor numbers = (literal(1) - is_nan).sum(rows.axis, true);
    const Tensor middle = detail::express<ScalarOp::kShiftRight>(
        maximum(numbers - literal(1), literal(0)), literal(1));
    return rows.at(Tensor(detail::gather(lower_half.value(), rows.axis, middle.value())), keepdim);
  }
  const Tensor middle = lower_half.slice(rows.axis, -1);
  if (!x.is_floating_point()) return rows.at(middle, keepdim);
  return rows.at(where(is_nan.any(rows.axis, true), is_nan.argmax(rows.axis, true), middle),
                 keepdim);
}

Tensor median_of_all(const char* op, const Tensor& x, Nans nans) {
  if (detail::is_empty(x)) {
    return detail::with_zero_gradient({x}, [&] {
      return full({}, std::numeric_limits<double>::quiet_NaN(), x.options().dtype(kFloat64))
          .type_as(x);
    });
  }
  Tensor middle = std::get<0>(median_along(op, x.detach().flatten(), 0, false, nans));
  if (!x.requires_grad()) return middle;
  // A maximum shares its gradient evenly among equal elements, as this median must.
  const Tensor ties = (x == middle) | (isnan(x) & isnan(middle));
  return where(ties, x, literal(-std::numeric_limits<double>::infinity())).max();
}

/// How many elements of each row of `sorted` lie before each of `values`, by a binary search that
/// takes the same steps for all of them, so that it has no branch to mispredict.
Tensor count_before(const char* op, const Tensor& sorted, const Tensor& values, bool right) {
  const int64_t axis = sorted.dim() - 1;
  const auto lies_before = [&](const Tensor& positions) -> Tensor {
    const Tensor probe(detail::gather(sorted.value(), axis, positions.value()));
    return right ? Tensor(probe <= values) : probe < values;
  };
  const int64_t size = detail::known_size(op, sorted.sym_size(axis));
  Tensor first = zeros(values.sym_sizes(), sorted.options().dtype(kInt64));
  if (size == 0) return first;
  for (int64_t length = size; length > 1; length -= length / 2) {
    const Scalar half = literal(length / 2);
    first = first + (-lies_before(first + half).to(kInt64) & half);
  }
  return where(isnan(values), literal(size), first + lies_before(first));
}

Tensor search(const char* op, const Tensor& sequence, const TensorOrScalar& wanted, bool out_int32,
              bool right) {
  const Scalar* number = std::get_if<Scalar>(&wanted);
  const Tensor values =
      number != nullptr
          ? tensor(*number, detail::unplaced(is_floating(number->category()) ? kFloat64 : kInt64))
          : std::get<Tensor>(wanted);
  const int64_t rank = sequence.dim();
  WEFT_CHECK(
      rank == 1 || (rank > 1 && values.dim() == rank &&
                    values.sym_sizes().first(rank - 1) == sequence.sym_sizes().first(rank - 1)),
      op, ": cannot look for values of shape ", values.sym_sizes(), " in sequences of shape ",
      sequence.sym_sizes());
  const Tensor element = sequence.new_zeros({1});
  const DType dtype =
      std::visit([&](const auto& other) { return (element + other).dtype(); }, wanted);
  const Tensor rows = (rank == 1 ? values.flatten() : values).detach().to(dtype);
  const Tensor counts = count_before(op, sequence.detach().to(dtype), rows, right);
  return counts.to(out_int32 ? kInt32 : kInt64).view(values.sym_sizes());
}

}  // namespace

std::tuple<Tensor, Tensor> sort(const Tensor& x, int64_t dim, bool descending) {
  const Rows rows("sort", x, dim);
  return rows.at(rows.order(rows.length, descending));
}

std::tuple<Tensor, Tensor> sort(const Tensor& x, std::optional<bool> /*stable*/, int64_t dim,
                                bool descending) {
  return sort(x, dim, descending);
}

Tensor argsort(const Tensor& x, int64_t dim, bool descending) {
  const Rows rows("argsort", x, dim);
  return rows.order(rows.length, descending).view(x.sym_sizes());
}

Tensor msort(const Tensor& x) { return std::get<0>(sort(x, 0)); }

std::tuple<Tensor, Tensor> topk(const Tensor& x, int64_t k, int64_t dim, bool largest,
                                bool /*sorted*/) {
  check_not_bool("topk", x);
  const Rows rows("topk", x, dim);
  detail::check_at_most(0, sym::min(k, rows.length - k), "topk: cannot take ", k,
                        " elements from dimension ", dim, " of shape ", x.sym_sizes());
  return rows.at(rows.order(rows.is_0d ? 1 : sym::min(k, rows.length), largest));
}

std::tuple<Tensor, Tensor> kthvalue(const Tensor& x, int64_t k, int64_t dim, bool keepdim) {
  check_not_bool("kthvalue", x);
  const Rows rows("kthvalue", x, dim);
  WEFT_CHECK(k >= 1 && k <= detail::known_size("kthvalue", rows.length),
             "kthvalue: there is no element number ", k, " in dimension ", dim, " of shape ",
             x.sym_sizes());
  return rows.at(rows.order(k).slice(rows.axis, -1), keepdim);
}

std::tuple<Tensor, Tensor> median(const Tensor& x, int64_t dim, bool keepdim) {
  return median_along("median", x, dim, keepdim, Nans::kWin);
}
std::tuple<Tensor, Tensor> nanmedian(const Tensor& x, int64_t dim, bool keepdim) {
  return median_along("nanmedian", x, dim, keepdim, Nans::kAreSkipped);
}
Tensor median(const Tensor& x) { return median_of_all("median", x, Nans::kWin); }
Tensor nanmedian(const Tensor& x) { return median_of_all("nanmedian", x, Nans::kAreSkipped); }

Tensor searchsorted(const Tensor& sequence, const TensorOrScalar& values, bool out_int32,
                    bool right, std::optional<std::string_view> side,
                    const std::optional<Tensor>& sorter) {
  const char* op = "searchsorted";
  WEFT_CHECK(!side || side == "right" || (side == "left" && !right), op,
             ": the side must be left or right, and agree with `right`, but is ",
             side.value_or(""));
  Tensor sorted = sequence;
  if (sorter && sorter->defined() && sequence.dim() > 0) {
    WEFT_CHECK(sorter->sym_sizes() == sequence.sym_sizes(), op, ": a sorter of shape ",
               sorter->sym_sizes(), " does not match shape ", sequence.sym_sizes());
    const int64_t axis = sequence.dim() - 1;
    sorted = Tensor(detail::gather(sequence.value(), axis,
                                   detail::checked_index(op, *sorter, sequence.sym_sizes(), axis)));
  }
  return search(op, sorted, values, out_int32, right || side == "right");
}

Tensor bucketize(const TensorOrScalar& values, const Tensor& boundaries, bool out_int32,
                 bool right) {
  WEFT_CHECK(boundaries.dim() == 1, "bucketize: the boundaries must be a vector, got shape ",
             boundaries.sym_sizes());
  return search("bucketize", boundaries, values, out_int32, right);
}

}  // namespace weft
