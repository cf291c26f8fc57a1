#pragma once

#include <array>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/ir/graph/sym_algebra.h"

/// What the files of linear algebra share. `op` is the name that the user called.
namespace weft::detail {

inline Shape batch_shape(const Tensor& a) { return a.sym_sizes().first(a.dim() - 2); }
inline SymInt diagonal_length(const Tensor& a) { return sym::min(a.sym_size(-2), a.sym_size(-1)); }
/// Unlike `transpose`, no view: it does not follow later writes to `a`.
inline Tensor adjoint_of(const Tensor& a) { return Tensor(a.transpose(-2, -1).value()); }
inline Tensor leading(const Tensor& a, int64_t dim, const SymInt& count) {
  return Tensor(slice(a.value(), {a.dim() + dim, size_value(0), count}));
}

/// [n, n], true on the diagonal.
inline Tensor diagonal_mask(const SymInt& n) {
  return Tensor(iota({n, n}, 0)) == Tensor(iota({n, n}, 1));
}
inline Tensor identity_like(const Tensor& a) {
  return diagonal_mask(a.sym_size(-1)).to(a.dtype()).expand_as(a);
}

inline void check_matrices(std::string_view op, const Tensor& a) {
  WEFT_CHECK(a.dim() >= 2, op, ": expected at least 2 dimensions, got shape ", a.sym_sizes());
}

inline void check_square(std::string_view op, const Tensor& a) {
  WEFT_CHECK(a.dim() >= 2 && a.sym_size(-2) == a.sym_size(-1), op,
             ": expected square matrices, got shape ", a.sym_sizes());
}

/// The batch that the matrices of `a x = b` broadcast to.
inline Shape check_system(std::string_view op, const Tensor& a, const Tensor& b) {
  check_matrices(op, a);
  check_matrices(op, b);
  check_same_dtype(op, a, b);
  const std::optional<Shape> batch = broadcast(batch_shape(a), batch_shape(b));
  WEFT_CHECK(batch && a.sym_size(-2) == b.sym_size(-2), op, ": matrices of shape ", a.sym_sizes(),
             " do not match right-hand sides of shape ", b.sym_sizes());
  return *batch;
}

/// Whether PyTorch reads the right-hand side `b` as vectors.
inline bool holds_vectors(const Tensor& a, const Tensor& b) {
  return b.dim() == 1 || b.sym_sizes() == a.sym_sizes().first(a.dim() - 1);
}

template <size_t Count>
using Factors = std::array<Tensor, Count>;

/// Records that `factors` come from `input`. `rule(which, grad, factors)` gives the part of the
/// input's gradient that is due to one of them. It gets them recorded afresh: second derivatives
/// follow, and no tape holds itself.
template <size_t Count, class Rule>
Factors<Count> with_gradients(const Value& input, const Factors<Count>& factors, Rule rule) {
  std::array<graph::NodeRef, Count> nodes;
  for (size_t i = 0; i < Count; ++i) nodes[i] = factors[i].value().node;
  Factors<Count> recorded;
  for (size_t which = 0; which < Count; ++which) {
    Value factor{nodes[which]};
    record(factor, input, [=](const Tensor& grad) -> Tensor {
      Factors<Count> saved;
      for (size_t i = 0; i < Count; ++i) saved[i] = Tensor(Value{nodes[i]});
      return rule(which, grad, with_gradients(input, saved, rule));
    });
    recorded[which] = Tensor(std::move(factor));
  }
  return recorded;
}

/// U, the singular values and Vh. With no `vectors`, the first and last may be empty.
enum class SingularVectors : char { kNone = 'N', kReduced = 'S', kFull = 'A' };
Factors<3> singular_factors(std::string_view op, const Tensor& a, SingularVectors vectors);
inline Tensor singular_values(std::string_view op, const Tensor& a) {
  return singular_factors(op, a, SingularVectors::kNone)[1];
}

/// The eigenvalues, and the eigenvectors if `with_vectors`.
Factors<2> eigen_factors(std::string_view op, const Tensor& a, std::string_view uplo,
                         bool with_vectors);

}  // namespace weft::detail
