#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weft {

/// Which dtypes an elementwise op takes and gives. Its operands all have one dtype, except in
/// `kCast` and for the condition of `kSelect`.
enum class Typing : uint8_t {
  kAny,      ///< The result has the operands' dtype.
  kFloat,    ///< Floats only; the frontend promotes integers.
  kInteger,  ///< Integers and bool only.
  kCompare,  ///< The result is bool.
  kSelect,
  kCast,
};

// The elementwise ops: enumerator, name, operands, typing, and cost in additions. An op that
// `ir::apply` does not spell out calls the function of that name in the target's maths library.
// clang-format off
#define WEFT_SCALAR_OPS(X)                        \
  X(kCast,       "cast",        1, kCast,     1)  \
  X(kNeg,        "neg",         1, kAny,      1)  \
  X(kAbs,        "abs",         1, kAny,      1)  \
  X(kFloor,      "floor",       1, kFloat,    1)  \
  X(kCeil,       "ceil",        1, kFloat,    1)  \
  X(kTrunc,      "trunc",       1, kFloat,    1)  \
  X(kRound,      "round",       1, kFloat,    1)  \
  X(kSqrt,       "sqrt",        1, kFloat,    8)  \
  X(kExp,        "exp",         1, kFloat,   12)  \
  X(kLog,        "log",         1, kFloat,   20)  \
  X(kTanh,       "tanh",        1, kFloat,   24)  \
  X(kErf,        "erf",         1, kFloat,   24)  \
  X(kSin,        "sin",         1, kFloat,   32)  \
  X(kCos,        "cos",         1, kFloat,   32)  \
  X(kExpm1,      "expm1",       1, kFloat,   18)  \
  X(kLog1p,      "log1p",       1, kFloat,   26)  \
  X(kLog2,       "log2",        1, kFloat,   20)  \
  X(kLog10,      "log10",       1, kFloat,   22)  \
  X(kTan,        "tan",         1, kFloat,   32)  \
  X(kAsin,       "asin",        1, kFloat,   32)  \
  X(kAcos,       "acos",        1, kFloat,   32)  \
  X(kAtan,       "atan",        1, kFloat,   32)  \
  X(kSinh,       "sinh",        1, kFloat,   32)  \
  X(kCosh,       "cosh",        1, kFloat,   32)  \
  X(kAsinh,      "asinh",       1, kFloat,   60)  \
  X(kAcosh,      "acosh",       1, kFloat,   80)  \
  X(kAtanh,      "atanh",       1, kFloat,   44)  \
  X(kExp2,       "exp2",        1, kFloat,   12)  \
  X(kErfc,       "erfc",        1, kFloat,  100)  \
  X(kLgamma,     "lgamma",      1, kFloat,  100)  \
  X(kAdd,        "add",         2, kAny,      1)  \
  X(kSub,        "sub",         2, kAny,      1)  \
  X(kMul,        "mul",         2, kAny,      1)  \
  X(kDiv,        "div",         2, kFloat,    6)  \
  X(kPow,        "pow",         2, kFloat,   80)  \
  X(kAtan2,      "atan2",       2, kFloat,   48)  \
  X(kFmod,       "fmod",        2, kFloat,   18)  \
  X(kHypot,      "hypot",       2, kFloat,   24)  \
  X(kNextAfter,  "nextafter",   2, kFloat,   12)  \
  X(kCopySign,   "copysign",    2, kFloat,    2)  \
  X(kQuotient,   "quotient",    2, kInteger, 24)  \
  X(kMaximum,    "maximum",     2, kAny,      2)  \
  X(kMinimum,    "minimum",     2, kAny,      2)  \
  X(kAnd,        "bitwise_and", 2, kInteger,  1)  \
  X(kOr,         "bitwise_or",  2, kInteger,  1)  \
  X(kXor,        "bitwise_xor", 2, kInteger,  1)  \
  X(kShiftLeft,  "shift_left",  2, kInteger,  1)  \
  X(kShiftRight, "shift_right", 2, kInteger,  1)  \
  X(kRandomBits, "random_bits", 2, kInteger, 20)  \
  X(kEq,         "eq",          2, kCompare,  1)  \
  X(kNe,         "ne",          2, kCompare,  1)  \
  X(kLt,         "lt",          2, kCompare,  1)  \
  X(kLe,         "le",          2, kCompare,  1)  \
  X(kGt,         "gt",          2, kCompare,  1)  \
  X(kGe,         "ge",          2, kCompare,  1)  \
  X(kWhere,      "where",       3, kSelect,   1)
// clang-format on

enum class ScalarOp : uint8_t {
#define WEFT_ENUMERATOR(enumerator, ...) enumerator,
  WEFT_SCALAR_OPS(WEFT_ENUMERATOR)
#undef WEFT_ENUMERATOR
};

struct ScalarOpInfo {
  std::string_view name;
  int arity;
  Typing typing;
  int cost;
};

inline constexpr std::array kScalarOps{
#define WEFT_ROW(enumerator, name, arity, typing, cost) \
  ScalarOpInfo{name, arity, Typing::typing, cost},
    WEFT_SCALAR_OPS(WEFT_ROW)
#undef WEFT_ROW
};

constexpr const ScalarOpInfo& info(ScalarOp op) { return kScalarOps[static_cast<size_t>(op)]; }

/// How reductions, scans and scatters combine elements. `kLast` is for scatters alone.
enum class Reducer : uint8_t { kSum, kProduct, kMax, kMin, kArgMax, kArgMin, kLast };

struct ReducerInfo {
  std::string_view name;
  ScalarOp combine;
  bool gives_index;  ///< The row-major position, within the reduced axes, of the first extreme.
};

inline constexpr std::array<ReducerInfo, 7> kReducers{{
    {"sum", ScalarOp::kAdd, false},
    {"product", ScalarOp::kMul, false},
    {"max", ScalarOp::kMaximum, false},
    {"min", ScalarOp::kMinimum, false},
    {"argmax", ScalarOp::kMaximum, true},
    {"argmin", ScalarOp::kMinimum, true},
    {"last", ScalarOp::kCast, false},
}};

constexpr const ReducerInfo& info(Reducer reducer) {
  return kReducers[static_cast<size_t>(reducer)];
}

/// The enumerator whose row in `table` has this name.
template <class Enum, class Table>
constexpr std::optional<Enum> find_by_name(const Table& table, std::string_view name) {
  for (size_t row = 0; row < table.size(); ++row) {
    if (table[row].name == name) return static_cast<Enum>(row);
  }
  return std::nullopt;
}

}  // namespace weft
