// Reading, writing and sorting at positions that are data.

#include "weft/frontend/onnx/ops/common.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/size_checks.h"

namespace weft::onnx {
namespace {

/// Outside `axis`, the indices may cover only a corner of `x`.
Tensor gather_elements(const Call& call) {
  const int64_t axis = call.axis(0);
  const Tensor& indices = call.of_rank(1, call[0].dim());
  Tensor x = call[0];
  for (int64_t other = 0; other < x.dim(); ++other) {
    const SymInt size = indices.sym_size(other);
    if (other != axis && !sym::provably_nonnegative(x.sym_size(other) - size))
      x = taken(x, other, positions(size));
  }
  return x.gather(axis, checked_indices(indices, x, axis));
}

/// Writes `updates`, or combines them as the attribute "reduction" says.
Tensor write_at(const Call& call, const Tensor& x, int64_t axis, const Tensor& indices,
                const Tensor& updates) {
  const std::string_view how =
      call.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (how == "none") return x.scatter(axis, indices, updates);
  static const std::map<std::string_view, std::string_view> in_pytorch{
      {"add", "sum"}, {"mul", "prod"}, {"max", "amax"}, {"min", "amin"}, {"mean", "mean"}};
  return x.scatter_reduce(axis, indices, updates, in_pytorch.at(how));
}

Tensor scatter_elements(const Call& call) {
  const int64_t axis = call.axis(0);
  const Tensor& x = call[0];
  Tensor indices = call.of_rank(1, x.dim());
  Tensor updates = call.of_rank(2, x.dim());
  for (int64_t other = 0; other < x.dim(); ++other) {
    if (other != axis && !sym::provably_nonnegative(x.sym_size(other) - indices.sym_size(other)))
      indices = with_equal_size(indices, other, x.sym_size(other));
    updates = with_equal_size(updates, other, indices.sym_size(other));
  }
  return write_at(call, x, axis, checked_indices(indices, x, axis), updates);
}

/// `x` with the axes that some coordinates address merged into one, and their rows in that.
struct Rows {
  Rows(const Tensor& x, const Tensor& coordinates, int64_t batch_axes) {
    const int64_t depth = detail::known_size("the coordinates", coordinates.sym_size(-1));
    WEFT_CHECK(batch_axes >= 0 && batch_axes < coordinates.dim() && depth <= x.dim() - batch_axes,
               "coordinates of shape ", coordinates.sym_sizes(), " do not fit shape ",
               x.sym_sizes());
    const int64_t merged = batch_axes + depth;
    const Shape& shape = x.sym_sizes();
    table = x.reshape(followed_by({element_count(shape.first(merged))}, shape.slice(merged)));
    numbers = size_scalar(0).expand(coordinates.sym_sizes().first(coordinates.dim() - 1));
    for (int64_t axis = 0; axis < merged; ++axis) {
      const Tensor index = axis < batch_axes
                               ? positions(numbers.sym_size(axis), axis, numbers.dim())
                               : coordinates.select(-1, axis - batch_axes);
      numbers = numbers * size_scalar(shape[axis]) + checked_indices(index, x, axis);
    }
  }

  Tensor table, numbers;
};

Tensor gather_rows(const Call& call) {
  const Rows rows(call[0], call.of_rank(1, 1, kMaxRank), call.integer("batch_dims", 0));
  return Tensor(detail::take_slices(rows.table.value(), 0, rows.numbers.value()));
}

Tensor scatter_rows(const Call& call) {
  const Rows rows(call[0], call.of_rank(1, 1, kMaxRank), 0);
  const Tensor indices(detail::slice_index(rows.numbers.value(), rows.table.sym_sizes(), 0));
  return write_at(call, rows.table, 0, indices, reshaped(call[2], indices.sym_sizes()))
      .reshape_as(call[0]);
}

/// Writes each item's update from a position of its own, as into a cache of keys.
Tensor update_cache(const Call& call) {
  const Tensor& cache = call[0];
  const Tensor& update = call.of_rank(1, cache.dim());
  const int64_t axis = call.axis(-2);
  Tensor place = positions(update.sym_size(axis), axis, cache.dim());
  if (call.has(2)) place = place + along_axis(call[2], 0, cache.dim());
  if (call.choice("mode", {"linear", "circular"}) == "circular")
    place = place.remainder(size_scalar(cache.sym_size(axis)));
  return cache.scatter(axis, place.expand_as(update), update);
}

Tensor reverse_sequences(const Call& call) {
  const Tensor& x = call[0];
  const IntList axes = axes_of(x, {call.integer("time_axis", 0), call.integer("batch_axis", 1)});
  const Tensor place = positions(x.sym_size(axes[0]), axes[0], x.dim());
  const Tensor lengths = along_axis(call[1], axes[1], x.dim());
  return x.gather(axes[0],
                  where(place < lengths, lengths - place - literal(1), place).expand_as(x));
}

Tensor one_hot_values(const Call& call) {
  const int64_t axis = axis_of(call[0], call.integer("axis", -1), 1);
  const SymInt depth = known_size(call[1]);
  const Tensor index = call[0].to(kInt64).unsqueeze(axis);
  const Tensor is_hot = where(index < literal(0), index + size_scalar(depth), index) ==
                        positions(depth, axis, index.dim());
  return where(is_hot, call[2].select(0, 1), call[2].select(0, 0));
}

Tensor compress(const Call& call) {
  const Tensor kept(detail::true_positions(call.of_rank(1, 1).to(kBool)));
  return call.has("axis") ? taken(call[0], call.axis(0), kept) : taken(call[0].flatten(), 0, kept);
}

Tensors top_k(const Call& call) {
  const Tensor& x = call[0];
  const int64_t axis = call.axis(-1);
  const SymInt count = call.has(1) ? known_size(call[1]) : call.integer("k");
  detail::check_at_most(0, sym::min(count, x.sym_size(axis) - count), "cannot take ", count,
                        " elements along axis ", axis, " of shape ", x.sym_sizes());
  const Tensor order(detail::sort_order(x.value(), axis, call.flag("largest", true), count));
  return {x.gather(axis, order), order};
}

Tensors distinct(const Call& call) {
  const Tensor x = call.has("axis") ? call[0] : call[0].flatten();
  const int64_t axis = call.has("axis") ? call.axis(0) : 0;
  const auto [values, inverse, counts] = unique_dim(x, axis, true, true, true);
  const Tensor firsts =
      zeros_like(counts).scatter_reduce(0, inverse, positions(x.sym_size(axis)), "amin", false);
  if (call.flag("sorted", true)) return {values, firsts, inverse, counts};
  const Tensor order = firsts.argsort();
  return {taken(values, axis, order), taken(firsts, 0, order), taken(order.argsort(), 0, inverse),
          taken(counts, 0, order)};
}

}  // namespace

Operators indexing_operators() {
  return {
      {"Compress", compress},
      {"Gather", [](const Call& call) { return taken(call[0], call.axis(0), call[1]); }},
      {"GatherElements", gather_elements},
      {"GatherND", gather_rows},
      {"NonZero", [](const Call& call) { return call[0].nonzero().t(); }},
      {"OneHot", one_hot_values},
      {"ReverseSequence", reverse_sequences},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_rows},
      {"TensorScatter", update_cache},
      {"TopK", top_k},
      {"Unique", distinct},
  };
}

}  // namespace weft::onnx
