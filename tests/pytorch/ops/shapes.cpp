#include "pytorch/table.h"

namespace weft::test {
namespace {

Tensor write_through_views(In x, In y) {
  const Tensor base = x * 2;
  const Tensor column = base.t()[1];
  base[0] = y;
  column.add_(base[1][0].clone());
  base.slice(1, {}, {}, 2).mul_(3);
  return base * column.unsqueeze(1);
}

Tensor write_diagonal(In x, In y, int64_t offset) {
  const Tensor base = x * 2;
  base.diagonal(offset).mul_(y);
  return base;
}

Tensor write_windows(In x, In y, int64_t size, int64_t step) {
  const Tensor base = x * 2;
  base.unfold(0, size, step).mul_(y);
  return base;
}

Tensor write_strided(In x, Ints sizes, Ints strides, int64_t offset) {
  const Tensor base = x * 2;
  base.as_strided(sizes, strides, offset).mul_(3);
  return base;
}

/// Every handle follows a change of shape in place, and earlier views still share the elements.
Tensors reshape_in_place(In x) {
  const Tensor base = x * 2;
  const Tensor row = base[0];
  Tensor(base).t_().unsqueeze_(0).transpose_(0, 2).squeeze_(2).t_();
  base[1].mul_(3);
  row.add_(1);
  return {base, row};
}

Tensors layout_of(In x) {
  const TensorOptions options = x.options().dtype(kInt64);
  return {tensor(x.sizes(), options), tensor(x.strides(), options),
          tensor(x.storage_offset(), options), tensor(x.nbytes(), options)};
}

// clang-format off
METHOD(reshape)
METHOD(view)
METHOD(flatten)
OP(squeeze, [](In x, int64_t dim) { return x.squeeze(dim); })
OP(squeeze_all, [](In x) { return x.squeeze(); })
METHOD(unsqueeze)
METHOD(permute)
METHOD(transpose)
METHOD(t)
METHOD(narrow)
METHOD(slice)
METHOD(select)
METHOD(expand)
METHOD(unfold)
METHOD(clone)
METHOD(contiguous)
METHOD(is_contiguous)
METHOD(flip)
FUNCTION(cat)
FUNCTION(constant_pad_nd)
METHOD(tril)
METHOD(triu)
METHOD(view_as)
METHOD(reshape_as)
METHOD(expand_as)
METHOD(diagonal)
METHOD(diag)
METHOD(repeat)
OP(repeat_interleave, [](In x, int64_t count, std::optional<int64_t> dim) { return x.repeat_interleave(count, dim); })
OP(repeat_by_counts, &Tensor::repeat_interleave)
OP(repeat_positions, [](In counts) { return repeat_interleave(counts); })
METHOD(roll)
FUNCTION(stack)
FUNCTION(hstack)
FUNCTION(vstack)
FUNCTION(dstack)
FUNCTION(pad)
OP(split, [](In x, int64_t size, int64_t dim) { return x.split(size, dim); })
OP(split_with_sizes, [](In x, Ints sizes, int64_t dim) { return x.split(sizes, dim); })
OP(chunk, [](In x, int64_t chunks, int64_t dim) { return x.chunk(chunks, dim); })
OP(unbind, [](In x, int64_t dim) { return x.unbind(dim); })
OP(triu_, [](In x, int64_t diagonal) { return x.clone().triu_(diagonal); })
OP(write_diagonal, &write_diagonal)
OP(write_through_views, &write_through_views)
METHOD(unflatten)
METHOD(ravel)
METHOD(movedim)
METHOD(mT)
METHOD(numpy_T)
METHOD(broadcast_to)
METHOD(as_strided)
METHOD(tile)
METHOD(fliplr)
METHOD(flipud)
METHOD(rot90)
METHOD(diag_embed)
METHOD(diagflat)
METHOD(trace)
FUNCTION(atleast_1d)
FUNCTION(atleast_2d)
FUNCTION(atleast_3d)
FUNCTION(broadcast_tensors)
FUNCTION(meshgrid)
FUNCTION(column_stack)
FUNCTION(block_diag)
FUNCTION(tril_indices)
FUNCTION(triu_indices)
OP(squeeze_dims, [](In x, Ints dims) { return x.squeeze(dims); })
OP(tensor_split, [](In x, int64_t sections, int64_t dim) { return x.tensor_split(sections, dim); })
OP(tensor_split_at, [](In x, Ints indices, int64_t dim) { return x.tensor_split(indices, dim); })
OP(fill_diagonal_, [](In x, Scalar value, bool wrap) { return x.detach().clone().fill_diagonal_(value, wrap); })
OP(resize_, [](In x, Ints sizes) { return x.detach().resize_(sizes); })
OP(write_windows, &write_windows)
OP(write_strided, &write_strided)
OP(reshape_in_place, &reshape_in_place)
OP(layout, &layout_of)
// clang-format on

}  // namespace
}  // namespace weft::test
