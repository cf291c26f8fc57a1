#pragma once

#include <optional>
#include <vector>

#include "weft/frontend/tensor.h"

/// ONNX passes shapes, axes and counts as tensors, but building a graph needs their elements.
/// These fold the arithmetic behind a small tensor, in terms of named dimensions. Failing that,
/// they evaluate it, which is an error if it depends on the inputs of `compile` or of a loop.
namespace weft::onnx {

Shape known_sizes(const Tensor& x);
IntList known_integers(const Tensor& x);
std::vector<double> known_reals(const Tensor& x);

// Of a tensor with one element.
SymInt known_size(const Tensor& x);
int64_t known_integer(const Tensor& x);
double known_real(const Tensor& x);

/// The one element of `x`, if folding alone finds it.
std::optional<Scalar> folded_number(const Tensor& x);
/// Whether folding finds all its elements.
bool is_foldable(const Tensor& x);
/// Whether it depends on no input of `compile`, `jit` or a loop, and on no named dimension.
bool is_evaluable(const Tensor& x);

}  // namespace weft::onnx
