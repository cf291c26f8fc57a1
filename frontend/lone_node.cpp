#include "weft/frontend/lone_node.h"

#include <algorithm>
#include <utility>

namespace weft::detail {

struct LoneNode::Slot {
  Key key{};
  size_t length = 0;
  std::shared_ptr<const Program> program;
};

LoneNode::LoneNode(const graph::Node& node) {
  if (node.is_ready() || node.device == kCUDA || node.inputs.size() > kMostInputs) return;
  size_t words = 2 + node.shape.size() + node.attributes.size();
  for (const graph::NodeRef& input : node.inputs) {
    if (!input->is_ready() || (input->buffer && input->buffer->device() != kCPU)) return;
    words += 1 + input->shape.size();
  }
  if (words > kMostWords) return;

  int64_t* next = key_.data();
  const auto write = [&](const Shape& values) {
    for (const SymInt& value : values) *next++ = value.constant();
  };
  const auto describe = [&](const graph::Node& each, int64_t extra) {
    *next++ = static_cast<int64_t>(each.op.load(std::memory_order_relaxed)) |
              static_cast<int64_t>(each.dtype) << 8 | each.rank() << 16 | extra << 24;
    write(each.shape);
  };
  describe(node, node.attributes.ssize());
  write(node.attributes);
  for (const graph::NodeRef& input : node.inputs) {
    const auto position =
        std::ranges::find(inputs(), &input->buffer, &Program::Input::buffer) - inputs().begin();
    describe(*input, position);
    if (std::cmp_less(position, input_count_)) continue;
    inputs_[input_count_++] = {input->data(), &input->buffer};
    if (input->buffer.use_count() == 1 &&
        input.use_count() == std::ranges::count(node.inputs, input))
      reusable_ |= int64_t{1} << position;
  }
  *next++ = reusable_;
  length_ = words;
}

LoneNode::Slot& LoneNode::slot() const {
  constexpr int kBits = 6;
  static auto& slots = *new std::array<Slot, 1 << kBits>;  // Tensors may be read during exit.
  uint64_t hash = 0;
  for (size_t i = 0; i < length_; ++i) hash = (hash * 9) + key_[i];
  return slots[hash * 0x9e3779b97f4a7c15 >> (64 - kBits)];
}

std::shared_ptr<const Program> LoneNode::recall() const {
  const Slot& known = slot();
  const bool matches =
      std::ranges::equal(std::span(key_).first(length_), std::span(known.key).first(known.length));
  return matches ? known.program : nullptr;
}

std::shared_ptr<const Program> LoneNode::remember(const graph::Graph& graph,
                                                  std::shared_ptr<const Program> program) const {
  // Another thread may have dropped a handle before the graph was built.
  for (size_t i = 0; i < input_count_; ++i) {
    if (graph.entries()[i].is_reusable != ((reusable_ >> i & 1) != 0)) return program;
  }
  Slot& known = slot();
  std::ranges::copy(std::span(key_).first(length_), known.key.begin());
  known.length = length_;
  return std::exchange(known.program, std::move(program));
}

}  // namespace weft::detail
