// Equal elements are neighbours once sorted, so each of these ops looks for where runs start.

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/primitives.h"

namespace weft {
namespace {

using detail::Value;
using Parts = std::tuple<Tensor, Tensor, Tensor>;

/// Whether each element of a matrix differs from the one above it, as all of the first row do.
Tensor differs_from_above(const Tensor& matrix) {
  const Tensor changes = matrix.slice(0, 1) != matrix.slice(0, 0, -1);
  return Tensor(detail::pad(changes.value(), 0, 1, matrix.sym_size(0), literal(true)));
}

Value order_of_columns(const Tensor& matrix) {
  return detail::sort_order(matrix.value(), 0, /*descending=*/false, matrix.sym_size(0));
}

/// Puts values that are in sorted order back where they came from.
Tensor unsort(const Tensor& sorted, const Value& order) {
  return Tensor(
      detail::scatter(zeros_like(sorted).value(), 0, order, sorted.value(), Reducer::kLast));
}

/// The positions that sort a matrix's rows as a dictionary does. Each round replaces the elements
/// by their ranks in their columns, and packs neighbouring columns into one number.
Value order_of_rows(Tensor keys) {
  const Tensor rows(detail::size_value(keys.sym_size(0)));
  while (keys.size(1) > 1) {
    const Value order = order_of_columns(keys);
    const Tensor sorted(detail::gather(keys.value(), 0, order));
    const Tensor ranks =
        constant_pad_nd(unsort(differs_from_above(sorted).cumsum(0), order), {0, keys.size(1) % 2});
    keys = ranks.slice(1, 0, {}, 2) * rows + ranks.slice(1, 1, {}, 2);
  }
  return detail::reshape(order_of_columns(keys), {keys.sym_size(0)});
}

struct Request {
  bool sorts;
  bool inverse = false;
  bool counts = false;
};

Parts unique_slices(const char* op, const Tensor& x, int64_t dim, Request request) {
  WEFT_CHECK(x.dim() > 0, op, ": a 0-d tensor has no dimension ", dim);
  const int64_t axis = detail::wrap_axis(op, dim, x.sym_sizes());
  const SymInt length = x.sym_size(axis);
  const auto nothing = [&] { return zeros({0}, x.options().dtype(kInt64)); };
  if (detail::is_empty(x)) {
    WEFT_CHECK(length == 0 && std::ranges::count(x.sym_sizes(), SymInt(0)) == 1, op,
               ": the slices along dimension ", dim, " of shape ", x.sym_sizes(), " are empty");
    return {zeros_like(x), nothing(), nothing()};
  }
  const Tensor elements = x.detach();
  IntList axes = axis_range(x.dim());
  std::rotate(axes.begin(), axes.begin() + axis, axes.begin() + axis + 1);
  const Tensor rows = elements.permute(axes).reshape({length, -1});

  const Value order =
      request.sorts ? order_of_rows(rows) : arange(length, detail::unplaced()).value();
  const Tensor sorted = request.sorts ? Tensor(detail::take_slices(rows.value(), 0, order)) : rows;
  const Tensor is_first = differs_from_above(sorted).any(1);
  const Value starts = detail::true_positions(is_first);
  const Value firsts = request.sorts ? detail::gather(order, 0, starts) : starts;

  Parts parts{Tensor(detail::take_slices(elements.value(), axis, firsts)), nothing(), nothing()};
  auto& [values, inverse, counts] = parts;
  if (request.inverse) {
    inverse = is_first.cumsum(0) - literal(1);
    if (request.sorts) inverse = unsort(inverse, order);
  }
  if (request.counts) {
    const Tensor end(detail::reshape(detail::size_value(length), {1}));
    counts = cat({Tensor(starts), end}).slice(0, 1) - Tensor(starts);
  }
  return parts;
}

Parts unique_elements(const char* op, const Tensor& x, Request request) {
  auto [values, inverse, counts] = unique_slices(op, x.flatten(), 0, request);
  return {values, request.inverse ? inverse.view(x.sym_sizes()) : inverse, counts};
}

}  // namespace

Tensor unique(const Tensor& x, std::optional<int64_t> dim) {
  return std::get<0>(unique_slices("unique", dim ? x : x.flatten(), dim.value_or(0), {true}));
}

std::tuple<Tensor, Tensor> _unique(const Tensor& x, bool /*sorted*/, bool return_inverse) {
  const auto [values, inverse, counts] = unique_elements("_unique", x, {true, return_inverse});
  return {values, inverse};
}

Parts _unique2(const Tensor& x, bool /*sorted*/, bool return_inverse, bool return_counts) {
  return unique_elements("_unique2", x, {true, return_inverse, return_counts});
}

Parts unique_dim(const Tensor& x, int64_t dim, bool /*sorted*/, bool return_inverse,
                 bool return_counts) {
  return unique_slices("unique_dim", x, dim, {true, return_inverse, return_counts});
}

Parts unique_consecutive(const Tensor& x, bool return_inverse, bool return_counts,
                         std::optional<int64_t> dim) {
  const Request request{false, return_inverse, return_counts};
  return dim ? unique_slices("unique_consecutive", x, *dim, request)
             : unique_elements("unique_consecutive", x, request);
}

}  // namespace weft
