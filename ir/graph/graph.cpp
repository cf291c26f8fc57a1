#include "weft/ir/graph/graph.h"

#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace weft::graph {

Graph::Graph(std::span<const NodeRef> roots) {
  static uint64_t visits = 0;
  const uint64_t visit = ++visits;

  struct Frame {
    const NodeRef* node;
    size_t next_input;
  };
  boost::container::small_vector<Frame, 32> stack;
  const auto enter = [&](const NodeRef& node) {
    if (std::exchange(node->visit, visit) != visit) stack.emplace_back(&node, 0);
  };

  for (const NodeRef& root : roots) {
    enter(root);
    while (!stack.empty()) {
      const NodeRef& node = *stack.back().node;
      if (stack.back().next_input < node->inputs.size()) {
        enter(node->inputs[stack.back().next_input++]);
        continue;
      }
      stack.pop_back();
      node->position = static_cast<int32_t>(entries_.size());
      Entry& entry = entries_.emplace_back();
      entry.node = node.get();
      entry.op = node->op;
      entry.first_operand = static_cast<int32_t>(operands_.size());
      entry.operand_count = static_cast<int32_t>(node->inputs.size());
      entry.outside_references = node.use_count();
      for (const NodeRef& input : node->inputs) {
        operands_.push_back(input->position);
        --entries_[input->position].outside_references;
      }
    }
    roots_.push_back(root->position);
  }
}

int64_t Graph::Entry::header() const {
  return static_cast<int64_t>(op) | static_cast<int64_t>(node->dtype) << 6 |
         int64_t{is_output} << 10 | int64_t{is_reusable} << 11 | node->rank() << 12 |
         int64_t{operand_count} << 20;
}

DeviceType Graph::device() const {
  const auto is_on_gpu = [&](int32_t root) { return entries_[root].node->device == kCUDA; };
  return std::ranges::any_of(roots_, is_on_gpu) ? kCUDA : kCPU;
}

void Graph::write_key(std::vector<int64_t>& key) const {
  const auto attribute_count = [](const Entry& entry) {
    return entry.is_argument() ? 0 : entry.node->attributes.size();
  };
  size_t words = 1 + entries_.size() + operands_.size();
  for (const Entry& entry : entries_) words += entry.node->shape.size() + attribute_count(entry);
  key.resize(key.size() + words);

  auto next = key.end() - static_cast<int64_t>(words);
  *next++ = static_cast<int64_t>(device());
  for (const Entry& entry : entries_) {
    const Node& node = *entry.node;
    const size_t attributes = attribute_count(entry);
    *next++ = entry.header() | static_cast<int64_t>(attributes) << 42;
    for (const SymInt& size : node.shape) *next++ = size.constant();
    for (size_t i = 0; i < attributes; ++i) *next++ = node.attribute(i);
    for (const int32_t operand : operands(entry)) *next++ = operand;
  }
}

size_t KeyHash::operator()(const std::vector<int64_t>& key) const {
  return XXH3_64bits(key.data(), key.size() * sizeof(int64_t));
}

}  // namespace weft::graph
