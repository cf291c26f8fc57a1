#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include <boost/hana/for_each.hpp>
#include <boost/hana/tuple.hpp>

#include "weft/frontend/autograd.h"
#include "weft/frontend/elementwise.h"
#include "weft/frontend/tensor.h"

namespace weft {
namespace detail {

/// Deeper expressions collapse on the way, which bounds template instantiation.
inline constexpr int kDeepestExpression = 8;

template <class T>
inline constexpr int kDepth = 0;
template <class T>
inline constexpr size_t kTokenCount = 1;

inline void write_tokens(const Value& value, Token*& next) { *next++ = {.value = &value}; }
inline void write_tokens(const Scalar& scalar, Token*& next) { *next++ = {.scalar = &scalar}; }

/// An op over its operands' values. Each operand is a `Value`, a `Scalar` or another term.
template <ScalarOp Op, class... Operands>
struct Term {
  explicit Term(Operands&&... captured)
      : signature(check(Op, {signature_of(captured)...})), operands(std::move(captured)...) {}

  friend Signature signature_of(const Term& term) {
    return term.collapsed.node ? signature_of(term.collapsed) : term.signature;
  }

  friend void write_tokens(const Term& term, Token*& next) {
    if (term.collapsed.node) return write_tokens(term.collapsed, next);
    boost::hana::for_each(term.operands, [&](const auto& operand) { write_tokens(operand, next); });
    *next++ = {.op = Op, .grad_enabled = term.grad_enabled};
  }

  Signature signature;
  boost::hana::tuple<Operands...> operands;
  bool grad_enabled = is_grad_enabled();
  /// Stands for the whole term if it was used as a tensor before it became an operand.
  Value collapsed{};
};

template <ScalarOp Op, class... Operands>
inline constexpr int kDepth<Term<Op, Operands...>> = 1 + std::max({kDepth<Operands>...});
template <ScalarOp Op, class... Operands>
inline constexpr size_t kTokenCount<Term<Op, Operands...>> = (1 + ... + kTokenCount<Operands>);

}  // namespace detail

/// The result of an elementwise op. It is a `Tensor`, whose graph node is only built when it is
/// first used as one; until then, a temporary nests inside the next op. It holds its operands'
/// values, never references, so `auto` is always safe.
template <class Term>
class Expression : public Tensor {
 public:
  template <class... Operands>
  explicit Expression(std::in_place_t, Operands&&... operands)
      : Tensor(&build), term_(std::forward<Operands>(operands)...) {}

  Expression(const Expression& other) : Tensor(other), term_(other.term_) {}
  Expression& operator=(const Expression& other) & {
    return *this = static_cast<const Tensor&>(other);
  }
  Expression& operator=(const Tensor& other) & {
    if (this == &other) return *this;
    abandon_expression();
    Tensor::operator=(other);
    release_operands();
    return *this;
  }
  ~Expression() = default;

  Term&& take_term() && {
    if (!abandon_expression()) term_.collapsed = value();
    return std::move(term_);
  }

 private:
  static detail::Value build(const Tensor& self) {
    const auto& expression = static_cast<const Expression&>(self);
    std::array<detail::Token, detail::kTokenCount<Term>> tokens;
    detail::Token* end = tokens.data();
    write_tokens(expression.term_, end);
    detail::Value result = detail::build({tokens.data(), end}, expression.term_.signature);
    expression.release_operands();
    return result;
  }

  void release_operands() const {
    [[maybe_unused]] const auto released = std::move(term_.operands);
  }

  mutable Term term_;
};

namespace detail {

inline Value capture(const Tensor& tensor) { return tensor.value(); }
inline Scalar capture(Scalar scalar) { return scalar; }
template <class Term>
  requires(kDepth<Term> < kDeepestExpression)
Term&& capture(Expression<Term>&& expression) {
  return std::move(expression).take_term();
}

template <class T>
concept TensorLike = std::is_base_of_v<Tensor, std::remove_cvref_t<T>>;
template <class T>
concept Operand =
    TensorLike<T> || std::is_arithmetic_v<std::remove_cvref_t<T>> ||
    HalfFloat<std::remove_cvref_t<T>> || std::is_same_v<std::remove_cvref_t<T>, Scalar>;
template <class A, class B>
concept Operands = Operand<A> && Operand<B> && (TensorLike<A> || TensorLike<B>);

template <ScalarOp Op, class... Arguments>
auto express(Arguments&&... arguments) {
  using Node =
      Term<Op, std::remove_cvref_t<decltype(capture(std::forward<Arguments>(arguments)))>...>;
  return Expression<Node>(std::in_place, capture(std::forward<Arguments>(arguments))...);
}

}  // namespace detail

#define WEFT_UNARY(name, op)                                  \
  template <detail::TensorLike X>                             \
  auto name(X&& x) {                                          \
    return detail::express<ScalarOp::op>(std::forward<X>(x)); \
  }
#define WEFT_BINARY(name, op)                                                     \
  template <class A, class B>                                                     \
    requires detail::Operands<A, B>                                               \
  auto name(A&& a, B&& b) {                                                       \
    return detail::express<ScalarOp::op>(std::forward<A>(a), std::forward<B>(b)); \
  }

WEFT_UNARY(operator-, kNeg)
WEFT_UNARY(neg, kNeg)
WEFT_UNARY(abs, kAbs)
WEFT_UNARY(floor, kFloor)
WEFT_UNARY(sqrt, kSqrt)
WEFT_UNARY(exp, kExp)
WEFT_UNARY(log, kLog)
WEFT_UNARY(tanh, kTanh)
WEFT_UNARY(erf, kErf)
WEFT_UNARY(sin, kSin)
WEFT_UNARY(cos, kCos)
WEFT_UNARY(expm1, kExpm1)
WEFT_UNARY(log1p, kLog1p)
WEFT_UNARY(log2, kLog2)
WEFT_UNARY(log10, kLog10)
WEFT_UNARY(tan, kTan)
WEFT_UNARY(asin, kAsin)
WEFT_UNARY(acos, kAcos)
WEFT_UNARY(atan, kAtan)
WEFT_UNARY(sinh, kSinh)
WEFT_UNARY(cosh, kCosh)
WEFT_UNARY(asinh, kAsinh)
WEFT_UNARY(acosh, kAcosh)
WEFT_UNARY(atanh, kAtanh)
WEFT_UNARY(exp2, kExp2)
WEFT_UNARY(erfc, kErfc)
WEFT_UNARY(lgamma, kLgamma)

WEFT_BINARY(operator+, kAdd)
WEFT_BINARY(operator-, kSub)
WEFT_BINARY(operator*, kMul)
WEFT_BINARY(operator/, kDiv)
WEFT_BINARY(operator&, kAnd)
WEFT_BINARY(operator|, kOr)
WEFT_BINARY(operator^, kXor)
WEFT_BINARY(operator==, kEq)
WEFT_BINARY(operator!=, kNe)
WEFT_BINARY(operator<, kLt)
WEFT_BINARY(operator<=, kLe)
WEFT_BINARY(operator>, kGt)
WEFT_BINARY(operator>=, kGe)
WEFT_BINARY(maximum, kMaximum)
WEFT_BINARY(minimum, kMinimum)
WEFT_BINARY(atan2, kAtan2)
WEFT_BINARY(hypot, kHypot)
WEFT_BINARY(nextafter, kNextAfter)

#undef WEFT_UNARY
#undef WEFT_BINARY

template <detail::TensorLike Condition, detail::Operand A, detail::Operand B>
auto where(Condition&& condition, A&& if_true, B&& if_false) {
  return detail::express<ScalarOp::kWhere>(std::forward<Condition>(condition),
                                           std::forward<A>(if_true), std::forward<B>(if_false));
}

}  // namespace weft
