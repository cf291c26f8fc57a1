#include "weft/frontend/sparse_gradient.h"

#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tensor_state.h"

namespace weft::detail {
namespace {

Value write_rows(const Value& table, const Value& indices, const Value& rows, Reducer reducer) {
  return scatter(table, 0, slice_index(indices, table.shape(), 0), rows, reducer);
}

Value sum_rows(const SymInt& count, const Value& indices, const Value& rows) {
  return write_rows(filled({count, rows.shape()[1]}, literal(0), rows.dtype()), indices, rows,
                    Reducer::kSum);
}

}  // namespace

Tensor sparse_lookup(const Tensor& table, const Tensor& indices) {
  const Value source = table.value();
  const Value positions = indices.value();
  Value rows = take_slices(Value{source.node}, 0, positions);
  record(rows, source, [positions, count = source.shape()[0]](const Tensor& grad) {
    return Tensor(sum_rows(count, positions, grad.value()));
  });
  if (rows.tape) rows.tape->lookup = {positions.node, nullptr, {rows.node}};
  return Tensor(std::move(rows));
}

Tensor SparseGradient::rows_of(const Tensor& table) const {
  return Tensor(take_slices(table.value(), 0, indices.value()));
}

Tensor SparseGradient::with_rows(const Tensor& table, const Tensor& rows) const {
  return Tensor(write_rows(table.value(), indices.value(), rows.value(), Reducer::kLast));
}

std::optional<SparseGradient> sparse_gradient(const Tensor& parameter) {
  const TapeRef leaf = parameter.state().leaf();
  const GradientRows* rows = leaf ? current_rows(*leaf) : nullptr;
  if (rows == nullptr) return std::nullopt;
  // Equal indices meet at the place of their first among the sorted ones.
  const Tensor indices(Value{rows->indices});
  const Value meetings = searchsorted(std::get<0>(sort(indices)), indices).value();
  const Value sums = sum_rows(indices.sym_size(0), meetings, Value{rows->values});
  return SparseGradient{indices, Tensor(take_slices(sums, 0, meetings))};
}

const GradientRows* current_rows(const Tape& leaf) {
  const bool is_current = leaf.sum_of_rows && leaf.grad.defined() &&
                          leaf.grad.state().storage().node() == leaf.sum_of_rows;
  return is_current ? &leaf.grad_rows : nullptr;
}

void set_rows(Tape& leaf, std::span<const GradientRows> parts, const SymInt& count) {
  Tensors indices;
  Tensors values;
  GradientRows all;
  for (const GradientRows& part : parts) {
    indices.emplace_back(Value{part.indices});
    values.emplace_back(Value{part.values});
    all.readers.insert(all.readers.end(), part.readers.begin(), part.readers.end());
  }
  all.indices = cat(indices).value().node;
  all.values = cat(values).value().node;
  leaf.sum_of_rows = sum_rows(count, Value{all.indices}, Value{all.values}).node;
  leaf.grad_rows = std::move(all);
  leaf.grad = Tensor(Value{leaf.sum_of_rows});
}

}  // namespace weft::detail
