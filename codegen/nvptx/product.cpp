// The schedule of a product, or of a convolution seen as one:
//
//   for each of the block's tiles of the result:
//     for each tile of the depth:
//       start moving later tiles of the operands into shared memory
//       sum this tile
//     the rest of the nest, on the sums in registers
//
// With few results, the depth is cut: into slices within a block, and into pieces among blocks.
// With pieces, or if the rest of the nest reduces, the sums go to the workspace, and the rest
// follows in phases of its own.

#include <numeric>

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/nvptx/blocking.h"
#include "weft/codegen/nvptx/schedules.h"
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
constexpr double kShallowestReordered = 128;
constexpr int64_t kAssumedBatch = 2048;
/// Blocks that run together take this many tiles of rows, so that they share operands in the cache.
constexpr int64_t kRowTilesTogether = 16;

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

  // In a deep product, reading an operand in its own order matters more than storing in order.
  const Flattened stored_columns = product.columns;
  for (auto [side, operand] : {std::pair(&product.rows, left[0]), {&product.columns, right[0]}}) {
    const Expr* load = largest_load(formula, operand);
    if (load == nullptr || depth < kShallowestReordered) continue;
    const Shape order = order_by_stride(formula, side->counters, load->index);
    if (distance(formula, load->index, order.back()) == 1 &&
        estimate_extent(order.back()) >= kShortestSide)
      side->counters = order;
  }

  product.is_last =
      product.columns.counters.back() == stored_columns.counters.back() &&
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
        grid_(formula),
        blocking_(choose_blocking(formula, read_operands())),
        tile_(blocking_.tile) {}

  Phase run() {
    const SymInt row_tiles = sym::ceil_divide(product_.rows.extent(), tile_.rows);
    const SymInt depth_tiles = sym::ceil_divide(product_.depth.extent(), tile_.depth);
    const SymInt piece_tiles = sym::ceil_divide(depth_tiles, blocking_.pieces);
    piece_ = variables_.add(blocking_.pieces > 1 && depth_tiles.is_constant()
                                ? sym::ceil_divide(depth_tiles, piece_tiles)
                                : blocking_.pieces);
    const Index near_row = variables_.add(std::gcd(common_factor(row_tiles), kRowTilesTogether));
    const Index far_row = variables_.add(row_tiles / span(near_row));
    row_tile_ = far_row * span(near_row) + near_row;
    column_tile_ = variables_.add(sym::ceil_divide(product_.columns.extent(), tile_.columns));

    const Pipeline pipeline(grid_, depth_tiles, piece_tiles, blocking_.stages);
    Transfer transfer;
    const auto stage = [&](const Operand& operand, int64_t side, const Index& side_tile) {
      const SharedTile& tile =
          tiles_.emplace_back(grid_, tile_.form_for(operand, side), blocking_.stages);
      transfer.add(grid_, operand, tile, side_tile, pipeline.next_tile(), pipeline.next_stage());
    };
    for (const Operand& operand : left_) stage(operand, tile_.rows, row_tile_);
    for (const Operand& operand : right_) stage(operand, tile_.columns, column_tile_);

    const Sums sums(grid_, tile_, product_.sum->dtype,
                    llvm::none_of(left_, std::mem_fn(&Operand::is_along_depth)),
                    llvm::none_of(right_, std::mem_fn(&Operand::is_along_depth)));
    const Index first = piece_ * piece_tiles;
    const Statements step =
        tile_.unit == Unit::kThread
            ? add_terms(sums, first + pipeline.step(), pipeline.stage())
            : sums.add_product({tiles_[0], pipeline.stage()}, {tiles_[1], pipeline.stage()});
    Statements body =
        in_order({sums.clear(),
                  pipeline.run(first, sym::min(piece_tiles, depth_tiles - first), transfer, step)});
    append(body, epilogue(sums.merge_slices(body)));

    Flattened tasks = product_.batch;
    llvm::append_range(tasks.counters,
                       without_constants({piece_, far_row, column_tile_, near_row}));
    return grid_.finish(grid_.for_each_block(tasks, std::move(body)), summary());
  }

 private:
  /// Fills `left_` and `right_` with what shared memory is to hold.
  ProductSize read_operands() {
    auto [left, right, combining_cost] = product_.operands;
    bool uses_tensor_cores = false;
    for (const DType half : {kFloat16, kBFloat16}) {
      if (!product_.only_multiplies() || product_.sum->dtype != kFloat32) break;
      const Expr* narrow_left = narrowed(formula_, left[0], half);
      const Expr* narrow_right = narrowed(formula_, right[0], half);
      if (narrow_left == nullptr || narrow_right == nullptr) continue;
      std::tie(left[0], right[0], uses_tensor_cores) = std::tuple(narrow_left, narrow_right, true);
      break;
    }
    for (const Expr* value : left)
      left_.emplace_back(formula_, value, product_.rows, product_.depth);
    for (const Expr* value : right)
      right_.emplace_back(formula_, value, product_.columns, product_.depth);

    return {.batch = sym::estimate(product_.batch.extent()),
            .rows = sym::estimate(product_.rows.extent()),
            .columns = sym::estimate(product_.columns.extent()),
            .depth = assumed_depth(),
            .is_depth_known = product_.depth.extent().is_constant(),
            .dtype = product_.sum->dtype,
            .uses_tensor_cores = uses_tensor_cores,
            .most_sums = std::max<int64_t>(4 * most_copies(formula_, nest_.stores), 16),
            .left = left_,
            .right = right_};
  }

  /// If only the depth is unknown, it is likely to be a batch, and long.
  int64_t assumed_depth() const {
    const SymInt depth = product_.depth.extent();
    const SymInt results =
        product_.batch.extent() * product_.rows.extent() * product_.columns.extent();
    const bool is_batch = results.is_constant() && !depth.is_constant();
    return std::max(sym::estimate(depth), is_batch ? kAssumedBatch : 0);
  }

  Statements add_terms(const Sums& sums, const Index& depth_tile, const Index& stage) {
    return sums.add_terms([&](const Index& row, const Index& column, const Index& depth) {
      Formula::Replacements reads;
      auto tile = tiles_.begin();
      const auto read = [&](const std::vector<Operand>& operands, const Index& side) {
        for (const Operand& operand : operands) {
          reads[operand.value] = grid_.read(tile->buffer(), tile->offset(stage, side, depth));
          ++tile;
        }
      };
      read(left_, row);
      read(right_, column);
      Stores value{{0, 0, product_.sum->operands[0]}};
      formula_.replace(value, reads);
      const Slot slot(depth_tile * tile_.depth + depth, 0, product_.depth.extent());
      const bool is_padded =
          !product_.only_multiplies() && product_.depth.extent() % tile_.depth != 0;
      return Term{value[0].value, is_padded ? Shape{slot.guard} : Shape()};
    });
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
    formula_.replace(stores, {{product_.sum, sums.value()}});
    formula_.substitute(stores, position);
    return sums.store(row, column, stores);
  }

  std::string summary() const {
    return concat("product of ", product_.rows.extent(), "x", product_.depth.extent(), " by ",
                  product_.columns.extent(), " columns in ", tile_.rows, "x", tile_.columns, "x",
                  tile_.depth, " tiles", tile_.unit == Unit::kThread ? "" : " on tensor cores",
                  tile_.slices() == 1 ? "" : concat(", each in ", tile_.slices(), " slices"),
                  piece_.is_constant() ? "" : concat(", its depth in ", span(piece_), " pieces"));
  }

  Formula& formula_;
  passes::Variables& variables_;
  Nest& nest_;
  Product product_;
  Grid grid_;
  std::vector<Operand> left_, right_;
  Blocking blocking_;
  const Tile& tile_;

  Index piece_, row_tile_, column_tile_;
  /// One for each operand, the left ones first.
  std::vector<SharedTile> tiles_;
};

}  // namespace

std::optional<Phase> schedule_product(Formula& formula, Nest& nest) {
  std::optional<Product> product = match(formula, nest);
  if (!product) return std::nullopt;
  return ProductScheduler(formula, nest, *std::move(product)).run();
}

}  // namespace weft::codegen::nvptx
