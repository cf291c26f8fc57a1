#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "weft/frontend/tensor.h"

namespace weft {

// Views, which share their input's elements. `reshape` and `flatten` copy where PyTorch must.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor flatten(const Tensor& x, int64_t start_dim = 0, int64_t end_dim = -1);
Tensor squeeze(const Tensor& x);
Tensor squeeze(const Tensor& x, int64_t dim);
Tensor unsqueeze(const Tensor& x, int64_t dim);
Tensor permute(const Tensor& x, const IntList& dims);
Tensor transpose(const Tensor& x, int64_t dim0, int64_t dim1);
Tensor t(const Tensor& x);
Tensor narrow(const Tensor& x, int64_t dim, int64_t start, int64_t length);
Tensor slice(const Tensor& x, int64_t dim = 0, std::optional<int64_t> start = {},
             std::optional<int64_t> end = {}, int64_t step = 1);
Tensor select(const Tensor& x, int64_t dim, int64_t index);
Tensor diagonal(const Tensor& x, int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1);
std::vector<Tensor> split(const Tensor& x, int64_t size, int64_t dim = 0);
std::vector<Tensor> split(const Tensor& x, const IntList& sizes, int64_t dim = 0);
std::vector<Tensor> split_with_sizes(const Tensor& x, const IntList& sizes, int64_t dim = 0);
std::vector<Tensor> chunk(const Tensor& x, int64_t chunks, int64_t dim = 0);
std::vector<Tensor> unbind(const Tensor& x, int64_t dim = 0);

// Rearranging into new tensors.
Tensor clone(const Tensor& x);
Tensor flip(const Tensor& x, const IntList& dims);
Tensor cat(const std::vector<Tensor>& tensors, int64_t dim = 0);
Tensor stack(const std::vector<Tensor>& tensors, int64_t dim = 0);
Tensor hstack(const std::vector<Tensor>& tensors);
Tensor vstack(const std::vector<Tensor>& tensors);
Tensor dstack(const std::vector<Tensor>& tensors);
Tensor repeat(const Tensor& x, const IntList& repeats);
/// No `dim` means the flattened tensor, as do no `dims` for `roll`.
Tensor repeat_interleave(const Tensor& x, int64_t repeats, std::optional<int64_t> dim = {});
Tensor roll(const Tensor& x, const IntList& shifts, const IntList& dims = {});
/// The matrix with a vector on its diagonal, or a copy of a matrix's diagonal.
Tensor diag(const Tensor& x, int64_t offset = 0);
/// `padding` holds a low and a high amount for each axis, starting from the last.
Tensor constant_pad_nd(const Tensor& x, const IntList& padding, Scalar value = 0);
/// `mode` is "constant", "reflect", "replicate" or "circular".
Tensor pad(const Tensor& x, const IntList& padding, std::string_view mode = "constant",
           std::optional<double> value = {});
Tensor tril(const Tensor& x, int64_t diagonal = 0);
Tensor triu(const Tensor& x, int64_t diagonal = 0);

}  // namespace weft
