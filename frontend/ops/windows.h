#pragma once

#include "weft/frontend/checks.h"
#include "weft/frontend/primitives.h"

/// What the ops over images share. `op` is the name that the user called.
namespace weft::detail {

/// One number for each of `rank` axes, from a list that may have one for all.
inline IntList per_axis(std::string_view op, const char* option, const IntList& given, int64_t rank,
                        int64_t least) {
  constexpr int64_t kLargest = int64_t{1} << 30;
  const auto is_valid = [&](int64_t value) { return value >= least && value <= kLargest; };
  WEFT_CHECK((given.ssize() == 1 || given.ssize() == rank) && std::ranges::all_of(given, is_valid),
             op, ": the ", option, " must be one or ", rank, " numbers of at least ", least,
             ", but is ", given);
  return given.ssize() == rank ? given : IntList::filled(rank, given[0]);
}

/// Checks for channels and `rank` spatial axes, with or without a batch.
inline void check_image(std::string_view op, const Tensor& input, int64_t rank) {
  WEFT_CHECK(input.dim() == rank + 1 || input.dim() == rank + 2, op, ": expected an input with ",
             rank + 1, " or ", rank + 2, " dimensions, got shape ", input.sym_sizes());
  WEFT_CHECK(element_count(input.sym_sizes().last(rank + 1)) != 0, op, ": an input of shape ",
             input.sym_sizes(), " has no channels or no pixels");
  WEFT_CHECK(input.dtype() != kBool, op, ": bool tensors are not supported");
}

/// A size, which may be named, as a 0-d tensor.
inline Tensor as_tensor(const SymInt& size, DType dtype = kInt64) {
  return Tensor(size.is_constant() ? scalar(literal(size.constant()), dtype)
                                   : cast(size_value(size), dtype));
}

/// `x` with `count` more axes of size one at its end, so that it broadcasts along them.
inline Tensor with_trailing_axes(const Tensor& x, int64_t count) {
  return x.view(followed_by(x.sym_sizes(), Shape::filled(count, 1)));
}

/// The adjoint of `convolve` in its image: [n, g, o, ...] by [g, o, c, ...] gives `image`, which is
/// [n, g, c, ...]. The geometry's positions are not read.
Value transposed_convolve(const Value& grad, Value filter, const Convolution& geometry,
                          const Shape& image);

}  // namespace weft::detail
