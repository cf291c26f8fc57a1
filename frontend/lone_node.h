#pragma once

#include <array>
#include <memory>

#include "weft/ir/graph/graph.h"
#include "weft/runtime/program.h"

namespace weft::detail {

/// A pending node on the CPU that reads only computed values, as a whole expression or any op that
/// is read at once does. Such a node finds the program that last ran its like with no graph built.
/// The graph's lock guards the constructor and the table of programs.
class LoneNode {
 public:
  explicit LoneNode(const graph::Node& node);

  /// False if the node is not of that kind, or is too large to describe.
  bool is_valid() const { return length_ > 0; }
  std::span<const Program::Input> inputs() const { return {inputs_.data(), input_count_}; }

  /// Null if none is known.
  std::shared_ptr<const Program> recall() const;
  /// Keeps the program that ran `graph`, which is this node's. Returns the one that it replaces.
  std::shared_ptr<const Program> remember(const graph::Graph& graph,
                                          std::shared_ptr<const Program> program) const;

 private:
  static constexpr size_t kMostInputs = 8;
  static constexpr size_t kMostWords = 40;
  using Key = std::array<int64_t, kMostWords>;
  struct Slot;

  Slot& slot() const;

  Key key_;
  size_t length_ = 0;
  /// Each once, in the graph's order, with a bit for each that may be overwritten.
  std::array<Program::Input, kMostInputs> inputs_;
  size_t input_count_ = 0;
  int64_t reusable_ = 0;
};

}  // namespace weft::detail
