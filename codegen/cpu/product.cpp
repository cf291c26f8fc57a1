// The schedule of a product:
//
//   for each of the worker's groups (a batch element and a few panels of columns):
//     for each block of the depth:
//       pack the right operand's panels, which then stay in L2
//       for each of the worker's strips of rows:
//         for each register tile of the strip: sum into scratch memory
//         after the last block: the rest of the nest, as a general block over the strip
//
// Register tiles only touch padded scratch memory, so one copy of their code serves the edges too.

#include <bit>
#include <numeric>

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/cpu/product_match.h"
#include "weft/codegen/cpu/tiling.h"
#include "weft/runtime/check.h"

namespace weft::codegen::cpu {
namespace {

using passes::Substitution;

constexpr int64_t kRowsThatHidePacking = 256;
/// With this many, the next weights arrive while the last are multiplied.
constexpr int64_t kRowsThatHideWeights = 48;
/// With this many, waiting for the right operand hardly shows.
constexpr int64_t kRowsThatHideMemory = 512;
constexpr int64_t kColumnsThatHideCopying = 256;
/// A fetch from memory takes about this many steps of a register tile.
constexpr int64_t kStepsOfLatency = 100;
// In additions, and in elements.
constexpr int kLightEpilogue = 10;
constexpr int kHeavyEpilogue = 48;
constexpr double kLargeResult = 1 << 17;
/// A loop this short is unrolled whole.
constexpr int64_t kShortestLoop = 8;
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
    const SymInt column_groups =
        product_.needs_whole_rows ? 1 : sym::ceil_divide(columns_, group_width_);
    const SymInt strips = sym::ceil_divide(rows_, strip_height_);
    const int64_t halves = column_groups != 1 && prefers_halves_of_rows() ? 2 : 1;
    const SymInt groups = product_.batch.extent() * halves * column_groups;
    group_ = variables_.add(groups);
    strip_ = variables_.add(strips);
    product_.batch.bind(group_ / (column_groups * halves), position_);
    first_column_ = group_ % column_groups * group_width_;
    valid_columns_ =
        product_.needs_whole_rows ? columns_ : clipped(group_width_, columns_, first_column_);
    group_strips_ = sym::ceil_divide(strips, halves);
    first_strip_ = group_ / column_groups % halves * group_strips_;
    place_strips(strips);

    const SymInt tasks = groups * group_strips_;
    const auto depth = static_cast<int64_t>(variables_.count(passes::bound_by(product_.sum)));
    const int64_t rows_paid = std::max(strip_height_, kRowsThatHideLoads);
    context_.phase.useful_workers =
        useful_workers(tasks * rows_paid * group_width_ * (depth + 8) / lanes_, tasks);
    const auto [first, last] =
        context_.phase.useful_workers == 1 ? std::pair<Index, Index>(0, tasks) : share_of(tasks);

    const bool is_blocked = !depth_block_.is_constant();
    sums_ = formula_.add_buffer(KernelBuffer::Space::kScratch, dtype_,
                                (is_blocked ? strips : 1) * strip_height_ * sums_pitch());
    Statements block = pack_right();
    Statements strip = stage_left();
    Epilogue rest = epilogue();
    Statements body;
    if (!product_.needs_whole_rows)
      body = cache_columns(context_, rest.block.stores, rest.block.ranges.back(), {group_});
    append(strip, multiply_and_finish(std::move(rest)));
    const Index before = group_ * group_strips_;
    append(block, loop(strip_, first_strip_ + sym::max(first - before, 0),
                       sym::min(first_strip_ + sym::min(last - before, group_strips_), strips),
                       std::move(strip)));
    append(body, loop(depth_block_, 0, is_blocked ? extent_of(depth_block_) : 1, std::move(block)));

    context_.phase.summary = concat("product of ", rows_, "x", depth, " by ", columns_,
                                    " columns in ", tile_height_, "x", tile_vectors_ * lanes_,
                                    " register tiles", is_packed() ? ", on packed weights" : "");
    return loop(group_, first / group_strips_, sym::ceil_divide(last, group_strips_),
                std::move(body));
  }

 private:
  /// The rest of the nest, for one strip.
  struct Epilogue {
    Block block;
    Index row, column;
    const Expr* sum;  ///< In scratch memory.
  };

  bool is_packed() const {
    return packed_width(formula_, operands_.right[0], product_.columns) > 0;
  }

  /// Two workers then each keep their own rows from kernel to kernel: of activations, or of the
  /// weights that a gradient updates. The price is reading the right operand twice.
  bool prefers_halves_of_rows() const {
    const int64_t right_bytes =
        sym::estimate(whole_depth_.counters().extent() * columns_) * size_of(dtype_);
    const bool is_cheap_gradient = has_contiguous_rows(operands_.left[0]) &&
                                   has_contiguous_columns() &&
                                   right_bytes <= context_.machine.l2_bytes;
    return sym::estimate(rows_) >= 2 * kRowsThatHideWeights && (is_packed() || is_cheap_gradient);
  }

  bool has_contiguous_columns() const {
    const Expr* right = operands_.right[0];
    return is_plain_load(right) &&
           variables_.stride(right->index, product_.columns.counters.back()) == 1;
  }

  Statements in_last_block(Statements body) const {
    if (depth_block_.is_constant() || body.empty()) return body;
    return {If{{depth_block_ + 1 - extent_of(depth_block_)}, std::move(body)}};
  }

  /// Where they can, the last strips each give up a row, so that no tile has one to spare.
  void place_strips(const SymInt& strips) {
    const SymInt spare = strips * strip_height_ - rows_;
    has_lower_tiles_ = strip_height_ == tile_height_ && spare != 0 && divides_evenly(tile_height_);
    const Index past_tall = strip_ - (strips - spare);
    first_row_ = strip_ * strip_height_ - (has_lower_tiles_ ? sym::max(past_tall, 0) : 0);
    valid_rows_ = has_lower_tiles_ ? strip_height_ - sym::min(sym::max(past_tall + 1, 0), 1)
                                   : clipped(strip_height_, rows_, first_row_);
  }

  /// Whether the rows make tiles of `height` and of one less.
  bool divides_evenly(int64_t height) const {
    return rows_.is_constant() &&
           sym::ceil_divide(rows_, height).constant() * (height - 1) < rows_.constant();
  }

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
    const int64_t tallest = tallest_tile(machine, vectors, spare);
    tile_height_ = divides_evenly(tallest) ? tallest : tile_height(rows_, tallest);
  }

  bool is_far(int64_t buffer) const {
    const KernelBuffer& about = formula_.buffers[buffer];
    return about.space == KernelBuffer::Space::kCaller &&
           sym::estimate(about.elements) * size_of(about.dtype) >= context_.machine.l2_bytes / 2;
  }
  bool is_far(const Expr* load) const { return is_far(load->code); }

  bool has_contiguous_rows(const Expr* left) const {
    const Expr* load = largest_load(formula_, left);
    return load != nullptr && !product_.rows.counters.empty() &&
           variables_.stride(load->index, product_.rows.counters.back()) == 1;
  }

  /// Whether `left` lies with its rows side by side, and its depth far apart. A register tile would
  /// then touch a new page at each step.
  bool is_transposed(const Expr* left) const {
    const Flattened depth = whole_depth_.counters();
    if (!has_contiguous_rows(left) || depth.counters.empty()) return false;
    const std::optional<Index> step =
        variables_.stride(largest_load(formula_, left)->index, depth.counters.back());
    return step &&
           sym::estimate(*step * depth.extent()) * size_of(dtype_) > context_.machine.l2_bytes;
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
    depth_ranges_ = whole_depth_.ranges = order_ranges(formula_, &leader);

    // Each group of panels reads the left operand again. If that means copying it, groups are
    // wider.
    const bool copies_left = llvm::any_of(operands_.left, [&](const Expr* left) {
      return !is_plain_load(left) || is_transposed(left);
    });
    // So they are if the right operand's rows come from memory, which wants long runs.
    const bool reads_rows_of_right = follows_right && is_far(operands_.right[0]) &&
                                     !is_read_in_place(operands_.right[0]) &&
                                     has_contiguous_columns();
    copies_operand_ = copies_left || reads_rows_of_right;
    const int64_t panels =
        std::min<int64_t>(sym::ceil_divide(sym::estimate(columns_), panel_width_).constant(),
                          copies_operand_ ? kColumnsThatHideCopying / panel_width_ : 1);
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
    // A shallow product is bound by writing its result, which wants long runs.
    const int64_t most = depth < kStepsOfLatency ? 128 : 16;
    int64_t count = std::clamp<int64_t>(fitting, 1, std::min(panels, most));
    if (left_stays_cached && !rows_are_plenty && !copies_operand_) count = 1;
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
        has_lower_tiles_ || rows_ % tile_height_ == 0 ? local : sym::min(local, valid_rows_ - 1);
    const Flattened depth = depth_counters();
    const Index staged_row = variables_.add(strip_height_);
    const Shape enclosing{group_, depth_block_, strip_};

    Stores staged;
    for (const Expr* left : operands_.left) {
      if (is_plain_load(left) && !is_transposed(left)) {
        tile_operands_[left] = at(left, product_.rows, first_row_ + row);
        continue;
      }
      if (is_transposed(left)) fetch_next_strip(largest_load(formula_, left));
      const int buffer = formula_.add_buffer(KernelBuffer::Space::kScratch, left->dtype,
                                             strip_height_ * depth.extent());
      const auto offset = [&](const Index& at_row) {
        return at_row * depth.extent() + depth.position();
      };
      staged.push_back(
          {buffer, offset(staged_row), at(left, product_.rows, first_row_ + staged_row)});
      tile_operands_[left] = formula_.load(buffer, offset(row), enclosing);
    }
    if (staged.empty()) return {};
    return schedule_block(context_, {with_depth({staged_row, valid_rows_}), staged, enclosing});
  }

  /// Each tile fetches a few steps of the depth for the next strip.
  void fetch_next_strip(const Expr* load) {
    const Flattened depth = depth_counters();
    const SymInt tiles = group_width_ / panel_width_ * (strip_height_ / tile_height_);
    const SymInt share = sym::ceil_divide(depth.extent(), tiles);
    const Index step = variables_.add(share);
    Substitution substitution;
    depth.bind((panel_ * (strip_height_ / tile_height_) + tile_) * share + step, substitution);
    const Index next = at(load, product_.rows, first_row_ + strip_height_)->index;
    const int64_t line = kCacheLineBytes / size_of(load->dtype);
    Statements fetches;
    for (int64_t row = 0; row < strip_height_; row += line) {
      const Index last =
          passes::substitute(next, substitution) + std::min(row + line, strip_height_) - 1;
      fetches.emplace_back(Prefetch{static_cast<int>(load->code), last, false});
    }
    append(before_tile_, loop(step, 0, share, std::move(fetches)));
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

  /// A large right operand comes from memory. Each tile fetches its share of the panel that takes
  /// its own panel's place in the next block or group.
  std::vector<Prefetch> fetch_next_panels() {
    const Expr* load = largest_load(formula_, operands_.right[0]);
    const Flattened depth = depth_counters();
    if (load == nullptr || !is_far(load) || depth.counters.empty() ||
        tile_height_ < kRowsThatHideLoads || sym::estimate(rows_) > kRowsThatHideMemory)
      return {};
    const Index offset =
        at(load, product_.columns, first_column_ + panel_ * panel_width_ + lane_)->index;
    Substitution first;
    first[id_of(lane_)] = 0;
    for (const Index& counter : depth.counters) first[id_of(counter)] = 0;
    const Index start = passes::substitute(offset, first);
    const Index next = in_next_step(start, {group_, depth_block_});
    if (next == start) return {};

    const int64_t tiles = sym::estimate(group_strips_) * strip_height_ / tile_height_;
    const Index tile = (strip_ - first_strip_) * (strip_height_ / tile_height_) + tile_;
    Index ahead;
    int64_t run = panel_width_;
    if (offset == start + depth.position() * panel_width_ + lane_ ||
        offset == start + lane_ * depth.extent() + depth.position()) {
      run = llvm::divideCeilSigned(panel_width_, tiles);
      ahead = (tile * depth.extent() + depth.position()) * run;
    } else if (const std::optional<Index> pitch = variables_.stride(offset, depth.counters[0]);
               pitch && sym::estimate(rows_) < 2 * kRowsThatHideWeights &&
               offset == start + depth.position() * *pitch + lane_) {
      const auto sharing = static_cast<int64_t>(std::bit_floor<uint64_t>(tiles));
      ahead = (tile % sharing * (depth.extent() / sharing) + depth.position() / sharing) * *pitch;
    } else {
      return {};
    }
    std::vector<Prefetch> prefetches;
    for (int64_t i = 0; i < run; i += kCacheLineBytes / size_of(load->dtype))
      prefetches.push_back({static_cast<int>(load->code), next + ahead + i, false});
    return prefetches;
  }

  /// Fetches what the epilogue will read and write for this tile or, if it follows at once, for a
  /// later one.
  Statements fetch_for(const Epilogue& rest, bool follows_at_once) {
    const auto& [block, row, column, sum] = rest;
    const Stores& stores = block.stores;
    const int64_t depth = sym::estimate(depth_counters().extent());
    const Index ahead = panel_ + (follows_at_once ? kStepsOfLatency / (depth + 1) : 0);
    const SymInt panels = group_width_ / panel_width_;
    const Index own_row = variables_.add(tile_height_);
    Statements fetches;
    const auto fetch = [&](int64_t buffer, const Index& offset, bool for_writing) {
      bool is_gathered = false;
      formula_.for_each_input(offset, [&](const Expr*) { is_gathered = true; });
      if (!is_far(buffer) || is_gathered || !variables_.used_by(offset)[id_of(row)] ||
          variables_.stride(offset, column) != 1)
        return;
      const Index first = passes::substitute(
          offset, {{id_of(row), (ahead / panels + tile_) * tile_height_ + own_row},
                   {id_of(column), ahead % panels * panel_width_}});
      const int64_t line = kCacheLineBytes / size_of(formula_.buffers[buffer].dtype);
      for (int64_t i = 0; i < panel_width_; i += line)
        fetches.emplace_back(Prefetch{static_cast<int>(buffer), first + i, for_writing});
    };
    if (row.is_constant() || column.is_constant()) return {};
    for (const Expr* expr : formula_.expressions(stores)) {
      if (expr->kind == Expr::Kind::kLoad) fetch(expr->code, expr->index, false);
    }
    for (const Store& store : stores) fetch(store.buffer, store.offset, true);
    if (fetches.empty()) return {};
    return in_last_block(loop(own_row, 0, tile_height_, std::move(fetches)));
  }

  const Expr* tile_sum() {
    Expr sum = *product_.sum;
    sum.operands = {tile_term(sum.operands[0])};
    sum.ranges.clear();
    for (const Range& range : with_depth({})) {
      if (!range.variable.is_constant()) sum.ranges.push_back(range);
    }
    const Expr* value = sum.ranges.empty() ? sum.operands[0] : formula_.make(sum);
    const bool is_short = sum.ranges.size() > 1 && sum.ranges.back().count.is_constant() &&
                          sum.ranges.back().count.constant() <= kShortestLoop;
    const int64_t unroll = is_short ? sum.ranges.back().count.constant() : 1;
    context_.phase.reductions[value] = {.ranges = {sum.ranges.begin(), sum.ranges.end()},
                                        .innermost = {.unroll = unroll},
                                        .cascades = false,
                                        .prefetches = fetch_next_panels()};
    return value;
  }

  /// Whether a light epilogue can work on whole tiles, a vector at a time.
  bool finishes_in_registers(const Epilogue& rest) const {
    if (product_.needs_whole_rows || !depth_block_.is_constant() || strip_height_ != tile_height_ ||
        (!has_lower_tiles_ && rows_ % tile_height_ != 0) || columns_ % panel_width_ != 0)
      return false;
    const auto is_vector = [&](const Index& offset) {
      const std::optional<Index> stride = variables_.stride(offset, rest.column);
      return stride == 0 || stride == 1;
    };
    int cost = 0;
    for (const Expr* expr : formula_.expressions(rest.block.stores)) {
      if (!is_vector(expr->index) || !expr->guards.empty() || expr->kind == Expr::Kind::kRequire)
        return false;
      if (expr->free.any()) cost += own_cost(expr);
    }
    // Each tile has a copy of the epilogue's code, which must repay compiling it.
    const auto work =
        static_cast<double>(sym::estimate(product_.batch.extent() * rows_ * columns_));
    return cost <= (work < kLargeResult ? kLightEpilogue : kHeavyEpilogue) &&
           llvm::all_of(rest.block.stores, [&](const Store& store) {
             return variables_.stride(store.offset, rest.column) == 1;
           });
  }

  Statements multiply_and_finish(Epilogue rest) {
    const Index row = tile_ * tile_height_ + tile_row_;
    const Index column = panel_ * panel_width_ + lane_;
    const bool is_direct = finishes_in_registers(rest);
    if (!product_.needs_whole_rows) append(before_tile_, fetch_for(rest, is_direct));
    if (is_direct) {
      Substitution in_tile{{id_of(rest.column), column}};
      if (!rest.row.is_constant()) in_tile[id_of(rest.row)] = row;
      Stores& stores = rest.block.stores;
      formula_.substitute(stores, in_tile);
      formula_.replace(stores, {{formula_.substitute(rest.sum, in_tile), tile_sum()}});
      return register_tiles(stores);
    }
    const Index offset = sum_offset(row, column);
    const Expr* earlier = formula_.load(sums_, offset, {group_, depth_block_});
    Statements strip =
        register_tiles({{sums_, offset, accumulated(formula_, depth_block_, tile_sum(), earlier)}});
    append(strip, in_last_block(schedule_block(context_, std::move(rest.block))));
    return strip;
  }

  Statements register_tiles(const Stores& sums) const {
    Statements body = tiles_of(sums, tile_height_);
    if (has_lower_tiles_)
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
    body.insert_range(body.begin(), before_tile_);
    body = loop(tile_, 0, sym::ceil_divide(valid_rows_, tile_height_), std::move(body));
    return over_panels(std::move(body), panels);
  }

  Epilogue epilogue() {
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
    const Expr* stored = formula_.load(sums_, sum_offset(row, column), block.enclosing);
    formula_.replace(block.stores, {{sum, stored}});
    return {std::move(block), row, column, stored};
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
  DepthBlocks whole_depth_;
  llvm::SmallVector<Range, 2> depth_ranges_;

  // Loop counters, from the outermost.
  Index group_, depth_block_, strip_, panel_, tile_, tile_row_, lane_;
  bool copies_operand_ = false, has_lower_tiles_ = false;
  SymInt group_strips_;
  Index first_strip_;
  Index first_row_, first_column_, valid_columns_, valid_rows_;
  /// The batch counters and the blocked depth counters, in terms of those.
  Substitution position_;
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
