// Winograd's schedule of a convolution. Tiles of the image and of the filter are transformed so
// that their correlation is one matrix product for each of a few points:
//
//   perhaps, with all workers: transform the whole of one operand
//   for each of the worker's blocks of tiles and columns:
//     for each block of the depth:
//       transform the image
//       for each line of points:
//         transform the filter for that line, which then stays in L1
//         for each point: sum the product, in register tiles
//     for each tile: transform its sums back, and run the rest of the nest

#include "weft/codegen/cpu/winograd.h"

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/cpu/product_match.h"
#include "weft/runtime/check.h"

namespace weft::codegen::cpu {
namespace {

using passes::Substitution;
using Shared = WinogradPlan::Shared;
using Space = KernelBuffer::Space;

Shape with_counters(Shape counters, llvm::ArrayRef<Range> ranges) {
  for (const Range& range : ranges) counters.push_back(range.variable);
  return counters;
}

Index offset_in(const Shape& shape, const Shape& at) {
  Index offset;
  for (const auto [size, index] : llvm::zip_equal(shape, at)) offset = offset * size + index;
  return offset;
}

/// A matrix for each point, for one block or for all of them.
struct Matrices {
  int buffer = -1;
  Index start;
  SymInt pitch;

  Index at(const Index& point, const Index& element) const {
    return start + point * pitch + element;
  }
};

class WinogradScheduler {
 public:
  WinogradScheduler(Formula& formula, const Machine& machine, const Nest& nest, Correlation match,
                    WinogradPlan plan)
      : formula_(formula),
        variables_(formula.variables),
        machine_(machine),
        nest_(nest),
        match_(std::move(match)),
        plan_(std::move(plan)),
        lanes_(machine.lanes(kFloat32)),
        width_(match_.panel_width),
        rows_{match_.rows} {
    split_windows();
    const SymInt row_blocks = sym::ceil_divide(rows_.extent(), plan_.rows);
    const SymInt column_blocks = sym::ceil_divide(match_.columns.extent(), plan_.columns);
    blocks_ = {variables_.add(match_.batch.extent()), variables_.add(row_blocks),
               variables_.add(column_blocks)};
    valid_rows_ = clipped(plan_.rows, rows_.extent(), blocks_.rows * plan_.rows);
    valid_columns_ =
        clipped(plan_.columns, match_.columns.extent(), blocks_.columns * plan_.columns);

    const SymInt depth = depth_.counters().extent();
    image_ = allocate(depth * plan_.rows, plan_.shared == Shared::kImage, blocks_.rows);
    filter_ = allocate(depth * plan_.columns, plan_.shared == Shared::kFilter, blocks_.columns);
    sums_ = allocate(plan_.rows * plan_.columns, false, 0);
    line_ = variables_.add(points() / plan_.axes.back().points());
  }

  std::vector<Phase> run() && {
    std::vector<Phase> phases;
    if (plan_.shared != Shared::kNeither) phases.push_back(transform_ahead());

    Statements step;
    if (plan_.shared != Shared::kImage) append(step, transform_image());
    Statements line = plan_.shared != Shared::kFilter ? transform_filter() : Statements();
    append(line, multiply());
    append(step, over(line_, std::move(line)));
    Statements task = over(depth_.block, std::move(step));
    append(task, finish());

    const SymInt depth = count_of(depth_.block) * depth_.counters().extent();
    const SymInt work = depth * points() * plan_.rows * plan_.columns / lanes_;
    share({blocks_.batch, blocks_.rows, blocks_.columns}, work, std::move(task));
    phase_.summary = "Winograd";
    for (const ToomCook& axis : plan_.axes)
      phase_.summary += concat(" F(", axis.outputs, ",", axis.taps, ")");
    phase_.summary +=
        concat(" of ", rows_.extent(), "x", depth, " by ", match_.columns.extent(), " columns in ",
               plan_.rows, "x", depth_.counters().extent(), "x", plan_.columns, " blocks");
    phases.push_back(std::move(phase_));
    return phases;
  }

 private:
  /// A window's position is `tile * outputs + i`, its tap `(chunk * taps + j) * stride + phase`.
  struct Split {
    Index tile, chunk, phase;
  };
  struct Blocks {
    Index batch, rows, columns;
  };
  using Read = llvm::function_ref<const Expr*(const Shape&)>;
  using Write = llvm::function_ref<Store(const Shape&, const Expr*)>;

  static SymInt count_of(const Index& counter) {
    return counter.is_constant() ? 1 : extent_of(counter);
  }
  static Statements over(const Index& counter, Statements body) {
    return loop(counter, 0, count_of(counter), std::move(body));
  }
  static Statements over(llvm::ArrayRef<Range> ranges, Statements body) {
    for (const Range& range : llvm::reverse(ranges))
      body = loop(range.variable, 0, range.count, std::move(body));
    return body;
  }

  Shape point_shape() const {
    return llvm::map_to_vector(plan_.axes, [](const ToomCook& axis) { return axis.points(); });
  }
  int64_t points() const { return element_count(point_shape()).constant(); }
  Shape enclosing() const {
    return {blocks_.batch, blocks_.rows, blocks_.columns, depth_.block, line_};
  }
  Statements block(Block block) {
    return schedule_block({formula_, phase_, machine_}, std::move(block));
  }

  /// Tiles join the rows, and chunks and phases the depth.
  void split_windows() {
    Shape depth = match_.depth;
    std::optional<Index> innermost = match_.contiguous;
    for (const auto [window, axis] : llvm::zip(match_.windows, plan_.axes)) {
      const Split& split = splits_.emplace_back(
          variables_.add(sym::ceil_divide(extent_of(window.position), axis.outputs)),
          variables_.add(sym::ceil_divide(window.taps_in_phase(), axis.taps)),
          variables_.add(window.stride));
      rows_.counters.push_back(split.tile);
      depth.insert(depth.end(), {split.chunk, split.phase});
      if (innermost == window.tap) innermost = split.phase;
    }
    llvm::erase(rows_.counters, Index(0));
    llvm::erase(depth, Index(0));
    runs_along_rows_ = depth.empty() || (innermost && rows_.counters == Shape{*innermost});
    std::ranges::stable_partition(depth, [&](const Index& each) { return each != innermost; });
    depth_ = cut_depth(variables_, llvm::map_to_vector(depth, passes::whole), plan_.depth,
                       runs_along_rows_ ? 1 : lanes_);
  }

  Matrices allocate(const SymInt& elements, bool is_shared, const Index& side) {
    // An odd number of cache lines, so that the points fall into different sets.
    constexpr int64_t kLine = kCacheLineBytes / 4;
    const SymInt pitch = sym::round_up(elements, 2 * kLine) + kLine;
    Shape shape{points() * pitch};
    Shape at{0};
    if (is_shared) {
      shape.insert(shape.begin(),
                   {count_of(blocks_.batch), count_of(side), count_of(depth_.block)});
      at.insert(at.begin(), {blocks_.batch, side, depth_.block});
    }
    const Space space = is_shared ? Space::kWorkspace : Space::kScratch;
    return {formula_.add_buffer(space, kFloat32, element_count(shape)), offset_in(shape, at),
            pitch};
  }

  /// Ends the phase with the worker's part of `task` for all values of `counters`.
  void share(const Shape& counters, const SymInt& work, Statements task) {
    Flattened all{counters};
    llvm::erase(all.counters, Index(0));
    const Index number = variables_.add(all.extent());
    Substitution values;
    all.bind(number, values);
    for (const Index& counter : all.counters)
      task = {Let{counter, values[id_of(counter)], std::move(task)}};
    phase_.useful_workers = useful_workers(all.extent() * work, all.extent());
    const auto [first, last] = share_of(all.extent());
    phase_.body = loop(number, first, last, std::move(task));
  }

  Phase transform_ahead() {
    const bool is_image = plan_.shared == Shared::kImage;
    Statements body = is_image ? transform_image() : over(line_, transform_filter());
    Shape counters{blocks_.batch, is_image ? blocks_.rows : blocks_.columns, depth_.block};
    SymInt work = (is_image ? image_ : filter_).pitch * points() * 8 / lanes_;
    // There may be few blocks, so workers share the outermost loop within one too.
    if (auto* outermost = body.size() == 1 ? std::get_if<Loop>(&body.front()) : nullptr;
        outermost != nullptr && outermost->tiling.width() == 1) {
      counters.push_back(outermost->variable);
      work = work / extent_of(outermost->variable);
      body = {If{{outermost->end - 1 - outermost->variable}, std::move(outermost->body)}};
    }
    share(counters, work, std::move(body));
    phase_.summary = is_image ? "transform the image" : "transform the filter";
    return std::exchange(phase_, Phase());
  }

  /// Stores the transform of what `read` gives, for each value of `lanes`.
  Statements pass(const Transform& transform, const Range& lanes, const Shape& outside,
                  llvm::function_ref<const Expr*(int64_t)> read,
                  llvm::function_ref<Store(int64_t, const Expr*)> write) {
    Exprs inputs;
    for (int64_t i = 0; i < transform.inputs(); ++i) inputs.push_back(read(i));
    Block all{{lanes}, {}, outside};
    for (const auto [i, value] : llvm::enumerate(transform(formula_, inputs)))
      all.stores.push_back(write(static_cast<int64_t>(i), value));
    return block(std::move(all));
  }

  /// Transforms a tile along each of its axes in turn.
  Statements transform_tile(Transform (ToomCook::*which)() const, const Range& lanes,
                            const Shape& outside, Read read, Write write) {
    const Transform last = (plan_.axes.back().*which)();
    if (plan_.axes.size() == 1) {
      return pass(
          last, lanes, outside, [&](int64_t j) { return read({j}); },
          [&](int64_t j, const Expr* value) { return write({j}, value); });
    }
    const Transform first = (plan_.axes.front().*which)();
    const Shape shape{first.outputs(), last.inputs(), count_of(lanes.variable)};
    const int halfway = formula_.add_buffer(Space::kScratch, kFloat32, element_count(shape));
    const Index row = variables_.add(first.outputs());
    const Index column = variables_.add(last.inputs());
    const Statements down = pass(
        first, lanes, followed_by(outside, {column}), [&](int64_t i) { return read({i, column}); },
        [&](int64_t i, const Expr* value) -> Store {
          return {halfway, offset_in(shape, {i, column, lanes.variable}), value};
        });
    const Statements across = pass(
        last, lanes, followed_by(outside, {row}),
        [&](int64_t j) {
          return formula_.load(halfway, offset_in(shape, {row, j, lanes.variable}), outside);
        },
        [&](int64_t j, const Expr* value) { return write({row, j}, value); });
    Statements both = over(column, down);
    append(both, over(row, across));
    return both;
  }

  /// The sum's counters in this block, at one of its rows and one of its columns.
  Substitution position(const Index& row, const Index& column) const {
    Substitution substitution = depth_.position;
    match_.batch.bind(blocks_.batch, substitution);
    rows_.bind(blocks_.rows * plan_.rows + row, substitution);
    match_.columns.bind(blocks_.columns * plan_.columns + column, substitution);
    return substitution;
  }

  Index image_element(const Index& row) const {
    const Flattened depth = depth_.counters();
    return runs_along_rows_ ? depth.position() * plan_.rows + row
                            : row * depth.extent() + depth.position();
  }

  /// A tile that sticks out of the image repeats its edge, which no result that is kept depends on.
  const Expr* read_image(const Index& row, const Shape& at) {
    const Substitution here = position(row, 0);
    Substitution substitution = here;
    for (const auto [window, axis, split, i] : llvm::zip(match_.windows, plan_.axes, splits_, at)) {
      const SymInt last =
          (extent_of(window.position) - 1) * window.stride + extent_of(window.tap) - 1;
      const Index step = split.tile * axis.outputs + split.chunk * axis.taps + i;
      const Index index = (last + 1) % window.stride == 0
                              ? sym::min(step, last / window.stride) * window.stride + split.phase
                              : sym::min(step * window.stride + split.phase, last);
      substitution[id_of(window.position)] = 0;
      substitution[id_of(window.tap)] = passes::substitute(index, here);
    }
    return formula_.substitute(match_.image, substitution);
  }

  Index tap_of(size_t axis, const Index& j) const {
    const Split& split = splits_[axis];
    return passes::substitute(
        (split.chunk * plan_.axes[axis].taps + j) * match_.windows[axis].stride + split.phase,
        depth_.position);
  }

  /// Zero beyond the last tap.
  const Expr* read_filter(const Index& column, const Shape& at) {
    Substitution substitution = position(0, column);
    Shape guards;
    for (const auto [axis, window] : llvm::enumerate(match_.windows)) {
      const Index tap = tap_of(axis, at[axis]);
      const SymInt last = extent_of(window.tap) - 1;
      const bool is_ragged = (last + 1) % (plan_.axes[axis].taps * window.stride) != 0;
      if (is_ragged) guards.push_back(last - tap);
      substitution[id_of(window.tap)] = is_ragged ? sym::min(tap, last) : tap;
    }
    const Expr* value = formula_.substitute(match_.filter, substitution);
    llvm::erase_if(guards, sym::provably_nonnegative);
    if (guards.empty()) return value;
    const Expr* exists =
        formula_.make({.kind = Expr::Kind::kInside, .dtype = kBool, .guards = guards});
    return formula_.apply(ScalarOp::kWhere, kFloat32,
                          {exists, value, formula_.constant(kFloat32, 0)});
  }

  Statements transform_image() {
    const Range rows{variables_.add(plan_.rows), valid_rows_};
    llvm::SmallVector<Range, 2> loops = depth_.ranges;
    loops.insert(runs_along_rows_ ? loops.end() : loops.begin(), rows);
    const Range lanes = loops.pop_back_val();
    const auto read = [&](const Shape& at) { return read_image(rows.variable, at); };
    const auto write = [&](const Shape& at, const Expr* value) -> Store {
      return {image_.buffer, image_.at(offset_in(point_shape(), at), image_element(rows.variable)),
              value};
    };
    const Shape outside = with_counters({blocks_.batch, blocks_.rows, depth_.block}, loops);
    return over(loops, transform_tile(&ToomCook::signal, lanes, outside, read, write));
  }

  Range panels() {
    return {variables_.add(plan_.columns / width_), sym::ceil_divide(valid_columns_, width_)};
  }

  /// Unless the filter is shared, each line takes the place of the last.
  Index filter_offset(const Index& point, const Index& panel, const Index& lane) const {
    const Index line = plan_.shared == Shared::kFilter ? line_ : 0;
    const Flattened depth = depth_.counters();
    return filter_.at(line * plan_.axes.back().points() + point,
                      (panel * depth.extent() + depth.position()) * width_ + lane);
  }

  /// For one line of points.
  Statements transform_filter() {
    const Range panel = panels();
    const Index lane = variables_.add(width_);
    std::vector<Range> loops{panel};
    llvm::append_range(loops, depth_.ranges);
    const Shape outside =
        with_counters({blocks_.batch, blocks_.columns, depth_.block, line_}, loops);
    const auto read = [&](int64_t j) {
      const Index column = panel.variable * width_ + lane;
      if (plan_.axes.size() == 1) return read_filter(column, {j});
      Exprs taps;
      for (int64_t i = 0; i < plan_.axes[0].taps; ++i) taps.push_back(read_filter(column, {i, j}));
      return plan_.axes[0].filter().output(formula_, line_, taps);
    };
    const auto write = [&](const Index& point, const Expr* value) -> Store {
      return {filter_.buffer, filter_offset(point, panel.variable, lane), value};
    };

    // A packed filter is padded with zeros. Other unused lanes are cleared: they could be
    // subnormal.
    Statements body;
    Index valid = width_;
    if (match_.columns.extent() % width_ != 0 && !is_packed()) {
      valid = sym::min(width_, valid_columns_ - panel.variable * width_);
      const Index point = variables_.add(plan_.axes.back().points());
      const Block clear{{passes::whole(point), passes::whole(lane)},
                        {write(point, formula_.constant(kFloat32, 0))},
                        outside};
      body = {If{{width_ - 1 - valid}, block(clear)}};
    }
    append(body, pass(plan_.axes.back().filter(), {lane, valid}, outside, read, write));
    return over(loops, std::move(body));
  }

  bool is_packed() const { return packed_width(formula_, match_.filter, match_.columns) > 0; }

  /// While one point is multiplied, fetches a tap of the filter for the block that comes next.
  Prefetch fetch_next_filter(const Index& point, const Index& column) {
    int64_t taps = 1;
    for (const ToomCook& axis : plan_.axes) taps *= axis.taps;
    Index rest = point * taps / points();
    Substitution substitution = position(0, column);
    for (size_t axis = plan_.axes.size(); axis-- > 0;) {
      substitution[id_of(match_.windows[axis].tap)] = tap_of(axis, rest % plan_.axes[axis].taps);
      rest = rest / plan_.axes[axis].taps;
    }
    const Index offset = passes::substitute(match_.filter->index, substitution);
    return {static_cast<int>(match_.filter->code),
            in_next_step(offset, {blocks_.columns, depth_.block}), false};
  }

  Statements multiply() {
    const int64_t height = plan_.tile_height;
    const Index in_line = variables_.add(plan_.axes.back().points());
    const Index point = line_ * plan_.axes.back().points() + in_line;
    const Range panel = panels();
    const Index tile = variables_.add(plan_.rows / height);
    const Index tile_row = variables_.add(height);
    const Index lane = variables_.add(width_);
    const Index row = tile * height + tile_row;
    // Rows past the edge repeat the last one.
    const Index read_row = rows_.extent() % height == 0 ? row : sym::min(row, valid_rows_ - 1);

    const Expr* sum = formula_.apply(
        ScalarOp::kMul, kFloat32,
        {formula_.load(image_.buffer, image_.at(point, image_element(read_row)), enclosing()),
         formula_.load(filter_.buffer, filter_offset(in_line, panel.variable, lane), enclosing())});
    const auto ranges = llvm::filter_to_vector<2>(
        depth_.ranges, [](const Range& range) { return !range.variable.is_constant(); });
    if (!ranges.empty()) {
      sum = formula_.make({.kind = Expr::Kind::kReduce,
                           .dtype = kFloat32,
                           .code = static_cast<int64_t>(Reducer::kSum),
                           .operands = {sum},
                           .ranges = {ranges.begin(), ranges.end()}});
      ReductionLoops& loops = phase_.reductions[sum] = {.ranges = ranges, .cascades = false};
      for (int64_t first = 0; plan_.shared != Shared::kFilter && is_packed() && first < width_;
           first += kCacheLineBytes / 4)
        loops.prefetches.push_back(fetch_next_filter(point, panel.variable * width_ + first));
    }
    const Index offset = sums_.at(point, row * plan_.columns + panel.variable * width_ + lane);
    const Expr* total =
        accumulated(formula_, depth_.block, sum, formula_.load(sums_.buffer, offset, enclosing()));

    const int64_t vectors = tile_vectors(machine_, width_, kFloat32, machine_.vector_registers / 8);
    Statements body =
        loop(lane, 0, width_, {Stores{{sums_.buffer, offset, total}}}, {lanes_, vectors});
    body = loop(tile_row, 0, height, std::move(body), {.unroll = height});
    return over({passes::whole(in_line), panel, {tile, sym::ceil_divide(valid_rows_, height)}},
                std::move(body));
  }

  Statements finish() {
    const Range row{variables_.add(plan_.rows), valid_rows_};
    const Range column{variables_.add(plan_.columns), valid_columns_};
    const Shape task{blocks_.batch, blocks_.rows, blocks_.columns};
    const Shape outside = with_counters(task, row);
    Shape tile = llvm::map_to_vector(plan_.axes, [](const ToomCook& axis) { return axis.outputs; });
    const int results =
        formula_.add_buffer(Space::kScratch, kFloat32, element_count(tile) * plan_.columns);
    const auto result_offset = [&](const Shape& at) {
      return offset_in(tile, at) * plan_.columns + column.variable;
    };
    const auto read = [&](const Shape& at) {
      const Index element = row.variable * plan_.columns + column.variable;
      return formula_.load(sums_.buffer, sums_.at(offset_in(point_shape(), at), element), outside);
    };
    const auto write = [&](const Shape& at, const Expr* value) -> Store {
      return {results, result_offset(at), value};
    };
    Statements body =
        transform_tile(&ToomCook::results, {column.variable, sym::round_up(valid_columns_, lanes_)},
                       outside, read, write);

    Substitution substitution = position(row.variable, column.variable);
    Block rest{{}, nest_.stores, outside};
    Shape at;
    for (const auto [window, axis, split] : llvm::zip(match_.windows, plan_.axes, splits_)) {
      const Index first = passes::substitute(split.tile, substitution) * axis.outputs;
      const Index& i = at.emplace_back(variables_.add(axis.outputs));
      rest.ranges.push_back({i, clipped(axis.outputs, extent_of(window.position), first)});
      substitution[id_of(window.position)] = first + i;
    }
    rest.ranges.push_back(column);
    formula_.replace(rest.stores,
                     {{match_.sum, formula_.load(results, result_offset(at), outside)}});
    formula_.substitute(rest.stores, substitution);
    Statements all = cache_columns({formula_, phase_, machine_}, rest.stores, column, task);
    append(body, block(std::move(rest)));
    append(all, over(row, std::move(body)));
    return all;
  }

  Formula& formula_;
  passes::Variables& variables_;
  const Machine& machine_;
  const Nest& nest_;
  Correlation match_;
  WinogradPlan plan_;
  int64_t lanes_, width_;

  Phase phase_;
  std::vector<Split> splits_;
  Flattened rows_;
  DepthBlocks depth_;
  /// Whether the lanes of the image's transform do, or else along the depth.
  bool runs_along_rows_ = false;
  Blocks blocks_;
  /// The point along the first of two axes.
  Index line_;
  Index valid_rows_, valid_columns_;
  Matrices image_, filter_, sums_;
};

}  // namespace

std::vector<Phase> schedule_winograd(Formula& formula, const Machine& machine, const Nest& nest) {
  std::optional<Correlation> match = match_correlation(formula, machine, nest);
  std::optional<WinogradPlan> plan = match ? plan_winograd(*match, machine) : std::nullopt;
  if (!match || !plan) return {};
  return WinogradScheduler(formula, machine, nest, *std::move(match), *std::move(plan)).run();
}

}  // namespace weft::codegen::cpu
