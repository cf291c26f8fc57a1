// Winograd's schedule of a convolution. Tiles of the image and of the filter are transformed so
// that their correlation is one matrix product for each of a few points:
//
//   for each block of tiles, and each group of the worker's panels of columns:
//     for each block of the depth:
//       transform the image, which then stays in L2
//       for each panel:
//         for each line of points:
//           transform the filter, which then stays in L1
//           for each point: sum the product, in register tiles
//         after the last block: transform the sums back, and run the rest of the nest
//
// Transforming again costs less than fetching what another core has transformed, and the filter
// comes from memory at its own size, not four times that.

#include "weft/codegen/cpu/winograd.h"

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/cpu/product_match.h"
#include "weft/runtime/check.h"

namespace weft::codegen::cpu {
namespace {

using passes::Substitution;

SymInt count_of(const Index& counter) { return counter.is_constant() ? 1 : extent_of(counter); }

Statements over(llvm::ArrayRef<Range> ranges, Statements body) {
  for (const Range& range : llvm::reverse(ranges))
    body = loop(range.variable, 0, range.count, std::move(body));
  return body;
}

Statements over(const Index& counter, Statements body) {
  return over(Range{counter, count_of(counter)}, std::move(body));
}

Shape with_counters(Shape counters, llvm::ArrayRef<Range> ranges) {
  for (const Range& range : ranges) counters.push_back(range.variable);
  return counters;
}

Index offset_in(const Shape& shape, const Shape& at) {
  Index offset;
  for (const auto [size, index] : llvm::zip_equal(shape, at)) offset = offset * size + index;
  return offset;
}

/// Matrices in scratch memory.
struct Matrices {
  int buffer = -1;
  SymInt pitch;

  Index at(const Index& matrix, const Index& element) const { return matrix * pitch + element; }
};

class WinogradScheduler {
 public:
  WinogradScheduler(const Context& context, const Nest& nest, Correlation match, WinogradPlan plan)
      : context_(context),
        formula_(context.formula),
        variables_(formula_.variables),
        nest_(nest),
        match_(std::move(match)),
        plan_(std::move(plan)),
        lanes_(context.machine.lanes(kFloat32)),
        width_(match_.panel_width),
        panels_(sym::ceil_divide(match_.columns.extent(), width_)),
        rows_{match_.rows} {
    split_windows();
    for (const ToomCook& axis : plan_.axes) {
      points_.push_back(axis.points());
      outputs_.push_back(axis.outputs);
    }
    const SymInt row_blocks = sym::ceil_divide(rows_.extent(), plan_.rows);
    row_block_ = variables_.add(match_.batch.extent() * row_blocks);
    group_ = variables_.add(sym::ceil_divide(panels_, plan_.panels));
    in_group_ = variables_.add(plan_.panels);
    panel_ = variables_.add(panels_);
    line_ = variables_.add(element_count(points_) / points_.back());
    batch_ = row_block_ / row_blocks;
    first_row_ = row_block_ % row_blocks * plan_.rows;
    valid_rows_ = clipped(plan_.rows, rows_.extent(), first_row_);
    valid_columns_ = clipped(width_, match_.columns.extent(), panel_ * width_);

    const SymInt depth = depth_.counters().extent();
    image_ = allocate(element_count(points_), depth * plan_.rows);
    filter_ = allocate(points_.back(), depth * width_);
    sums_ = allocate(element_count(points_) * (depth_.block.is_constant() ? 1 : plan_.panels),
                     plan_.rows * width_);
  }

  Statements run() {
    const SymInt tasks = count_of(row_block_) * panels_;
    const SymInt depth = count_of(depth_.block) * depth_.counters().extent();
    context_.phase.useful_workers = useful_workers(
        tasks * depth * element_count(points_) * plan_.rows * width_ / lanes_, tasks);
    const auto [first, last] = share_of(tasks);
    const Index begin = sym::max(first - row_block_ * panels_, 0);
    const Index count = sym::min(last - row_block_ * panels_, panels_) - begin;

    Statements line = transform_filter();
    append(line, multiply());
    Statements panel = over(line_, std::move(line));
    panel.emplace_back(If{{depth_.block + 1 - count_of(depth_.block)}, finish()});
    const Index skipped = group_ * plan_.panels;
    Statements body = transform_image();
    append(body, loop(in_group_, 0, sym::min(count - skipped, plan_.panels),
                      {Let{panel_, begin + skipped + in_group_, std::move(panel)}}));
    body =
        loop(group_, 0, sym::ceil_divide(count, plan_.panels), over(depth_.block, std::move(body)));

    std::string& summary = context_.phase.summary = "Winograd";
    for (const ToomCook& axis : plan_.axes)
      summary += concat(" F(", axis.outputs, ",", axis.taps, ")");
    summary +=
        concat(" of ", rows_.extent(), "x", depth, " by ", match_.columns.extent(), " columns in ",
               plan_.rows, "x", depth_.counters().extent(), "x", plan_.panels * width_, " blocks");
    return loop(row_block_, first / panels_, sym::ceil_divide(last, panels_), std::move(body));
  }

 private:
  /// A window's position is `tile * outputs + i`, its tap `(chunk * taps + j) * stride + phase`.
  struct Split {
    Index tile, chunk, phase;
  };
  template <class At>
  using Read = llvm::function_ref<const Expr*(const At&)>;
  template <class At>
  using Write = llvm::function_ref<Store(const At&, const Expr*)>;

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

  int scratch(const SymInt& elements) {
    return formula_.add_buffer(KernelBuffer::Space::kScratch, kFloat32, elements);
  }

  /// An odd number of cache lines each, so that they fall into different sets.
  Matrices allocate(const SymInt& count, const SymInt& elements) {
    constexpr int64_t kLine = kCacheLine / 4;
    const SymInt pitch = sym::round_up(elements, 2 * kLine) + kLine;
    return {scratch(count * pitch), pitch};
  }

  // The counters of the loops around each part.
  Shape around_image() const { return {row_block_, group_, depth_.block}; }
  Shape around_panel() const { return followed_by(around_image(), {in_group_, panel_}); }
  Shape around_line() const { return followed_by(around_panel(), {line_}); }

  /// The sum's counters in this block, at one of its rows and one lane of the panel.
  Substitution position(const Index& row, const Index& lane) const {
    Substitution substitution = depth_.position;
    match_.batch.bind(batch_, substitution);
    rows_.bind(first_row_ + row, substitution);
    match_.columns.bind(panel_ * width_ + lane, substitution);
    return substitution;
  }

  Index image_offset(const Index& point, const Index& row) const {
    const Flattened depth = depth_.counters();
    return image_.at(point, runs_along_rows_ ? depth.position() * plan_.rows + row
                                             : row * depth.extent() + depth.position());
  }
  Index filter_offset(const Index& in_line, const Index& lane) const {
    return filter_.at(in_line, depth_.counters().position() * width_ + lane);
  }
  Index sum_offset(const Index& point, const Index& row, const Index& lane) const {
    const Index slot = depth_.block.is_constant() ? 0 : in_group_;
    return sums_.at(slot * element_count(points_) + point, row * width_ + lane);
  }

  /// Stores the transform of what `read` gives, for each value of `lanes`.
  Statements pass(const Transform& transform, const Range& lanes, const Shape& outside,
                  Read<Index> read, Write<Index> write) {
    Exprs inputs;
    for (int64_t i = 0; i < transform.inputs(); ++i) inputs.push_back(read(i));
    Block block{{lanes}, {}, outside};
    for (const Expr* value : transform(formula_, inputs))
      block.stores.push_back(write(std::ssize(block.stores), value));
    return schedule_block(context_, std::move(block));
  }

  /// Transforms a tile along each of its axes in turn.
  Statements transform_tile(Transform (ToomCook::*which)() const, const Range& lanes,
                            const Shape& outside, Read<Shape> read, Write<Shape> write) {
    const Transform last = (plan_.axes.back().*which)();
    if (plan_.axes.size() == 1) {
      return pass(
          last, lanes, outside, [&](const Index& j) { return read({j}); },
          [&](const Index& j, const Expr* value) { return write({j}, value); });
    }
    const Transform first = (plan_.axes.front().*which)();
    const Shape shape{first.outputs(), last.inputs(), count_of(lanes.variable)};
    const int halfway = scratch(element_count(shape));
    const Index row = variables_.add(first.outputs());
    const Index column = variables_.add(last.inputs());
    Statements down = pass(
        first, lanes, followed_by(outside, {column}),
        [&](const Index& i) { return read({i, column}); },
        [&](const Index& i, const Expr* value) -> Store {
          return {halfway, offset_in(shape, {i, column, lanes.variable}), value};
        });
    Statements across = pass(
        last, lanes, followed_by(outside, {row}),
        [&](const Index& j) {
          return formula_.load(halfway, offset_in(shape, {row, j, lanes.variable}), outside);
        },
        [&](const Index& j, const Expr* value) { return write({row, j}, value); });
    Statements both = over(column, std::move(down));
    append(both, over(row, std::move(across)));
    return both;
  }

  /// A tile that sticks out of the image repeats its edge, which no result that is kept depends on.
  const Expr* read_image(const Index& row, const Shape& at) {
    const Substitution here = position(row, 0);
    Substitution substitution = here;
    for (const auto [window, axis, split, i] : llvm::zip(match_.windows, plan_.axes, splits_, at)) {
      const SymInt end = (extent_of(window.position) - 1) * window.stride + extent_of(window.tap);
      const Index step = split.tile * axis.outputs + split.chunk * axis.taps + i;
      const Index index =
          end % window.stride == 0
              ? sym::min(step, end / window.stride - 1) * window.stride + split.phase
              : sym::min(step * window.stride + split.phase, end - 1);
      substitution[id_of(window.position)] = 0;
      substitution[id_of(window.tap)] = passes::substitute(index, here);
    }
    return formula_.substitute(match_.image, substitution);
  }

  Statements transform_image() {
    const Range rows{variables_.add(plan_.rows), valid_rows_};
    llvm::SmallVector<Range, 2> loops = depth_.ranges;
    loops.insert(runs_along_rows_ ? loops.end() : loops.begin(), rows);
    const Range lanes = loops.pop_back_val();
    const auto read = [&](const Shape& at) { return read_image(rows.variable, at); };
    const auto write = [&](const Shape& at, const Expr* value) -> Store {
      return {image_.buffer, image_offset(offset_in(points_, at), rows.variable), value};
    };
    return over(loops, transform_tile(&ToomCook::signal, lanes,
                                      with_counters(around_image(), loops), read, write));
  }

  Index tap_of(size_t axis, const Index& j) const {
    const Split& split = splits_[axis];
    return passes::substitute(
        (split.chunk * plan_.axes[axis].taps + j) * match_.windows[axis].stride + split.phase,
        depth_.position);
  }

  /// Zero beyond the last tap.
  const Expr* read_filter(const Index& lane, const Shape& at) {
    Substitution substitution = position(0, lane);
    Shape guards;
    for (const auto [axis, window] : llvm::enumerate(match_.windows)) {
      const Index tap = tap_of(axis, at[axis]);
      const SymInt last = extent_of(window.tap) - 1;
      const bool is_ragged = (last + 1) % (plan_.axes[axis].taps * window.stride) != 0;
      if (is_ragged && !sym::provably_nonnegative(last - tap)) guards.push_back(last - tap);
      substitution[id_of(window.tap)] = is_ragged ? sym::min(tap, last) : tap;
    }
    const Expr* value = formula_.substitute(match_.filter, substitution);
    if (guards.empty()) return value;
    const Expr* exists = inside(formula_, guards);
    return formula_.apply(ScalarOp::kWhere, kFloat32,
                          {exists, value, formula_.constant(kFloat32, 0)});
  }

  bool is_packed() const { return packed_width(formula_, match_.filter, match_.columns) > 0; }

  Statements transform_filter() {
    const Index lane = variables_.add(width_);
    const Shape outside = with_counters(around_line(), depth_.ranges);
    const auto read = [&](const Index& j) {
      if (plan_.axes.size() == 1) return read_filter(lane, {j});
      Exprs taps;
      for (int64_t i = 0; i < plan_.axes[0].taps; ++i) taps.push_back(read_filter(lane, {i, j}));
      return plan_.axes[0].filter().output(formula_, line_, taps);
    };
    const auto write = [&](const Index& point, const Expr* value) -> Store {
      return {filter_.buffer, filter_offset(point, lane), value};
    };

    // A packed filter is padded with zeros. Other unused lanes could be subnormal, and slow.
    const Index valid = is_packed() ? width_ : valid_columns_;
    Statements body;
    if (valid != width_) {
      const Index element = variables_.add(formula_.buffers[filter_.buffer].elements);
      const Store zero{filter_.buffer, element, formula_.constant(kFloat32, 0)};
      body = {
          If{{width_ - 1 - valid}, schedule_block(context_, {{passes::whole(element)}, {zero}})}};
    }
    append(body, over(depth_.ranges,
                      pass(plan_.axes.back().filter(), {lane, valid}, outside, read, write)));
    return body;
  }

  /// While one point is multiplied, fetches its share of the filter that is transformed next.
  std::vector<Prefetch> fetch_next_filter(const Index& point) {
    constexpr int64_t kLine = kCacheLine / 4;
    const int64_t lines_in_tap = llvm::divideCeilSigned(width_, kLine);
    int64_t lines = lines_in_tap;
    for (const ToomCook& axis : plan_.axes) lines *= axis.taps;
    const int64_t points = element_count(points_).constant();
    const int64_t share = llvm::divideCeilSigned(lines, points);
    const Shape steps{depth_.block, in_group_};

    std::vector<Prefetch> prefetches;
    for (int64_t i = 0; i < share; ++i) {
      const Index line = (point * share + i) * lines / (points * share);
      Substitution substitution = position(0, line % lines_in_tap * kLine);
      Index tap = line / lines_in_tap;
      for (size_t axis = plan_.axes.size(); axis-- > 0;) {
        substitution[id_of(match_.windows[axis].tap)] = tap_of(axis, tap % plan_.axes[axis].taps);
        tap = tap / plan_.axes[axis].taps;
      }
      Index offset = in_next_step(passes::substitute(match_.filter->index, substitution), steps);
      if (!panel_.is_constant()) {
        const Index next_panel = panel_ - in_group_ + in_next_step(in_group_, steps);
        offset = passes::substitute(offset, {{id_of(panel_), next_panel}});
      }
      prefetches.push_back({static_cast<int>(match_.filter->code), offset, false});
    }
    return prefetches;
  }

  Statements multiply() {
    const int64_t height = plan_.tile_height;
    const Index in_line = variables_.add(points_.back());
    const Index point = line_ * points_.back() + in_line;
    const Index tile = variables_.add(plan_.rows / height);
    const Index tile_row = variables_.add(height);
    const Index lane = variables_.add(width_);
    const Index row = tile * height + tile_row;
    // Rows past the edge repeat the last one.
    const Index read_row = rows_.extent() % height == 0 ? row : sym::min(row, valid_rows_ - 1);

    const Expr* term = formula_.apply(
        ScalarOp::kMul, kFloat32,
        {formula_.load(image_.buffer, image_offset(point, read_row), around_line()),
         formula_.load(filter_.buffer, filter_offset(in_line, lane), around_line())});
    const Expr* sum = reduce(formula_, Reducer::kSum, term, depth_.ranges);
    if (sum != term) {
      ReductionLoops& loops = context_.phase.reductions[sum] = {
          .ranges = {sum->ranges.begin(), sum->ranges.end()}, .cascades = false};
      const bool is_far = sym::estimate(match_.columns.extent() * count_of(depth_.block) *
                                        depth_.counters().extent() * element_count(points_)) >
                          context_.machine.l2_bytes;
      if (is_far && is_packed()) loops.prefetches = fetch_next_filter(point);
    }
    const Index offset = sum_offset(point, row, lane);
    const Expr* total = accumulated(formula_, depth_.block, sum,
                                    formula_.load(sums_.buffer, offset, around_line()));

    const Machine& machine = context_.machine;
    const int64_t vectors = tile_vectors(machine, width_, kFloat32, machine.vector_registers / 8);
    Statements body =
        loop(lane, 0, width_, {Stores{{sums_.buffer, offset, total}}}, {lanes_, vectors});
    body = loop(tile_row, 0, height, std::move(body), {.unroll = height});
    return over({passes::whole(in_line), {tile, sym::ceil_divide(valid_rows_, height)}},
                std::move(body));
  }

  /// Transforms the sums of one row into `results`, where its tile starts at `first`.
  Statements transform_sums(const Index& row, int results, const Index& first) {
    const Index lane = variables_.add(width_);
    const Shape outside = followed_by(around_panel(), {row});
    const auto read = [&](const Shape& at) {
      return formula_.load(sums_.buffer, sum_offset(offset_in(points_, at), row, lane), outside);
    };
    const auto write = [&](const Shape& at, const Expr* value) -> Store {
      return {results, (first + offset_in(outputs_, at)) * width_ + lane, value};
    };
    return transform_tile(&ToomCook::results, passes::whole(lane), outside, read, write);
  }

  /// The nest's stores for the element `at` of a tile, whose sum is `result`.
  Stores rest_of_nest(const Index& row, const Shape& at, const Index& lane, const Expr* result) {
    Substitution substitution = position(row, lane);
    for (const auto [window, split, size, i] : llvm::zip(match_.windows, splits_, outputs_, at))
      substitution[id_of(window.position)] =
          passes::substitute(split.tile, substitution) * size + i;
    Stores stores = nest_.stores;
    formula_.replace(stores, {{match_.sum, result}});
    formula_.substitute(stores, substitution);
    return stores;
  }

  Statements finish() {
    const Range row{variables_.add(plan_.rows), valid_rows_};
    const Range lane{variables_.add(width_), valid_columns_};
    const SymInt size = element_count(outputs_);
    // The tiles of a filter's gradient follow each other in memory, and are stored in one run.
    const bool is_one_run =
        runs_along_rows_ &&
        std::ranges::equal(match_.windows, outputs_, {},
                           [](const Window& each) { return extent_of(each.position); });
    const int results = scratch((is_one_run ? plan_.rows : 1) * size * width_);
    Statements body = transform_sums(row.variable, results, is_one_run ? row.variable * size : 0);

    Block rest{{}, {}, around_panel()};
    Shape at;
    Index own_row = row.variable;
    Index element;
    if (is_one_run) {
      body = over(row, std::move(body));
      element = variables_.add(plan_.rows * size);
      rest.ranges.push_back({element, valid_rows_ * size});
      own_row = element / size;
      at = outputs_.size() == 1 ? Shape{element % size}
                                : Shape{element % size / outputs_[1], element % outputs_[1]};
    } else {
      rest.enclosing.push_back(row.variable);
      for (const auto [window, split, count] : llvm::zip(match_.windows, splits_, outputs_)) {
        const Index first = passes::substitute(split.tile, position(row.variable, 0)) * count;
        rest.ranges.push_back({at.emplace_back(variables_.add(count)),
                               clipped(count, extent_of(window.position), first)});
      }
      element = offset_in(outputs_, at);
    }
    rest.ranges.push_back(lane);
    rest.stores =
        rest_of_nest(own_row, at, lane.variable,
                     formula_.load(results, element * width_ + lane.variable, rest.enclosing));
    Statements all = cache_columns(context_, rest.stores, lane, around_panel());
    append(body, schedule_block(context_, std::move(rest)));
    append(all, is_one_run ? std::move(body) : over(row, std::move(body)));
    return all;
  }

  const Context& context_;
  Formula& formula_;
  passes::Variables& variables_;
  const Nest& nest_;
  Correlation match_;
  WinogradPlan plan_;
  int64_t lanes_, width_;
  SymInt panels_;
  /// The sizes of a transformed tile, and of a tile of results.
  Shape points_, outputs_;

  std::vector<Split> splits_;
  Flattened rows_;
  DepthBlocks depth_;
  /// Whether the lanes of the image's transform do, or else along the depth.
  bool runs_along_rows_ = false;

  // Loop counters, from the outermost. A line is one point along the first of two axes.
  Index row_block_, group_, in_group_, panel_, line_;
  Index batch_, first_row_, valid_rows_, valid_columns_;
  Matrices image_, filter_, sums_;
};

}  // namespace

std::optional<Statements> schedule_winograd(const Context& context, const Nest& nest) {
  std::optional<Correlation> match = match_correlation(context.formula, context.machine, nest);
  std::optional<WinogradPlan> plan = match ? plan_winograd(*match, context.machine) : std::nullopt;
  if (!match || !plan) return std::nullopt;
  return WinogradScheduler(context, nest, *std::move(match), *std::move(plan)).run();
}

}  // namespace weft::codegen::cpu
