#pragma once

#include "weft/codegen/nvptx/grid.h"

/// Rows that are each reduced or scanned by a team of threads.
namespace weft::codegen::nvptx {

/// The sizes that decide how threads share rows.
struct RowShape {
  RowShape(const SymInt& row_count, const SymInt& row_length, bool lie_along_memory);

  /// Enough threads for each row that none takes more than `most_copies` elements, in runs of
  /// `width`, and more if the GPU would otherwise be idle.
  Team choose_team(int64_t width, int64_t most_copies) const;

  /// Into how many pieces to cut each row, if its team is too small a part of the GPU.
  int64_t pieces(Team team) const;

  int64_t rows, length;
  /// Whether a row's elements are neighbours. Otherwise the rows are.
  bool is_along;
};

/// Deals out `rows` to the teams of a grid, `width` neighbours to each. Teams past the last row
/// repeat it, because all threads must meet at shuffles and barriers.
class Teams {
 public:
  Teams(Grid& grid, const Flattened& rows, Team team, int64_t width);

  /// The thread's place in its team.
  const Index& member() const { return member_; }
  /// The counters that tell rows apart, and the formula's own in terms of them.
  Shape counters() const { return without_constants({group_, lane_}); }
  const Substitution& position() const { return position_; }
  /// Negative where a row is repeated.
  const Index& guard() const { return own_.guard; }

  Statements for_each_row(Statements body) const;
  std::string summary() const;

 private:
  Grid& grid_;
  Team team_;
  Index member_, task_, group_, lane_;
  Slot own_;
  Substitution position_;
};

}  // namespace weft::codegen::nvptx
