#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/ir/graph/graph.h"

/// Graphs that differ only in their sizes, and one symbolic graph that stands for many of them.
namespace weft::graph {

using Sizes = std::vector<int64_t>;

/// A graph's key, cut in two.
struct Outline {
  explicit Outline(const Graph& graph);

  /// Shared by the family. It tells sizes of 0 and 1 apart, and leaves out the checks' messages.
  std::vector<int64_t> structure;
  Sizes sizes;
};

/// Each size as a polynomial in a few symbols. The polynomials are guesses, but a graph that they
/// match is the symbolic graph at those values, so a wrong guess costs only a compilation.
class Generalisation {
 public:
  /// Empty if too many sizes vary by themselves.
  static std::optional<Generalisation> fit(const std::vector<Sizes>& samples);

  const std::vector<std::string>& symbols() const { return symbols_; }
  /// The same for all equal generalisations.
  std::string text() const;

  /// The values of the symbols, if there are any that give `sizes`.
  std::optional<Sizes> match(const Sizes& sizes) const;

  /// A copy of `graph`, with no data, in which the sizes are symbolic. `nodes` keeps it alive.
  Graph apply(const Graph& graph, std::vector<NodeRef>& nodes) const;

 private:
  /// The sizes that are equal in every sample: `scale * left * right + offset`, of earlier columns,
  /// or with neither, `scale` times a symbol.
  struct Column {
    size_t first_position;
    int left = -1, right = -1;
    int64_t scale = 1, offset = 0;
    SymInt value{};
  };

  bool explain(Column& column, const std::vector<Sizes>& samples) const;

  std::vector<std::string> symbols_;
  std::vector<Column> columns_;
  /// For each size, its column, or -1 if it is as in `usual_`.
  std::vector<int> column_of_;
  Sizes usual_;
};

}  // namespace weft::graph
