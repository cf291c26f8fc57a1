#include "weft/frontend/elementwise.h"

#include <algorithm>
#include <variant>

#include "weft/frontend/autograd.h"
#include "weft/frontend/checks.h"
#include "weft/frontend/primitives.h"
#include "weft/ir/graph/postfix.h"

namespace weft::detail {
namespace {

int category(DType dtype) {
  return static_cast<int>(dtype != kBool) + static_cast<int>(is_floating(dtype));
}

/// The dtype that the operands are converted to.
DType operand_dtype(ScalarOp op, std::span<const Signature> operands) {
  const DType common = common_dtype(operands.subspan(op == ScalarOp::kWhere ? 1 : 0));
  const bool promotes = info(op).typing == Typing::kFloat && op != ScalarOp::kFloor;
  return promotes && !is_floating(common) ? get_default_dtype() : common;
}

[[noreturn]] void refuse(ScalarOp op, const char* why, std::span<const Signature> operands) {
  std::string list;
  for (const Signature& operand : operands) {
    list += concat(list.empty() ? "" : " and ", operand.dtype, ' ',
                   operand.shape != nullptr ? concat(*operand.shape) : "number");
  }
  fail(info(op).name, ": ", why, ": got ", list);
}

void check_dtypes(ScalarOp op, DType dtype, std::span<const Signature> operands) {
  const bool has_bool = std::ranges::count(operands, kBool, &Signature::dtype) > 0;
  const bool needs_numbers = op == ScalarOp::kSub || op == ScalarOp::kNeg || op == ScalarOp::kAbs ||
                             op == ScalarOp::kFloor;
  if (needs_numbers && has_bool) refuse(op, "bool operands are not supported", operands);
  if (info(op).typing == Typing::kInteger && is_floating(dtype))
    refuse(op, "expected integers or bools", operands);
  const bool needs_floats = op == ScalarOp::kHypot || op == ScalarOp::kNextAfter;
  if (needs_floats && !is_floating(common_dtype(operands))) refuse(op, "expected floats", operands);
  if (op == ScalarOp::kNextAfter && dtype != compute_dtype(dtype))
    refuse(op, "16-bit floats are not supported", operands);
  if (op == ScalarOp::kWhere && operands[0].dtype != kBool)
    refuse(op, "the condition must be bool", operands);
}

std::optional<DeviceType> common_device(ScalarOp op, std::span<const Signature> operands) {
  const auto on_gpu = std::ranges::find(operands, kCUDA, &Signature::device);
  for (const Signature& operand : operands) {
    if (operand.device != kCPU) continue;
    if (on_gpu == operands.end()) return kCPU;
    if (!operand.shape->empty()) refuse_devices(info(op).name, *on_gpu->shape, *operand.shape);
  }
  return on_gpu == operands.end() ? std::nullopt : on_gpu->device;
}

Signature check_operands(ScalarOp op, std::span<const Signature> operands) {
  Signature result{nullptr, operand_dtype(op, operands)};
  check_dtypes(op, result.dtype, operands);
  if (info(op).typing == Typing::kCompare) result.dtype = kBool;

  for (const Signature& operand : operands) {
    if (operand.shape == nullptr || (result.shape != nullptr && *result.shape == *operand.shape))
      continue;
    std::optional<Shape> both =
        result.shape != nullptr ? broadcast(*result.shape, *operand.shape) : std::nullopt;
    if (result.shape == nullptr || both == *operand.shape) {
      result = {operand.shape, result.dtype, operand.broadcast};
    } else if (!both) {
      refuse(op, "the shapes do not broadcast", operands);
    } else if (*both != *result.shape) {
      result.broadcast = std::make_shared<const Shape>(*std::move(both));
      result.shape = result.broadcast.get();
    }
  }
  result.device = common_device(op, operands);
  return result;
}

/// Whether an op in `dtype` takes and gives that dtype, with no conversion and no rounding after.
bool keeps_float(ScalarOp op, DType dtype) {
  const Typing typing = info(op).typing;
  return (dtype == kFloat32 || dtype == kFloat64) &&
         (typing == Typing::kAny || typing == Typing::kFloat);
}

/// The usual case, which needs no promotion: the operand whose signature is the result's, because
/// each other is a number, or like it but for lacking leading axes. Null if there is none.
const Signature* leading_operand(ScalarOp op, std::span<const Signature> operands) {
  const Signature* leader = nullptr;
  for (const Signature& operand : operands) {
    if (operand.dtype == kBool) return nullptr;
    if (operand.shape == nullptr) continue;
    if (leader == nullptr) {
      leader = &operand;
    } else if (operand.dtype != leader->dtype || operand.device != leader->device ||
               !std::ranges::ends_with(*leader->shape, *operand.shape)) {
      return nullptr;
    }
  }
  return leader != nullptr && keeps_float(op, leader->dtype) ? leader : nullptr;
}

using Operand = std::variant<Value, Scalar>;

Value promote_and_apply(ScalarOp op, std::span<const Operand> operands) {
  boost::container::small_vector<Signature, 3> signatures;
  for (const Operand& operand : operands)
    signatures.push_back(std::visit([](const auto& each) { return signature_of(each); }, operand));
  const std::span<const Signature> all(signatures.data(), signatures.size());
  if (const Signature* leader = leading_operand(op, all)) {
    boost::container::small_vector<Value, 2> values;
    for (const Operand& operand : operands) {
      const Value* value = std::get_if<Value>(&operand);
      values.push_back(value != nullptr ? *value
                                        : scalar(std::get<Scalar>(operand), leader->dtype));
    }
    return apply(op, leader->dtype, *leader->shape, {values.data(), values.size()});
  }
  const Signature result = check_operands(op, all);
  const DType dtype = operand_dtype(op, all);
  if (op == ScalarOp::kFloor && !is_floating(dtype)) return std::get<Value>(operands[0]);

  const DType wide = compute_dtype(dtype);
  // As in PyTorch, only a lone factor keeps the range and precision that a 16-bit float would lose.
  const DType lone = op == ScalarOp::kMul || op == ScalarOp::kDiv ? wide : dtype;
  boost::container::small_vector<Value, 3> values;
  for (const Operand& operand : operands) {
    const Value* value = std::get_if<Value>(&operand);
    if (op == ScalarOp::kWhere && values.empty()) {
      values.push_back(*value);
    } else if (value != nullptr) {
      values.push_back(cast(cast(*value, value->rank() == 0 ? lone : dtype), wide));
    } else {
      values.push_back(cast(scalar(std::get<Scalar>(operand), lone), wide));
    }
  }
  return cast(apply(op, compute_dtype(result.dtype), *result.shape, {values.data(), values.size()}),
              result.dtype);
}

/// Whether the expression can be one node: all in one float dtype, with no gradient to record.
bool is_plain(std::span<const Token> tokens, DType dtype) {
  bool has_tape = false;
  bool records = false;
  for (const Token& token : tokens) {
    if (token.value != nullptr) {
      if (token.value->dtype() != dtype) return false;
      has_tape |= token.value->tape != nullptr;
    } else if (token.scalar == nullptr) {
      if (!keeps_float(token.op, dtype)) return false;
      records |= token.grad_enabled;
    }
  }
  return (dtype == kFloat32 || dtype == kFloat64) && !(has_tape && records);
}

[[gnu::flatten]] Value build_one_node(std::span<const Token> tokens, const Signature& result) {
  graph::Inputs inputs;
  graph::Postfix postfix;
  for (const Token& token : tokens) {
    if (token.value == nullptr && token.scalar == nullptr) {
      postfix.add_op(token.op);
    } else {
      postfix.add_input();
      inputs.push_back(token.value != nullptr ? token.value->node
                                              : scalar(*token.scalar, result.dtype).node);
    }
  }
  return make(graph::Op::kExpression, result.dtype, *result.shape, std::move(inputs),
              postfix.attributes());
}

}  // namespace

/// Tensors with dimensions decide the dtype. 0-d tensors, and after them C++ numbers, only have a
/// say if they are of a higher category.
DType common_dtype(std::span<const Signature> operands) {
  DType dimensioned = kBool;
  DType zero_dimensional = kBool;
  DType number = kBool;
  for (const Signature& operand : operands) {
    DType& dtype = operand.shape == nullptr ? number
                   : operand.shape->empty() ? zero_dimensional
                                            : dimensioned;
    dtype = promote(dtype, operand.dtype);
  }
  const auto unless_outranked = [](DType first, DType second) {
    return category(second) > category(first) ? second : first;
  };
  return unless_outranked(unless_outranked(dimensioned, zero_dimensional), number);
}

DType promote(DType a, DType b) {
  const auto [low, high] = std::minmax(a, b);
  if (low == kUInt8 && high == kInt8) return kInt16;
  return low == kFloat16 && high == kBFloat16 ? kFloat32 : high;
}

Signature check(ScalarOp op, std::initializer_list<Signature> operands) {
  const Signature* leader = leading_operand(op, operands);
  return leader != nullptr ? *leader : check_operands(op, operands);
}

Value build(std::span<const Token> tokens, const Signature& result) {
  if (is_plain(tokens, result.dtype)) return build_one_node(tokens, result);

  boost::container::small_vector<Operand, 8> stack;
  for (const Token& token : tokens) {
    if (token.value != nullptr) {
      stack.emplace_back(*token.value);
    } else if (token.scalar != nullptr) {
      stack.emplace_back(*token.scalar);
    } else {
      const AutoGradMode as_written(token.grad_enabled);
      const size_t arity = info(token.op).arity;
      Value value = promote_and_apply(token.op, std::span(stack.data(), stack.size()).last(arity));
      if (!token.grad_enabled) value.tape = nullptr;
      stack.resize(stack.size() - arity + 1, Value());
      stack.back() = std::move(value);
    }
  }
  return std::get<Value>(std::move(stack.back()));
}

}  // namespace weft::detail
