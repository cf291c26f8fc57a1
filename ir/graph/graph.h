#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weft/ir/graph/node.h"

namespace weft::graph {

/// A snapshot of the nodes behind some roots, in an order that depends on structure alone. It is
/// what the compiler reads, so other threads may go on evaluating the nodes that it shares.
class Graph {
 public:
  struct Entry {
    Node* node;
    Op op;
    bool is_output = false;
    bool is_reusable =
        false;  ///< Of `kData`: nothing else needs its buffer, so an output may take it.
    int32_t first_operand = 0;
    int32_t operand_count = 0;
    int64_t outside_references = 0;  ///< From handles, tapes and nodes that are not in the graph.

    bool is_argument() const { return op <= Op::kScalar; }
    /// The op, dtype, marks, rank and number of operands, in 42 bits of a key.
    int64_t header() const;
  };

  /// The caller holds the graph's lock.
  explicit Graph(std::span<const NodeRef> roots);

  std::span<Entry> entries() { return {entries_.data(), entries_.size()}; }
  std::span<const Entry> entries() const { return {entries_.data(), entries_.size()}; }

  /// Positions in `entries`, all before the user's.
  std::span<const int32_t> operands(const Entry& entry) const {
    return {operands_.data() + entry.first_operand, static_cast<size_t>(entry.operand_count)};
  }
  std::span<const int32_t> roots() const { return {roots_.data(), roots_.size()}; }

  /// Where the program runs: on a GPU if any root lives there.
  DeviceType device() const;

  /// Appends words that two graphs share exactly when one program serves both. The values of data
  /// and scalars are left out. Shapes must be plain integers.
  void write_key(std::vector<int64_t>& key) const;

 private:
  boost::container::small_vector<Entry, 8> entries_;
  boost::container::small_vector<int32_t, 16> operands_;
  boost::container::small_vector<int32_t, 4> roots_;
};

struct KeyHash {
  size_t operator()(const std::vector<int64_t>& key) const;
};

}  // namespace weft::graph
