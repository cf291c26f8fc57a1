#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "weft/frontend/tensor.h"

namespace weft {

// Views, which share their input's elements. `reshape` and `flatten` copy where PyTorch must.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor flatten(const Tensor& x, int64_t start_dim = 0, int64_t end_dim = -1);
Tensor unflatten(const Tensor& x, int64_t dim, const Shape& sizes);
Tensor ravel(const Tensor& x);
Tensor squeeze(const Tensor& x);
Tensor squeeze(const Tensor& x, const IntList& dims);
Tensor unsqueeze(const Tensor& x, int64_t dim);
Tensor atleast_1d(const Tensor& x);
Tensor atleast_2d(const Tensor& x);
Tensor atleast_3d(const Tensor& x);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Tensors broadcast_tensors(const Tensors& tensors);
/// `indexing` is "ij", or "xy" to swap the first two dimensions.
Tensors meshgrid(const Tensors& vectors, std::string_view indexing = "ij");
Tensor movedim(const Tensor& x, const IntList& source, const IntList& destination);
Tensor permute(const Tensor& x, const IntList& dims);
Tensor transpose(const Tensor& x, int64_t dim0, int64_t dim1);
Tensor t(const Tensor& x);
Tensor narrow(const Tensor& x, int64_t dim, const SymInt& start, const SymInt& length);
Tensor slice(const Tensor& x, int64_t dim = 0, std::optional<int64_t> start = {},
             std::optional<int64_t> end = {}, int64_t step = 1);
Tensor select(const Tensor& x, int64_t dim, int64_t index);
Tensor diagonal(const Tensor& x, int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1);
Tensor as_strided(const Tensor& x, const IntList& sizes, const IntList& strides,
                  std::optional<int64_t> storage_offset = {});
Tensors split(const Tensor& x, int64_t size, int64_t dim = 0);
Tensors split(const Tensor& x, const IntList& sizes, int64_t dim = 0);
Tensors split_with_sizes(const Tensor& x, const IntList& sizes, int64_t dim = 0);
/// Cuts into exactly `sections` parts, whose sizes differ by at most one, or before each index.
Tensors tensor_split(const Tensor& x, int64_t sections, int64_t dim = 0);
Tensors tensor_split(const Tensor& x, const IntList& indices, int64_t dim = 0);
Tensors chunk(const Tensor& x, int64_t chunks, int64_t dim = 0);
Tensors unbind(const Tensor& x, int64_t dim = 0);

// Rearranging into new tensors.
Tensor clone(const Tensor& x);
Tensor flip(const Tensor& x, const IntList& dims);
Tensor fliplr(const Tensor& x);
Tensor flipud(const Tensor& x);
Tensor rot90(const Tensor& x, int64_t turns = 1, const IntList& dims = {0, 1});
Tensor cat(const Tensors& tensors, int64_t dim = 0);
Tensor stack(const Tensors& tensors, int64_t dim = 0);
Tensor hstack(const Tensors& tensors);
Tensor vstack(const Tensors& tensors);
Tensor dstack(const Tensors& tensors);
Tensor column_stack(const Tensors& tensors);
Tensor repeat(const Tensor& x, const IntList& repeats);
Tensor tile(const Tensor& x, const IntList& repeats);
/// No `dim` means the flattened tensor, as do no `dims` for `roll`. A tensor of counts is evaluated
/// to find their sum, unless `output_size` gives it.
Tensor repeat_interleave(const Tensor& x, const TensorOrScalar& repeats,
                         std::optional<int64_t> dim = {}, std::optional<int64_t> output_size = {});
/// Each position of `repeats`, as many times as it says.
Tensor repeat_interleave(const Tensor& repeats);
Tensor roll(const Tensor& x, const IntList& shifts, const IntList& dims = {});
/// `padding` holds a low and a high amount for each axis, starting from the last.
Tensor constant_pad_nd(const Tensor& x, const IntList& padding, Scalar value = 0);
/// `mode` is "constant", "reflect", "replicate" or "circular".
Tensor pad(const Tensor& x, const IntList& padding, std::string_view mode = "constant",
           std::optional<double> value = {});

// Matrices.
/// The matrix with a vector on its diagonal, or a copy of a matrix's diagonal.
Tensor diag(const Tensor& x, int64_t offset = 0);
Tensor diagflat(const Tensor& x, int64_t offset = 0);
Tensor diag_embed(const Tensor& x, int64_t offset = 0, int64_t dim1 = -2, int64_t dim2 = -1);
Tensor block_diag(const Tensors& blocks);
Tensor trace(const Tensor& x);
Tensor tril_indices(int64_t rows, int64_t columns, int64_t offset = 0, TensorOptions options = {});
Tensor triu_indices(int64_t rows, int64_t columns, int64_t offset = 0, TensorOptions options = {});
Tensor tril(const Tensor& x, int64_t diagonal = 0);
Tensor triu(const Tensor& x, int64_t diagonal = 0);

}  // namespace weft
