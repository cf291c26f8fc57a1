// The schedule of a product, or of a convolution seen as one:
//
//   for each of the block's tiles of the result:
//     for each tile of the depth:
//       start reading the operands' next tiles into registers
//       sum this tile, from shared memory
//       put the next tiles into the other half of shared memory
//     the rest of the nest, on the sums in registers
//
// With few results, the depth is cut into pieces. Then, or if the rest of the nest reduces, the
// sums go to the workspace, and the rest follows in phases of its own.

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/nvptx/schedules.h"
#include "weft/codegen/nvptx/tiles.h"
#include "weft/codegen/product_parts.h"
#include "weft/runtime/check.h"

namespace weft::codegen::nvptx {
namespace {

/// With a shorter side or depth, the cache serves plain reductions as well.
constexpr int64_t kShortestSide = 8;
constexpr int64_t kMostOperands = 4;
constexpr int kMostCombiningCost = 4;
/// A sum this short is computed again sooner than it is stored and read.
constexpr double kLongestUnstored = 32;
constexpr double kMostStoredSums = 1 << 27;
/// How many bytes of the next tiles a block holds in registers.
constexpr int64_t kMostBytesAhead = int64_t{16} << 10;
constexpr int64_t kShallowestPiece = 64;
constexpr double kFewResults = kMultiprocessors * 128 * 128;
constexpr int64_t kAssumedBatch = 2048;

// Times, in fused multiply-adds of one multiprocessor: 128 to a cycle.
constexpr double kTileLatency = 60'000;
constexpr double kLaunchTime = 450'000;
constexpr double kTimePerStoredSum = 0.5;
constexpr double kTimePerOperand = 24;
constexpr double kTensorCoreSpeedup = 10;
/// How many blocks of a multiprocessor wait for memory at once.
constexpr int64_t kResidentBlocks = 3;

struct Product {
  const Expr* sum;
  Flattened batch, rows, columns, depth{};
  ProductOperands operands{};
  /// Whether the rest of the nest is elementwise on the sum.
  bool is_last = false;

  /// Whether zeros in the operands add nothing.
  bool only_multiplies() const {
    const Expr* term = sum->operands[0];
    return term->is(ScalarOp::kMul) && operands.left.size() == 1 && operands.right.size() == 1 &&
           std::ranges::is_permutation(term->operands,
                                       std::array{operands.left[0], operands.right[0]});
  }
};

std::optional<Product> match(const Formula& formula, const Nest& nest) {
  const passes::Variables& variables = formula.variables;
  const std::vector<const Expr*> expressions = formula.expressions(nest.stores);
  const Expr* sum = heaviest_sum(formula, expressions);
  const auto reduces = [](const Expr* expr) { return expr->kind == Expr::Kind::kReduce; };
  if (sum == nullptr || sum->dtype == kBool ||
      llvm::any_of(formula.expressions(sum->operands[0]), reduces))
    return std::nullopt;

  auto [rows, columns] = find_sides(formula, sum);
  const double depth = variables.count(passes::bound_by(sum));
  if (std::min({variables.count(rows), variables.count(columns), depth}) < kShortestSide)
    return std::nullopt;
  const auto flatten = [&](const VariableSet& set) {
    return Flattened{order_by_stride(formula, variables.list(set), nest.stores[0].offset)};
  };
  // Neighbouring threads store neighbouring columns.
  if (rows[id_of(flatten(rows | columns).counters.back())]) std::swap(rows, columns);

  Product product{sum, flatten(sum->free & ~rows & ~columns), flatten(rows), flatten(columns)};
  for (const Range& range : order_ranges(formula, sum))
    product.depth.counters.push_back(range.variable);
  product.operands = find_operands(sum, rows, columns);
  const auto& [left, right, combining_cost] = product.operands;
  if (!combining_cost || *combining_cost > kMostCombiningCost || left.empty() || right.empty() ||
      std::ssize(left) + std::ssize(right) > kMostOperands)
    return std::nullopt;

  product.is_last =
      sum->free == variables.used_by(nest.variables) && llvm::count_if(expressions, reduces) == 1 &&
      llvm::all_of(nest.stores,
                   [&](const Store& store) { return counters_of(formula, store) == sum->free; });
  if (!product.is_last &&
      (depth <= kLongestUnstored || variables.count(sum->free) > kMostStoredSums))
    return std::nullopt;
  return product;
}

class ProductScheduler {
 public:
  ProductScheduler(Formula& formula, Nest& nest, Product product)
      : formula_(formula),
        variables_(formula.variables),
        nest_(nest),
        product_(std::move(product)),
        grid_(formula) {
    for (const Expr* left : product_.operands.left) operands_.push_back({left, left, true});
    for (const Expr* right : product_.operands.right) operands_.push_back({right, right, false});
    try_tensor_cores(kFloat16);
    try_tensor_cores(kBFloat16);
    choose_tile();
  }

  Phase run() {
    const SymInt row_tiles = sym::ceil_divide(product_.rows.extent(), tile_.rows);
    const SymInt column_tiles = sym::ceil_divide(product_.columns.extent(), tile_.columns);
    const SymInt depth_tiles = sym::ceil_divide(product_.depth.extent(), tile_.depth);
    const SymInt piece_tiles = sym::ceil_divide(depth_tiles, pieces_);
    piece_ = variables_.add(pieces_ > 1 && depth_tiles.is_constant()
                                ? sym::ceil_divide(depth_tiles, piece_tiles)
                                : pieces_);
    row_tile_ = variables_.add(row_tiles);
    column_tile_ = variables_.add(column_tiles);
    fetched_ = variables_.add(depth_tiles);
    stage_ = variables_.add(depth_tiles == 1 ? 1 : 2);
    for (Operand& operand : operands_) stage(operand);

    const Index first = piece_ * piece_tiles;
    const Index step = variables_.add(piece_tiles);
    const Sums sums = uses_tensor_cores_
                          ? sum_on_tensor_cores(grid_, tile_, tiles_[0], tiles_[1], step % 2)
                          : sum_terms(first + step, step % 2);
    Statements each_step = sums.accumulate;
    if (!stage_.is_constant()) {
      // The last step fetches its own tile again, which is cheaper than a branch.
      each_step = {Let{fetched_, sym::min(first + step + 1, depth_tiles - 1),
                       in_order({fetch_, each_step, {Let{stage_, (step + 1) % 2, put_}}})}};
    }
    each_step.emplace_back(Barrier{});
    const If start{{depth_tiles - 1 - first}, {Let{fetched_, first, {Let{stage_, 0, put_}}}}};
    Statements body =
        in_order({{start, Barrier{}},
                  sums.clear(formula_),
                  loop(step, 0, sym::min(piece_tiles, depth_tiles - first), std::move(each_step)),
                  epilogue(sums)});

    Flattened tasks = product_.batch;
    llvm::append_range(tasks.counters, without_constants({piece_, row_tile_, column_tile_}));
    return grid_.finish(grid_.for_each_block(tasks, std::move(body)), summary());
  }

 private:
  struct Operand {
    const Expr* original;
    /// What shared memory holds.
    const Expr* staged;
    bool is_left;
  };

  void try_tensor_cores(DType dtype) {
    if (!product_.only_multiplies() || product_.sum->dtype != kFloat32) return;
    const Expr* left = narrowed(formula_, operands_[0].original, dtype);
    const Expr* right = narrowed(formula_, operands_[1].original, dtype);
    if (left == nullptr || right == nullptr) return;
    uses_tensor_cores_ = true;
    operands_[0].staged = left;
    operands_[1].staged = right;
  }

  bool fits(const TileShape& tile) const {
    int64_t bytes = 0;
    int64_t costliest = 0;
    for (const Operand& operand : operands_) {
      const int64_t elements = (operand.is_left ? tile.rows : tile.columns) * tile.depth;
      if (elements < kBlockThreads) return false;
      bytes += elements * size_of(operand.staged->dtype);
      costliest = std::max(
          costliest, elements / kBlockThreads / most_copies(formula_, {{0, 0, operand.staged}}));
    }
    const int64_t sums = tile.rows * tile.columns / kBlockThreads;
    const bool allows_many_sums = size_of(product_.sum->dtype) <= 4 && costliest <= 1 &&
                                  most_copies(formula_, nest_.stores) >= sums / 4;
    return bytes <= kMostBytesAhead && (sums <= 16 || allows_many_sums);
  }

  /// If only the depth is unknown, it is likely to be a batch, and long.
  int64_t assumed_depth() const {
    const SymInt depth = product_.depth.extent();
    const SymInt results =
        product_.batch.extent() * product_.rows.extent() * product_.columns.extent();
    const bool is_batch = results.is_constant() && !depth.is_constant();
    return std::max(sym::estimate(depth), is_batch ? kAssumedBatch : 0);
  }

  double time(const TileShape& tile, int64_t pieces) const {
    const int64_t blocks = sym::estimate(product_.batch.extent()) * pieces *
                           ceil_divide(sym::estimate(product_.rows.extent()), tile.rows) *
                           ceil_divide(sym::estimate(product_.columns.extent()), tile.columns);
    const int64_t turns = ceil_divide(blocks, kMultiprocessors);
    const int64_t steps = ceil_divide(assumed_depth(), tile.depth * pieces);
    const double arithmetic = static_cast<double>(tile.rows * tile.columns) /
                              (uses_tensor_cores_ ? kTensorCoreSpeedup : 1);
    const double moves = static_cast<double>(tile.rows + tile.columns) * kTimePerOperand /
                         (uses_tensor_cores_ ? 2 : 1);
    const double step = ((arithmetic + moves) * static_cast<double>(tile.depth * turns)) +
                        (kTileLatency * static_cast<double>(ceil_divide(turns, kResidentBlocks)));
    const double stored = variables_.count(product_.sum->free) * static_cast<double>(pieces);
    return (step * static_cast<double>(steps)) +
           (pieces > 1 ? kLaunchTime + (stored * kTimePerStoredSum) : 0);
  }

  void choose_tile() {
    const TileShape smallest = uses_tensor_cores_
                                   ? kSmallestTensorTile
                                   : TileShape{kThreadsAlongSide, kThreadsAlongSide, 8};
    // Pieces need memory, which only few results are worth.
    const bool has_few_results = variables_.count(product_.sum->free) < kFewResults;
    const int64_t most_pieces = has_few_results ? assumed_depth() / kShallowestPiece : 1;
    tile_ = {smallest.rows, smallest.columns, 16};
    double least = std::numeric_limits<double>::infinity();
    const auto consider = [&](const TileShape& tile) {
      for (int64_t pieces = 1; pieces == 1 || pieces <= most_pieces;
           pieces += ceil_divide(pieces, 2)) {
        if (time(tile, pieces) < least)
          std::tie(least, tile_, pieces_) = std::tuple(time(tile, pieces), tile, pieces);
      }
    };
    for (int64_t rows = smallest.rows; rows <= 128; rows *= 2) {
      for (int64_t columns = smallest.columns; columns <= 128; columns *= 2) {
        for (int64_t deep = smallest.depth; deep <= 32; deep *= 2) {
          if (fits({rows, columns, deep})) consider({rows, columns, deep});
        }
      }
    }
  }

  /// Adds the statements that bring one operand's tile into shared memory.
  void stage(const Operand& operand) {
    const Flattened& side = operand.is_left ? product_.rows : product_.columns;
    const int64_t length = operand.is_left ? tile_.rows : tile_.columns;
    const Index& side_tile = operand.is_left ? row_tile_ : column_tile_;
    const Expr* load = largest_load(formula_, operand.staged);
    const auto gaps = [&](const Index& counter) {
      // A filter's few taps are neighbours, but too few to fill a sector.
      return distance(formula_, load->index, counter) * (estimate_extent(counter) < 8 ? 4 : 1);
    };
    const bool along_depth =
        load != nullptr && gaps(product_.depth.counters.back()) < gaps(side.counters.back());
    const DType dtype = operand.staged->dtype;
    const SharedTile& tile =
        tiles_.emplace_back(grid_, dtype, length, tile_.depth, span(stage_).constant(),
                            along_depth && uses_tensor_cores_);

    const int64_t each = length * tile_.depth / kBlockThreads;
    int64_t width = load == nullptr ? 1 : std::min(each, kWidestAccess / size_of(load->dtype));
    for (;; width /= 2) {
      width = std::min(width, along_depth ? tile_.depth : length);
      const Index step = variables_.add(each / width);
      const Index lane = variables_.add(width);
      const int64_t runs = (along_depth ? tile_.depth : length) / width;
      const Index run = (step * kBlockThreads + grid_.thread()) % runs;
      const Index line = (step * kBlockThreads + grid_.thread()) / runs;
      const Slot at_side = along_depth ? Slot(side_tile * length + line, 0, side.extent())
                                       : Slot(side_tile * runs + run, lane, side.extent());
      const Slot at_depth = along_depth
                                ? Slot(fetched_ * runs + run, lane, product_.depth.extent())
                                : Slot(fetched_ * tile_.depth + line, 0, product_.depth.extent());
      Substitution position;
      side.bind(at_side.clamped, position);
      product_.depth.bind(at_depth.clamped, position);
      if (width > 1 && !reads_runs(formula_.substitute(load, position), lane)) continue;

      const Expr* value = formula_.substitute(operand.staged, position);
      std::vector<const Expr*> loads = formula_.expressions(value);
      llvm::erase_if(loads, [](const Expr* expr) { return expr->kind != Expr::Kind::kLoad; });
      if (product_.only_multiplies() && !sym::provably_nonnegative(at_depth.guard)) {
        value = formula_.apply(
            ScalarOp::kWhere, dtype,
            {inside(formula_, {at_depth.guard}), value, formula_.constant(dtype, 0)});
      }
      const Index offset = along_depth ? tile.offset(stage_, line, run * width + lane)
                                       : tile.offset(stage_, run * width + lane, line);
      append(fetch_, unroll({step, lane}, {Evaluate{loads}}));
      append(put_, unroll({step, lane}, {Stores{{tile.buffer(), offset, value}}}));
      return;
    }
  }

  bool reads_runs(const Expr* load, const Index& lane) const {
    return variables_.stride(load->index, lane) == 1 &&
           common_factor(load->index - lane) % extent_of(lane).constant() == 0 &&
           !variables_.used_by(load->guards)[id_of(lane)];
  }

  Sums sum_terms(const Index& depth_tile, const Index& stage) {
    const auto term = [&](const Index& row, const Index& column, const Index& depth) {
      Formula::Replacements reads;
      for (const auto [operand, tile] : llvm::zip(operands_, tiles_)) {
        reads[operand.original] =
            grid_.read(tile.buffer(), tile.offset(stage, operand.is_left ? row : column, depth));
      }
      Stores value{{0, 0, product_.sum->operands[0]}};
      formula_.replace(value, reads);
      const Slot slot(depth_tile * tile_.depth + depth, 0, product_.depth.extent());
      const bool is_padded =
          !product_.only_multiplies() && product_.depth.extent() % tile_.depth != 0;
      return Term{value[0].value, is_padded ? Shape{slot.guard} : Shape()};
    };
    return sum_in_registers(grid_, tile_, product_.sum->dtype, term);
  }

  /// The stores to run on the sums. Those that must wait are left in the nest.
  Stores take_stores() {
    if (product_.is_last && piece_.is_constant()) return std::exchange(nest_.stores, {});
    Flattened all{without_constants({piece_})};
    for (const Flattened& part : {product_.batch, product_.rows, product_.columns})
      llvm::append_range(all.counters, part.counters);
    const int buffer =
        formula_.add_buffer(KernelBuffer::Space::kWorkspace, product_.sum->dtype, all.extent());
    const Expr* total = formula_.load(buffer, all.position());
    if (!piece_.is_constant()) {
      Expr over_pieces = *product_.sum;
      over_pieces.operands = {total};
      over_pieces.ranges = {passes::whole(piece_)};
      total = formula_.make(std::move(over_pieces));
    }
    formula_.replace(nest_.stores, {{product_.sum, total}});
    return {{buffer, all.position(), product_.sum}};
  }

  Statements epilogue(const Sums& sums) {
    const Index& lane = sums.columns.back();
    const Slot row(row_tile_ * tile_.rows + sums.row, 0, product_.rows.extent());
    const Slot column(column_tile_ * (tile_.columns / span(lane)) + sums.run, lane,
                      product_.columns.extent());
    Substitution position;
    product_.rows.bind(row.position, position);
    product_.columns.bind(column.position, position);
    Stores stores = take_stores();
    formula_.replace(stores, {{product_.sum, grid_.read(sums.buffer, sums.offset)}});
    formula_.substitute(stores, position);
    return sums.store(row, column, stores);
  }

  std::string summary() const {
    return concat("product of ", product_.rows.extent(), "x", product_.depth.extent(), " by ",
                  product_.columns.extent(), " columns in ", tile_.rows, "x", tile_.columns, "x",
                  tile_.depth, " tiles", uses_tensor_cores_ ? " on tensor cores" : "",
                  piece_.is_constant() ? "" : concat(", its depth in ", span(piece_), " pieces"));
  }

  Formula& formula_;
  passes::Variables& variables_;
  Nest& nest_;
  Product product_;
  Grid grid_;
  std::vector<Operand> operands_;
  bool uses_tensor_cores_ = false;
  TileShape tile_{};
  int64_t pieces_ = 1;

  Index piece_, row_tile_, column_tile_;
  /// The tile of the depth that `fetch_` reads, and where in shared memory `put_` leaves it.
  Index fetched_, stage_;
  Statements fetch_, put_;
  /// One for each operand.
  std::vector<SharedTile> tiles_;
};

}  // namespace

std::optional<Phase> schedule_product(Formula& formula, Nest& nest) {
  std::optional<Product> product = match(formula, nest);
  if (!product) return std::nullopt;
  return ProductScheduler(formula, nest, *std::move(product)).run();
}

}  // namespace weft::codegen::nvptx
