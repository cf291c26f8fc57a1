#pragma once

#include "weft/codegen/nvptx/grid.h"

/// How a block brings tiles of a product's operands into shared memory.
namespace weft::codegen::nvptx {

/// A function of counters along its side, which is the product's rows or columns, and its depth.
struct Operand {
  /// Neighbouring threads read along the depth if `only_along_depth`, or if memory lies that way.
  Operand(Formula& formula, const Expr* value, Flattened side, Flattened depth,
          bool only_along_depth = false);

  /// How many neighbours a thread moves at once, in a tile of this many elements.
  int64_t run_length(int64_t elements) const { return std::min(width, elements / kBlockThreads); }
  /// Whether such a tile needs no registers on its way.
  bool is_copied(int64_t elements) const;

  const Expr* value;
  Flattened side, depth;
  bool is_along_depth = true;
  /// Whether neighbouring threads read neighbouring memory.
  bool is_contiguous = true;
  /// The length of the aligned runs that it lies in.
  int64_t width = 1;
};

/// `value` as the `dtype` that it was widened from; null if it was not.
const Expr* narrowed(Formula& formula, const Expr* value, DType dtype);

/// `stages` tiles of one operand, in lines that are padded to spread over the banks.
class SharedTile {
 public:
  struct Form {
    DType dtype;
    int64_t side, depth;
    bool is_depth_innermost = true;

    int64_t lines() const { return is_depth_innermost ? side : depth; }
    int64_t length() const { return is_depth_innermost ? depth : side; }
    int64_t pitch() const { return length() + (kWidestAccess / size_of(dtype)); }
    int64_t bytes() const { return lines() * pitch() * size_of(dtype); }
  };

  SharedTile(Grid& grid, Form form, int64_t stages);

  const Form& form() const { return form_; }
  int buffer() const { return buffer_; }
  Index offset(const Index& stage, const Index& along_side, const Index& along_depth) const;

 private:
  Form form_;
  int buffer_;
};

/// What moves tiles: copies that run by themselves, and loads whose values are stored later.
struct Transfer {
  Statements copies{}, loads{}, stores{};

  /// Past its end, the side repeats and the depth is zero.
  void add(Grid& grid, const Operand& operand, const SharedTile& tile, const Index& side_tile,
           const Index& depth_tile, const Index& stage);

  /// Moves the tiles, and waits for the whole block.
  Statements at_once() const;
};

/// A loop over tiles that moves later ones while it works on one.
class Pipeline {
 public:
  /// It takes at most `steps` of all the `tiles`.
  Pipeline(Grid& grid, const SymInt& tiles, const SymInt& steps, int64_t stages);

  /// How many steps ahead a tile's copy starts.
  static int64_t lookahead(const SymInt& steps, int64_t stages);

  /// For `transfer`: the tile to move, and where to.
  const Index& next_tile() const { return next_tile_; }
  const Index& next_stage() const { return next_stage_; }
  /// For the body: which of its steps it is in, and where that tile lies.
  const Index& step() const { return step_; }
  Index stage() const { return step_ % span(next_stage_); }

  /// Runs `body` on `count` tiles from `first`. Each step ends in a barrier.
  Statements run(const Index& first, const Index& count, const Transfer& transfer,
                 const Statements& body) const;

 private:
  Index next_tile_, next_stage_, step_;
  int64_t ahead_;
  Index early_step_;
};

}  // namespace weft::codegen::nvptx
