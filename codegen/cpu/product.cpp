// The schedule of a product:
//
//   for each of the worker's groups (a batch element and a few panels of columns):
//     for each block of the depth:
//       pack the right operand's panels, which then stay in L2
//       for each of the worker's strips of rows:
//         for each register tile of the strip: sum into scratch memory
//     the rest of the nest, as a general block over each strip
//
// With a single block of depth, each strip is finished while it is in L1. Register tiles only touch
// padded scratch memory, so one copy of their code serves the edges too.

#include <numeric>

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/cpu/product_match.h"
#include "weft/codegen/cpu/tiling.h"
#include "weft/runtime/check.h"

namespace weft::codegen::cpu {
namespace {

using passes::Substitution;

constexpr int64_t kRowsThatHidePacking = 256;
constexpr int64_t kRowsThatHideMemory = 512;
/// With fewer rows than this, a tile waits for the right operand to come from the cache.
constexpr int64_t kRowsThatHideLoads = 4;

class ProductScheduler {
 public:
  ProductScheduler(const Context& context, const Nest& nest, Product product)
      : context_(context),
        formula_(context.formula),
        variables_(formula_.variables),
        nest_(nest),
        product_(std::move(product)),
        dtype_(product_.sum->dtype),
        lanes_(context.machine.lanes(dtype_)),
        rows_(product_.rows.extent()),
        columns_(product_.columns.extent()),
        operands_(find_operands(product_.sum, variables_.used_by(product_.rows.counters),
                                variables_.used_by(product_.columns.counters))) {
    choose_register_tile();
    block_depth();
    choose_group_width();
    choose_strip_height();
  }

  Statements run() {
    const SymInt column_groups = sym::ceil_divide(columns_, group_width_);
    const SymInt groups = product_.batch.extent() * (product_.needs_whole_rows ? 1 : column_groups);
    const SymInt strips = sym::ceil_divide(rows_, strip_height_);
    group_ = variables_.add(groups);
    strip_ = variables_.add(strips);
    product_.batch.bind(product_.needs_whole_rows ? group_ : group_ / column_groups, position_);
    first_column_ = product_.needs_whole_rows ? 0 : group_ % column_groups * group_width_;
    valid_columns_ =
        product_.needs_whole_rows ? columns_ : clipped(group_width_, columns_, first_column_);
    // Where they can, some strips give up one row, so that no tile has any to spare.
    const SymInt spare = strips * strip_height_ - rows_;
    has_whole_tiles_ = strip_height_ == tile_height_ && spare.is_constant() && spare != 0 &&
                       strips.is_constant() && spare.constant() < strips.constant();
    const Index past_tall = strip_ - (strips - spare);
    first_row_ = strip_ * strip_height_ - (has_whole_tiles_ ? sym::max(past_tall, 0) : 0);
    valid_rows_ = has_whole_tiles_ ? strip_height_ - sym::min(sym::max(past_tall + 1, 0), 1)
                                   : clipped(strip_height_, rows_, first_row_);

    const SymInt tasks = groups * strips;
    const auto depth = static_cast<int64_t>(variables_.count(passes::bound_by(product_.sum)));
    const int64_t rows_paid = std::max(strip_height_, kRowsThatHideLoads);
    context_.phase.useful_workers =
        useful_workers(tasks * rows_paid * group_width_ * (depth + 8) / lanes_, tasks);
    const auto [first, last] =
        context_.phase.useful_workers == 1 ? std::pair<Index, Index>(0, tasks) : share_of(tasks);
    const auto over_strips = [&](Statements body) {
      return loop(strip_, sym::max(first - group_ * strips, 0),
                  sym::min(last - group_ * strips, strips), std::move(body));
    };

    const bool is_blocked = !depth_block_.is_constant();
    sums_ = formula_.add_buffer(KernelBuffer::Space::kScratch, dtype_,
                                (is_blocked ? strips : 1) * strip_height_ * sums_pitch());
    Statements body = pack_right();
    Statements strip = stage_left();
    append(strip, register_tiles());
    Statements setup;
    Statements finish = epilogue(setup);
    if (is_blocked) {
      append(body, over_strips(std::move(strip)));
      body = loop(depth_block_, 0, extent_of(depth_block_), std::move(body));
      append(body, over_strips(std::move(finish)));
    } else {
      append(strip, std::move(finish));
      append(body, over_strips(std::move(strip)));
    }

    context_.phase.summary = concat(
        "product of ", rows_, "x", depth, " by ", columns_, " columns in ", tile_height_, "x",
        tile_vectors_ * lanes_, " register tiles",
        packed_width(formula_, operands_.right[0], product_.columns) > 0 ? ", on packed weights"
                                                                         : "");
    append(setup, std::move(body));
    return loop(group_, first / strips, sym::ceil_divide(last, strips), std::move(setup));
  }

 private:
  int64_t vectors_up_to(int64_t most) const {
    return tile_vectors(context_.machine, panel_width_, dtype_, most);
  }

  void choose_register_tile() {
    const Machine& machine = context_.machine;
    panel_width_ = packed_width(formula_, operands_.right[0], product_.columns);
    if (panel_width_ == 0) panel_width_ = machine.panel_width(sym::estimate(columns_), dtype_);

    const int64_t vectors = tile_vectors_ = vectors_up_to(machine.vector_registers / 8);
    const int64_t spare =
        (vectors * std::ssize(operands_.right)) + 1 + operands_.combining_cost.value_or(0);
    tile_height_ = tile_height(machine, rows_, vectors, spare);
  }

  /// Whether `left` lies with its rows side by side, and its depth far apart. A register tile would
  /// then touch a new page at each step.
  bool is_transposed(const Expr* left) const {
    const Expr* load = largest_load(formula_, left);
    if (load == nullptr || product_.rows.counters.empty() ||
        depth_ranges_.back().variable.is_constant())
      return false;
    const std::optional<Index> step = variables_.stride(load->index, depth_ranges_.back().variable);
    return variables_.stride(load->index, product_.rows.counters.back()) == 1 && step &&
           sym::estimate(*step * depth_counters().extent()) * size_of(dtype_) >
               context_.machine.l2_bytes;
  }

  /// Blocks that run their lanes along the rows need whole vectors of them.
  void choose_strip_height() {
    const Index& last_column = product_.columns.counters.back();
    const bool stores_columns =
        product_.needs_whole_rows || variables_.stride(nest_.stores[0].offset, last_column) == 1;
    const bool copies_rows =
        llvm::any_of(operands_.left, [&](const Expr* left) { return is_transposed(left); });
    strip_height_ = stores_columns && !copies_rows ? tile_height_ : std::lcm(tile_height_, lanes_);
  }

  /// Orders the summed loops as one operand lies in memory, and cuts them so that a panel fits the
  /// cache. That is the left operand, unless it has too few rows to hide packing out of order.
  void block_depth() {
    const bool follows_right = sym::estimate(rows_) < kRowsThatHidePacking &&
                               is_plain_load(operands_.right[0]) &&
                               packed_width(formula_, operands_.right[0], product_.columns) == 0;
    Expr leader = *product_.sum;
    leader.operands = {follows_right ? operands_.right[0] : operands_.left[0]};
    depth_ranges_ = order_ranges(formula_, &leader);

    // Each group of panels reads the left operand again. If that means copying it, groups are
    // wider.
    const bool copies_left = llvm::any_of(operands_.left, [&](const Expr* left) {
      return !is_plain_load(left) || is_transposed(left);
    });
    const int64_t panels = std::min<int64_t>(
        sym::ceil_divide(sym::estimate(columns_), panel_width_).constant(), copies_left ? 4 : 1);
    const int64_t deepest =
        context_.machine.packed_operand_bytes() / (panels * panel_width_ * size_of(dtype_));
    if (product_.needs_whole_rows || sym::estimate(depth_counters().extent()) <= deepest) return;

    DepthBlocks blocks = cut_depth(variables_, depth_ranges_, panels > 1 ? deepest : deepest / 2);
    depth_block_ = blocks.block;
    depth_ranges_ = std::move(blocks.ranges);
    position_.merge(blocks.position);
  }

  /// Wider groups read the left operand less often. They must still fit the cache, and leave enough
  /// groups that workers do not each pack the same panels.
  void choose_group_width() {
    if (product_.needs_whole_rows) {
      group_width_ = sym::round_up(columns_, panel_width_);
      return;
    }
    const int64_t panels = sym::ceil_divide(sym::estimate(columns_), panel_width_).constant();
    const int64_t depth = sym::estimate(depth_counters().extent());
    const int64_t fitting =
        context_.machine.packed_operand_bytes() / (depth * panel_width_ * size_of(dtype_));
    const bool left_stays_cached =
        sym::estimate(rows_) * depth * size_of(dtype_) <= context_.machine.l2_bytes / 2;
    const bool rows_are_plenty = sym::estimate(rows_ * product_.batch.extent()) >= 256;
    int64_t count = std::clamp<int64_t>(fitting, 1, std::min<int64_t>(panels, 16));
    if (left_stays_cached && !rows_are_plenty) count = 1;
    // A tile of few rows spans several panels.
    const int64_t fewest_rows = rows_.is_constant() ? tile_height_ : 1;
    if (is_read_in_place(operands_.right[0]))
      count = std::max(
          count, std::min(kSumsThatHideLatency * lanes_ / fewest_rows / panel_width_, panels));
    while (panels % count != 0 && panels < 8 * count) --count;
    group_width_ = count * panel_width_;
  }

  Flattened depth_counters() const { return DepthBlocks{.ranges = depth_ranges_}.counters(); }

  std::vector<Range> with_depth(const Range& range) const {
    std::vector<Range> ranges;
    for (const Range& depth : depth_ranges_)
      ranges.push_back({depth.variable, passes::substitute(depth.count, position_)});
    ranges.push_back(range);
    return ranges;
  }

  const Expr* at(const Expr* expr, const Flattened& side, const Index& position) {
    Substitution substitution = position_;
    side.bind(position, substitution);
    return formula_.substitute(expr, substitution);
  }

  bool is_read_in_place(const Expr* right) const {
    if (packed_width(formula_, right, product_.columns) == panel_width_) return true;
    const bool is_contiguous = is_plain_load(right) && product_.columns.counters.size() == 1 &&
                               variables_.stride(right->index, product_.columns.counters[0]) == 1;
    return is_contiguous && columns_ == panel_width_;
  }

  Statements pack_right() {
    panel_ = variables_.add(group_width_ / panel_width_);
    lane_ = variables_.add(panel_width_);
    const Index column = first_column_ + panel_ * panel_width_ + lane_;
    const Flattened depth = depth_counters();
    const Index offset = (panel_ * depth.extent() + depth.position()) * panel_width_ + lane_;

    Stores packed;
    Stores padding;
    for (const Expr* right : operands_.right) {
      if (is_read_in_place(right)) {
        tile_operands_[right] = at(right, product_.columns, column);
        continue;
      }
      const int buffer = formula_.add_buffer(KernelBuffer::Space::kScratch, right->dtype,
                                             group_width_ * depth.extent());
      packed.push_back({buffer, offset, at(right, product_.columns, column)});
      padding.push_back({buffer, offset, formula_.constant(right->dtype, 0)});
      tile_operands_[right] = formula_.load(buffer, offset, {group_, depth_block_});
    }
    if (packed.empty()) return {};

    const Shape enclosing{group_, depth_block_, panel_};
    const bool is_even = columns_ % panel_width_ == 0;
    const Index valid =
        is_even ? panel_width_ : sym::min(panel_width_, valid_columns_ - panel_ * panel_width_);
    Statements body;
    if (!is_even) {
      // Stale numbers in the unused lanes could be subnormal, and slow. This runs once or never.
      const Index once = variables_.add(2);
      Statements clear =
          schedule_block(context_, {with_depth({lane_, panel_width_}), padding, enclosing});
      body = loop(once, 0, sym::min(1, panel_width_ - valid), std::move(clear));
    }
    append(body, schedule_block(
                     context_, with_joined_depth({with_depth({lane_, valid}), packed, enclosing})));
    return over_panels(std::move(body));
  }

  /// A filter's taps are too short to be transposed in registers. Where the depth is one run of
  /// memory, one counter takes the place of all its own.
  Block with_joined_depth(const Block& block) {
    const Flattened depth = depth_counters();
    const auto is_whole = [](const Range& range) {
      return range.variable.is_constant() || range.count == extent_of(range.variable);
    };
    const Range& outermost = block.ranges.front();
    if (depth.counters.size() < 2 || outermost.variable.is_constant() ||
        !llvm::all_of(llvm::drop_end(llvm::drop_begin(block.ranges)), is_whole))
      return block;

    const Index all = variables_.add(depth.extent());
    Substitution substitution;
    depth.bind(all, substitution);
    const SymInt inner = Flattened{llvm::drop_begin(depth.counters)}.extent();
    Block joined{
        {{all, outermost.count * inner}, block.ranges.back()}, block.stores, block.enclosing};
    formula_.substitute(joined.stores, substitution);
    const bool is_one_run = llvm::all_of(joined.stores, [&](const Store& store) {
      return is_plain_load(store.value) && variables_.stride(store.value->index, all) == 1;
    });
    return is_one_run ? joined : block;
  }

  Statements over_panels(Statements body, int64_t at_once = 1) const {
    return loop(panel_, 0, sym::ceil_divide(valid_columns_, panel_width_), std::move(body),
                {.unroll = at_once});
  }

  /// A left operand that is transposed, or more than a load, is computed into scratch memory, a
  /// strip at a time.
  Statements stage_left() {
    tile_ = variables_.add(strip_height_ / tile_height_);
    tile_row_ = variables_.add(tile_height_);
    // Rows past the edge repeat the last one.
    const Index local = tile_ * tile_height_ + tile_row_;
    const Index row =
        has_whole_tiles_ || rows_ % tile_height_ == 0 ? local : sym::min(local, valid_rows_ - 1);
    const Flattened depth = depth_counters();
    const Index staged_row = variables_.add(strip_height_);
    const Shape enclosing{group_, depth_block_, strip_};

    Stores staged;
    for (const Expr* left : operands_.left) {
      const bool rows_innermost = is_transposed(left);
      if (is_plain_load(left) && !rows_innermost) {
        tile_operands_[left] = at(left, product_.rows, first_row_ + row);
        continue;
      }
      const int buffer = formula_.add_buffer(KernelBuffer::Space::kScratch, left->dtype,
                                             strip_height_ * depth.extent());
      const auto offset = [&](const Index& at_row) {
        return rows_innermost ? depth.position() * strip_height_ + at_row
                              : at_row * depth.extent() + depth.position();
      };
      staged.push_back(
          {buffer, offset(staged_row), at(left, product_.rows, first_row_ + staged_row)});
      tile_operands_[left] = formula_.load(buffer, offset(row), enclosing);
    }
    if (staged.empty()) return {};
    return schedule_block(context_, {with_depth({staged_row, valid_rows_}), staged, enclosing});
  }

  /// An odd number of cache lines, so that the rows of a strip fall into different cache sets.
  SymInt sums_pitch() const { return group_width_ + (group_width_ % 256 == 0 ? lanes_ : 0); }

  Index sum_offset(const Index& row, const Index& column) const {
    return ((depth_block_.is_constant() ? 0 : strip_ * strip_height_) + row) * sums_pitch() +
           column;
  }

  /// The sum's term on the operands as the register tile reads them.
  const Expr* tile_term(const Expr* expr) {
    if (const Expr* operand = tile_operands_.lookup(expr)) return operand;
    const VariableSet varying = passes::bound_by(product_.sum) |
                                variables_.used_by(product_.rows.counters) |
                                variables_.used_by(product_.columns.counters);
    if ((expr->free & varying).none()) return formula_.substitute(expr, position_);
    const auto operands = llvm::map_to_vector<3>(
        expr->operands, [&](const Expr* operand) { return tile_term(operand); });
    return formula_.apply(static_cast<ScalarOp>(expr->code), expr->dtype, operands);
  }

  /// A large right operand comes from memory. If a panel of it is one run there, each strip fetches
  /// its share of the run that the next group or block needs.
  std::vector<Prefetch> fetch_next_panels() {
    const Expr* load = largest_load(formula_, operands_.right[0]);
    const Flattened depth = depth_counters();
    const int64_t strips = sym::estimate(sym::ceil_divide(rows_, strip_height_));
    if (load == nullptr || depth.counters.empty() || tile_height_ < kRowsThatHideLoads ||
        sym::estimate(rows_) > kRowsThatHideMemory ||
        sym::estimate(formula_.buffers[load->code].elements) * size_of(load->dtype) <
            context_.machine.l2_bytes / 2)
      return {};
    const Index offset =
        at(load, product_.columns, first_column_ + panel_ * panel_width_ + lane_)->index;
    Substitution first;
    first[id_of(lane_)] = 0;
    for (const Index& counter : depth.counters) first[id_of(counter)] = 0;
    const Index start = passes::substitute(offset, first);
    if (offset != start + depth.position() * panel_width_ + lane_ &&
        offset != start + lane_ * depth.extent() + depth.position())
      return {};

    const Index next = in_next_step(start, {group_, depth_block_});
    const int64_t step =
        llvm::divideCeilSigned(panel_width_, strips * strip_height_ / tile_height_);
    const Index tile = strip_ * (strip_height_ / tile_height_) + tile_;
    const Index ahead = next + (tile * depth.extent() + depth.position()) * step;
    std::vector<Prefetch> prefetches;
    for (int64_t i = 0; next != start && i < step; i += kCacheLineBytes / size_of(load->dtype))
      prefetches.push_back({static_cast<int>(load->code), ahead + i, false});
    return prefetches;
  }

  Statements register_tiles() {
    Expr sum = *product_.sum;
    sum.operands = {tile_term(sum.operands[0])};
    sum.ranges.clear();
    for (const Range& range : with_depth({})) {
      if (!range.variable.is_constant()) sum.ranges.push_back(range);
    }
    const Expr* value = sum.ranges.empty() ? sum.operands[0] : formula_.make(sum);
    context_.phase.reductions[value] = {.ranges = {sum.ranges.begin(), sum.ranges.end()},
                                        .cascades = false,
                                        .prefetches = fetch_next_panels()};

    const Index offset =
        sum_offset(tile_ * tile_height_ + tile_row_, panel_ * panel_width_ + lane_);
    value = accumulated(formula_, depth_block_, value,
                        formula_.load(sums_, offset, {group_, depth_block_}));

    const Stores sums{{sums_, offset, value}};
    Statements body = tiles_of(sums, tile_height_);
    if (has_whole_tiles_)
      return {If{{valid_rows_ - tile_height_}, std::move(body), tiles_of(sums, tile_height_ - 1)}};
    // Where only the running program knows the rows, a short strip must not cost a whole tile.
    for (int64_t height = tile_height_ - 1; !rows_.is_constant() && height >= 1; --height) {
      if (height <= 2 || height == (tile_height_ + 2) / 2)
        body = {If{{height - valid_rows_}, tiles_of(sums, height), std::move(body)}};
    }
    return body;
  }

  Statements tiles_of(const Stores& sums, int64_t height) const {
    const int64_t wanted = std::max(tile_vectors_, kSumsThatHideLatency / height);
    const int64_t vectors = vectors_up_to(wanted);
    const int64_t panels =
        panel_.is_constant()
            ? 1
            : std::clamp<int64_t>(wanted * lanes_ / panel_width_, 1, estimate_extent(panel_));
    Statements body = loop(lane_, 0, panel_width_, {sums}, {lanes_, vectors});
    body = loop(tile_row_, 0, height, std::move(body), {.unroll = height});
    body = loop(tile_, 0, sym::ceil_divide(valid_rows_, tile_height_), std::move(body));
    return over_panels(std::move(body), panels);
  }

  /// The rest of the nest, for one strip. `setup` receives what serves all strips of the group.
  Statements epilogue(Statements& setup) {
    const Index row = variables_.add(strip_height_);
    Block block{{{row, valid_rows_}}, nest_.stores, {group_, strip_}};
    Substitution substitution;
    for (const Index& counter : product_.batch.counters)
      substitution[id_of(counter)] = position_[id_of(counter)];
    product_.rows.bind(first_row_ + row, substitution);

    Index column = product_.columns.position();
    if (product_.needs_whole_rows) {
      for (const Index& counter : product_.columns.counters) {
        if (llvm::is_contained(nest_.variables, counter))
          block.ranges.push_back(passes::whole(counter));
      }
    } else {
      column = variables_.add(group_width_);
      block.ranges.push_back({column, valid_columns_});
      product_.columns.bind(first_column_ + column, substitution);
    }
    formula_.substitute(block.stores, substitution);
    const Expr* sum = formula_.substitute(product_.sum, substitution);
    formula_.replace(block.stores,
                     {{sum, formula_.load(sums_, sum_offset(row, column), block.enclosing)}});
    if (!product_.needs_whole_rows)
      setup = cache_columns(context_, block.stores, block.ranges.back(), {group_});
    return schedule_block(context_, std::move(block));
  }

  const Context& context_;
  Formula& formula_;
  passes::Variables& variables_;
  const Nest& nest_;
  Product product_;
  DType dtype_;
  int64_t lanes_;
  SymInt rows_, columns_;
  ProductOperands operands_;

  int64_t panel_width_ = 0, tile_vectors_ = 0, tile_height_ = 0, strip_height_ = 0;
  SymInt group_width_;
  llvm::SmallVector<Range, 2> depth_ranges_;

  // Loop counters, from the outermost.
  Index group_, depth_block_, strip_, panel_, tile_, tile_row_, lane_;
  bool has_whole_tiles_ = false;
  Index first_row_, first_column_, valid_columns_, valid_rows_;
  /// The batch counters and the blocked depth counters, in terms of those.
  Substitution position_;
  Formula::Replacements tile_operands_;
  int sums_ = -1;
};

}  // namespace

std::optional<Statements> schedule_product(const Context& context, const Nest& nest) {
  std::optional<Product> product = match_product(context.formula, context.machine, nest);
  if (!product) return std::nullopt;
  return ProductScheduler(context, nest, *std::move(product)).run();
}

}  // namespace weft::codegen::cpu
