// Ops that cut a tensor into views.

#include "weft/frontend/checks.h"
#include "weft/frontend/ops.h"

namespace weft {
namespace {

int64_t length_along(const char* op, const Tensor& x, int64_t dim) {
  WEFT_CHECK(x.dim() > 0, op, ": cannot cut a 0-d tensor");
  return detail::known_size(op, x.sym_size(detail::wrap_axis(op, dim, x.sym_sizes())));
}

}  // namespace

Tensors split_with_sizes(const Tensor& x, const IntList& sizes, int64_t dim) {
  const int64_t length = length_along("split", x, dim);
  Tensors parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > length - start) break;
    parts.push_back(x.narrow(dim, start, size));
    start += size;
  }
  WEFT_CHECK(parts.size() == sizes.size() && start == length, "split: the sizes ", sizes,
             " do not add up to dimension ", dim, " of shape ", x.sym_sizes());
  return parts;
}

Tensors split(const Tensor& x, const IntList& sizes, int64_t dim) {
  return split_with_sizes(x, sizes, dim);
}

Tensors split(const Tensor& x, int64_t size, int64_t dim) {
  const int64_t length = length_along("split", x, dim);
  WEFT_CHECK(size > 0 || (size == 0 && length == 0), "split: cannot cut dimension ", dim,
             " of shape ", x.sym_sizes(), " into parts of ", size);
  if (length == 0) return split_with_sizes(x, 0, dim);
  IntList sizes = IntList::filled(length / size, size);
  if (length % size != 0) sizes.push_back(length % size);
  return split_with_sizes(x, sizes, dim);
}

Tensors tensor_split(const Tensor& x, int64_t sections, int64_t dim) {
  const int64_t length = length_along("tensor_split", x, dim);
  WEFT_CHECK(sections > 0, "tensor_split: the number of sections must be positive, but is ",
             sections);
  IntList sizes = IntList::filled(sections, length / sections);
  for (int64_t i = 0; i < length % sections; ++i) ++sizes[i];
  return split_with_sizes(x, sizes, dim);
}

Tensors tensor_split(const Tensor& x, const IntList& indices, int64_t dim) {
  const int64_t length = length_along("tensor_split", x, dim);
  Tensors parts;
  int64_t start = 0;
  for (const int64_t end : indices) parts.push_back(x.slice(dim, std::exchange(start, end), end));
  parts.push_back(x.slice(dim, start, length));
  return parts;
}

Tensors chunk(const Tensor& x, int64_t chunks, int64_t dim) {
  const int64_t length = length_along("chunk", x, dim);
  WEFT_CHECK(chunks > 0, "chunk: the number of chunks must be positive, but is ", chunks);
  if (length == 0) return split_with_sizes(x, IntList::filled(chunks, 0), dim);
  return split(x, ((length - 1) / chunks) + 1, dim);
}

Tensors unbind(const Tensor& x, int64_t dim) {
  Tensors parts(length_along("unbind", x, dim));
  for (int64_t index = 0; Tensor& part : parts) part = x.select(dim, index++);
  return parts;
}

}  // namespace weft
