#pragma once

#include <string_view>
#include <vector>

#include "weft/frontend/tensor.h"

namespace weft {

// Products and windows. A list with one number stands for that number on each spatial axis.
Tensor matmul(const Tensor& a, const Tensor& b);
Tensor mm(const Tensor& a, const Tensor& b);
Tensor bmm(const Tensor& a, const Tensor& b);
Tensor mv(const Tensor& matrix, const Tensor& vector);
Tensor dot(const Tensor& a, const Tensor& b);
Tensor outer(const Tensor& a, const Tensor& b);
// `beta * x + alpha * product`, with that of `mm`, `mv`, `outer`, `bmm`, and `bmm` summed over the
// batch. If `beta` is zero, the elements of `x` are not read.
Tensor addmm(const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta = 1, Scalar alpha = 1);
Tensor addmv(const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta = 1, Scalar alpha = 1);
Tensor addr(const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta = 1, Scalar alpha = 1);
Tensor baddbmm(const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta = 1,
               Scalar alpha = 1);
Tensor addbmm(const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta = 1, Scalar alpha = 1);
/// The distance, in the norm of order `p`, from each row of `a` to each row of `b`. Every
/// `compute_mode` subtracts the rows, which is as fast here as a product and does not cancel.
Tensor cdist(const Tensor& a, const Tensor& b, double p = 2,
             std::optional<int64_t> compute_mode = {});
/// Contracts the operands from left to right.
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);
Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias = {});
Tensor dropout(const Tensor& input, double p, bool train);

}  // namespace weft
