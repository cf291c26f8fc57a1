// The schedule of a product:
//
//   for each of the worker's groups (a batch element and a few panels of columns):
//     for each block of the depth:
//       pack the right operand's panels, which then stay in L2
//       for each of the worker's strips of rows:
//         for each register tile of the strip: sum into scratch memory
//         after the last block: the rest of the nest, as a general block over the strip
//
// Where the rest is light and the tiles fit exactly, each tile runs it on its own registers
// instead.

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/cpu/product_fetch.h"
#include "weft/runtime/check.h"

namespace weft::codegen::cpu {
namespace {

using passes::Substitution;

/// Each tile has a copy of the code for what it finishes in registers, and a last panel that is
/// narrower takes tiles of its own. Only a large result of short sums repays much of that.
constexpr int64_t kLargeResult = 1 << 17;
constexpr int64_t kShallow = 128;
constexpr int kLightEpilogue = 10;
constexpr int kHeavyEpilogue = 48;
/// With more panels than this, the unused lanes of the last hardly show.
constexpr int64_t kFewPanels = 8;
/// The inner loops of a sum are unrolled whole, up to this many steps together.
constexpr int64_t kMostUnrolledSteps = 9;

class ProductScheduler : ProductPlan {
 public:
  ProductScheduler(const Context& context, const Nest& nest, Product matched)
      : ProductPlan(context, nest, std::move(matched)),
        context_(context),
        variables_(formula.variables),
        nest_(nest) {}

  Statements run() {
    const SymInt tasks = groups * strips_in_group;
    const auto terms = static_cast<int64_t>(variables_.count(passes::bound_by(product.sum)));
    const int64_t rows_paid = std::max(strip_height, kRowsThatHideLoads);
    Phase& phase = context_.phase;
    phase.useful_workers =
        useful_workers(tasks * rows_paid * group_width * (terms + 8) / lanes, tasks);
    phase.summary =
        concat("product of ", rows, "x", terms, " by ", columns, " columns in ", tile_height, "x",
               tile_vectors * lanes, " register tiles", is_packed() ? ", on packed weights" : "");
    const auto [first, last] =
        phase.useful_workers == 1 ? std::pair<Index, Index>(0, tasks) : share_of(tasks);

    const bool is_blocked = !depth.block.is_constant();
    sums_ = formula.add_buffer(KernelBuffer::Space::kScratch, dtype,
                               (is_blocked ? strips : 1) * strip_height * sums_pitch());
    Statements for_block = pack_right();
    Statements for_strip = stage_left();
    Epilogue rest = epilogue();
    Statements for_group;
    if (!product.needs_whole_rows)
      for_group = cache_columns(context_, rest.block.stores, rest.block.ranges.back(), {group});
    append(for_strip, multiply_and_finish(std::move(rest)));

    const Index before = group * strips_in_group;
    append(for_block, loop(strip, first_strip + sym::max(first - before, 0),
                           sym::min(first_strip + sym::min(last - before, strips_in_group), strips),
                           std::move(for_strip)));
    append(for_group,
           loop(depth.block, 0, is_blocked ? extent_of(depth.block) : 1, std::move(for_block)));
    return loop(group, first / strips_in_group, sym::ceil_divide(last, strips_in_group),
                std::move(for_group));
  }

 private:
  /// The rest of the nest, for one strip.
  struct Epilogue {
    Block block;
    Index row, column;
    const Expr* sum;  ///< In scratch memory.
  };

  std::vector<Range> with_depth(const Range& range) const {
    std::vector<Range> ranges;
    for (const Range& each : depth.ranges)
      ranges.push_back({each.variable, passes::substitute(each.count, position)});
    ranges.push_back(range);
    return ranges;
  }

  Statements over_panels(Statements body, int64_t at_once = 1) const {
    return loop(panel, 0, sym::ceil_divide(valid_columns, panel_width), std::move(body),
                {.unroll = at_once});
  }

  Statements pack_right() {
    const Index column = first_column + panel * panel_width + lane;
    const Flattened steps = depth.counters();
    const Index offset = (panel * steps.extent() + steps.position()) * panel_width + lane;

    Stores packed;
    Stores padding;
    for (const Expr* right : operands.right) {
      if (is_read_in_place(right)) {
        tile_operands_[right] = at(right, product.columns, column);
        continue;
      }
      const int buffer = formula.add_buffer(KernelBuffer::Space::kScratch, right->dtype,
                                            group_width * steps.extent());
      packed.push_back({buffer, offset, at(right, product.columns, column)});
      padding.push_back({buffer, offset, formula.constant(right->dtype, 0)});
      tile_operands_[right] = formula.load(buffer, offset, {group, depth.block});
    }
    if (packed.empty()) return {};

    const Shape enclosing{group, depth.block, panel};
    const Index valid = columns % panel_width == 0
                            ? panel_width
                            : sym::min(panel_width, valid_columns - panel * panel_width);
    Statements body;
    if (valid != panel_width) {
      // Stale numbers in the unused lanes could be subnormal, and slow.
      body = {If{{panel_width - 1 - valid},
                 schedule_block(context_, {with_depth({lane, panel_width}), padding, enclosing})}};
    }
    append(body, schedule_block(context_,
                                with_joined_depth({with_depth({lane, valid}), packed, enclosing})));
    return over_panels(std::move(body));
  }

  /// A filter's taps are too short to be transposed in registers. Where the depth is one run of
  /// memory, one counter takes the place of all its own.
  Block with_joined_depth(const Block& block) {
    const Flattened steps = depth.counters();
    const auto is_whole = [](const Range& range) {
      return range.variable.is_constant() || range.count == extent_of(range.variable);
    };
    const Range& outermost = block.ranges.front();
    if (steps.counters.size() < 2 || outermost.variable.is_constant() ||
        !llvm::all_of(llvm::drop_end(llvm::drop_begin(block.ranges)), is_whole))
      return block;

    const Index all = variables_.add(steps.extent());
    Substitution substitution;
    steps.bind(all, substitution);
    const SymInt inner = Flattened{llvm::drop_begin(steps.counters)}.extent();
    Block joined{
        {{all, outermost.count * inner}, block.ranges.back()}, block.stores, block.enclosing};
    formula.substitute(joined.stores, substitution);
    const bool is_one_run = llvm::all_of(joined.stores, [&](const Store& store) {
      return is_plain_load(store.value) && variables_.stride(store.value->index, all) == 1;
    });
    return is_one_run ? joined : block;
  }

  /// A left operand that is transposed, or more than a load, is computed into scratch memory, a
  /// strip at a time.
  Statements stage_left() {
    // Rows past the edge repeat the last one.
    const Index local = tile * tile_height + tile_row;
    const Index row = has_whole_tiles() ? local : sym::min(local, valid_rows - 1);
    const Flattened steps = depth.counters();
    const Index staged_row = variables_.add(strip_height);
    const Shape enclosing{group, depth.block, strip};

    Stores staged;
    for (const Expr* left : operands.left) {
      if (is_transposed(left)) {
        append(before_tile_, fetch_next_strip(*this, largest_load(formula, left)));
      } else if (is_plain_load(left)) {
        tile_operands_[left] = at(left, product.rows, first_row + row);
        continue;
      }
      const int buffer = formula.add_buffer(KernelBuffer::Space::kScratch, left->dtype,
                                            strip_height * steps.extent());
      staged.push_back({buffer, staged_row * steps.extent() + steps.position(),
                        at(left, product.rows, first_row + staged_row)});
      tile_operands_[left] =
          formula.load(buffer, row * steps.extent() + steps.position(), enclosing);
    }
    if (staged.empty()) return {};
    return schedule_block(context_, {with_depth({staged_row, valid_rows}), staged, enclosing});
  }

  /// An odd number of cache lines, so that the rows of a strip fall into different cache sets.
  SymInt sums_pitch() const { return group_width + (group_width % 256 == 0 ? lanes : 0); }

  Index sum_offset(const Index& row, const Index& column) const {
    return ((depth.block.is_constant() ? 0 : strip * strip_height) + row) * sums_pitch() + column;
  }

  Epilogue epilogue() {
    const Index row = variables_.add(strip_height);
    Block block{{{row, valid_rows}}, nest_.stores, {group, strip}};
    Substitution substitution;
    for (const Index& counter : product.batch.counters)
      substitution[id_of(counter)] = position[id_of(counter)];
    product.rows.bind(first_row + row, substitution);

    Index column = product.columns.position();
    if (product.needs_whole_rows) {
      for (const Index& counter : product.columns.counters) {
        if (llvm::is_contained(nest_.variables, counter))
          block.ranges.push_back(passes::whole(counter));
      }
    } else {
      column = variables_.add(group_width);
      block.ranges.push_back({column, valid_columns});
      product.columns.bind(first_column + column, substitution);
    }
    formula.substitute(block.stores, substitution);
    const Expr* stored = formula.load(sums_, sum_offset(row, column), block.enclosing);
    formula.replace(block.stores, {{formula.substitute(product.sum, substitution), stored}});
    return {std::move(block), row, column, stored};
  }

  /// The sum's term on the operands as the register tile reads them.
  const Expr* tile_term(const Expr* expr) {
    if (const Expr* operand = tile_operands_.lookup(expr)) return operand;
    const VariableSet varying = passes::bound_by(product.sum) |
                                variables_.used_by(product.rows.counters) |
                                variables_.used_by(product.columns.counters);
    if ((expr->free & varying).none()) return formula.substitute(expr, position);
    const auto parts = llvm::map_to_vector<3>(
        expr->operands, [&](const Expr* operand) { return tile_term(operand); });
    return formula.apply(static_cast<ScalarOp>(expr->code), expr->dtype, parts);
  }

  const Expr* tile_sum() {
    Expr sum = *product.sum;
    sum.operands = {tile_term(sum.operands[0])};
    sum.ranges.clear();
    for (const Range& range : with_depth({})) {
      if (!range.variable.is_constant()) sum.ranges.push_back(range);
    }
    if (sum.ranges.empty()) return sum.operands[0];
    const Expr* value = formula.make(sum);
    ReductionLoops& loops =
        context_.phase.reductions[value] = {.ranges = {sum.ranges.begin(), sum.ranges.end()},
                                            .cascades = false,
                                            .prefetches = fetch_next_panel(*this)};
    int64_t copies = 1;
    for (const Range& range : llvm::reverse(llvm::drop_begin(sum.ranges))) {
      if (!range.count.is_constant() || range.count != extent_of(range.variable)) break;
      copies *= range.count.constant();
      if (copies > kMostUnrolledSteps) break;
      if (&range == &sum.ranges.back()) {
        loops.innermost.unroll = copies;
      } else {
        loops.unrolled.set(id_of(range.variable));
      }
    }
    return value;
  }

  bool is_large() const {
    return sym::estimate(product.batch.extent() * rows * columns) >= kLargeResult;
  }

  bool finishes_in_registers(const Epilogue& rest) const {
    if (product.needs_whole_rows || !depth.block.is_constant() || strip_height != tile_height ||
        !has_whole_tiles() || (last_width() != 0 && (!last_width().is_constant() || !is_large())))
      return false;
    int cost = 0;
    for (const Expr* expr : formula.expressions(rest.block.stores)) {
      const std::optional<Index> stride = variables_.stride(expr->index, rest.column);
      if ((stride != 0 && stride != 1) || !expr->guards.empty() ||
          expr->kind == Expr::Kind::kRequire)
        return false;
      if (expr->free.any()) cost += own_cost(expr);
    }
    const bool is_shallow = sym::estimate(depth.counters().extent()) <= kShallow;
    return cost <= (is_large() && is_shallow ? kHeavyEpilogue : kLightEpilogue) &&
           llvm::all_of(rest.block.stores, [&](const Store& store) {
             return variables_.stride(store.offset, rest.column) == 1;
           });
  }

  Statements multiply_and_finish(Epilogue rest) {
    const Index row = tile * tile_height + tile_row;
    const Index column = panel * panel_width + lane;
    const bool is_direct = finishes_in_registers(rest);
    Stores& stores = rest.block.stores;
    if (!product.needs_whole_rows) {
      const int64_t steps = sym::estimate(depth.counters().extent());
      append(before_tile_, fetch_for_epilogue(*this, stores, rest.row, rest.column,
                                              is_direct ? kStepsOfLatency / (steps + 1) : 0));
    }
    if (is_direct) {
      Substitution in_tile{{id_of(rest.column), column}};
      if (!rest.row.is_constant()) in_tile[id_of(rest.row)] = row;
      formula.substitute(stores, in_tile);
      formula.replace(stores, {{formula.substitute(rest.sum, in_tile), tile_sum()}});
      return register_tiles(stores, last_width());
    }
    const Index offset = sum_offset(row, column);
    const Expr* earlier = formula.load(sums_, offset, {group, depth.block});
    Statements body =
        register_tiles({{sums_, offset, accumulated(formula, depth.block, tile_sum(), earlier)}},
                       padded_last_width());
    append(body, in_last_block(schedule_block(context_, std::move(rest.block))));
    return body;
  }

  /// Zero if the last panel is whole.
  SymInt last_width() const { return columns % panel_width; }

  /// The same for tiles that store into padded scratch memory, and so need not be exact.
  SymInt padded_last_width() const {
    if (!is_packed() && is_read_in_place(operands.right[0])) return last_width();
    const bool shows = columns.is_constant() && columns.constant() < kFewPanels * panel_width &&
                       columns.constant() > panel_width && is_large();
    return shows ? sym::round_up(last_width(), lanes) % panel_width : 0;
  }

  Statements register_tiles(const Stores& stores, const SymInt& narrow) const {
    Statements body = tiles_of(stores, tile_height, narrow);
    if (has_lower_tiles)
      return {If{
          {valid_rows - tile_height}, std::move(body), tiles_of(stores, tile_height - 1, narrow)}};
    // Where only the running program knows the rows, a short strip must not cost a whole tile.
    for (int64_t height = tile_height - 1; !rows.is_constant() && height >= 1; --height) {
      if (height <= 2 || height == (tile_height + 2) / 2)
        body = {If{{height - valid_rows}, tiles_of(stores, height, narrow), std::move(body)}};
    }
    return body;
  }

  /// Unless `narrow` is zero, the last panel has only that many columns.
  Statements tiles_of(const Stores& stores, int64_t height, const SymInt& narrow) const {
    const int64_t wanted = std::max(tile_vectors, kSumsThatHideLatency / height);
    const auto of_width = [&](const SymInt& width) {
      const Tiling across{lanes, cpu::tile_vectors(machine, panel_width, dtype, wanted)};
      return loop(tile_row, 0, height, loop(lane, 0, width, {stores}, across), {.unroll = height});
    };
    Statements body = before_tile_;
    if (narrow == 0) {
      append(body, of_width(panel_width));
    } else if (columns == narrow) {
      append(body, of_width(narrow));
    } else {
      const Index spare = columns - first_column - (panel + 1) * panel_width;
      body.emplace_back(If{{spare}, of_width(panel_width), of_width(narrow)});
    }
    const int64_t at_once =
        panel.is_constant() || narrow != 0
            ? 1
            : std::clamp<int64_t>(wanted * lanes / panel_width, 1, estimate_extent(panel));
    return over_panels(loop(tile, 0, sym::ceil_divide(valid_rows, tile_height), std::move(body)),
                       at_once);
  }

  const Context& context_;
  passes::Variables& variables_;
  const Nest& nest_;
  Formula::Replacements tile_operands_;
  Statements before_tile_;
  int sums_ = -1;
};

}  // namespace

std::optional<Statements> schedule_product(const Context& context, const Nest& nest) {
  std::optional<Product> product = match_product(context.formula, context.machine, nest);
  if (!product) return std::nullopt;
  return ProductScheduler(context, nest, *std::move(product)).run();
}

}  // namespace weft::codegen::cpu
