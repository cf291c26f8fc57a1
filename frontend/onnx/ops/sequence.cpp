// Sequences and optionals exist only while the graph is built, so their lengths must be known then.

#include "weft/frontend/onnx/ops/common.h"

namespace weft::onnx {
namespace {

/// The position that an input gives, which may count from the end. `spare` allows one past it.
int64_t position_in(const Call& call, int input, int64_t spare = 0) {
  const int64_t length = std::ssize(call.sequence(0));
  const int64_t position = call.has(input) ? known_integer(call[input]) : length - 1 + spare;
  WEFT_CHECK(position >= -length && position < length + spare, "position ", position,
             " is out of range for a sequence of ", length);
  return position < 0 ? position + length : position;
}

Sequence insert(const Call& call) {
  Tensors items = call.sequence(0);
  const int64_t position = position_in(call, 2, 1);
  items.push_back(call[1]);
  std::rotate(items.begin() + position, items.end() - 1, items.end());
  return {items};
}

Sequence erase(const Call& call) {
  Tensors items = call.sequence(0);
  items.erase(items.begin() + position_in(call, 1));
  return {items};
}

Sequence split_to_sequence(const Call& call) {
  const Tensor& x = call[0];
  const int64_t axis = call.axis(0);
  if (call.has(1) && call[1].dim() > 0) return {cut_into(x, axis, known_sizes(call[1]))};
  WEFT_CHECK(x.size(axis) <= kMostNodes, "axis ", axis, " of shape ", x.sym_sizes(),
             " is too long");
  if (call.has(1)) return {x.split(known_integer(call[1]), axis)};
  return {call.flag("keepdims", true) ? x.split(1, axis) : x.unbind(axis)};
}

Tensor concat_from_sequence(const Call& call) {
  const int64_t axis = call.integer("axis");
  return call.flag("new_axis") ? stack(call.sequence(0), axis) : joined(call.sequence(0), axis);
}

}  // namespace

Operators sequence_operators() {
  return {
      {"ConcatFromSequence", concat_from_sequence},
      {"Optional", [](const Call& call) { return Values{call.has(0) ? call.value(0) : Value()}; }},
      {"OptionalGetElement", [](const Call& call) { return Values{call.value(0)}; }},
      {"OptionalHasElement", [](const Call& call) { return constant(call.has(0), kBool); }},
      {"SequenceAt", [](const Call& call) { return call.sequence(0)[position_in(call, 1)]; }},
      {"SequenceConstruct", [](const Call& call) { return Sequence{as_tensors(call.inputs)}; }},
      {"SequenceEmpty", [](const Call&) { return Sequence(); }},
      {"SequenceErase", erase},
      {"SequenceInsert", insert},
      {"SequenceLength",
       [](const Call& call) { return size_scalar(std::ssize(call.sequence(0))); }},
      {"SplitToSequence", split_to_sequence},
  };
}

}  // namespace weft::onnx
