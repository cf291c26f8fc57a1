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
METHOD(repeat_interleave)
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
// clang-format on

}  // namespace
}  // namespace weft::test
