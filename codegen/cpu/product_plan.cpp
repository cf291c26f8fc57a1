#include "weft/codegen/cpu/product_plan.h"

#include <bit>
#include <numeric>

#include <llvm/ADT/STLExtras.h>

namespace weft::codegen::cpu {
namespace {

constexpr int64_t kRowsThatHidePacking = 256;
constexpr int64_t kColumnsThatHideCopying = 256;
/// A right operand that is read once, as it lies, is read in this many runs at a time, each of up
/// to this many bytes.
constexpr int64_t kStreams = 8;
constexpr int64_t kLongestStream = 8192;

}  // namespace

ProductPlan::ProductPlan(const Context& context, const Nest& nest, Product matched)
    : formula(context.formula),
      machine(context.machine),
      product(std::move(matched)),
      dtype(product.sum->dtype),
      lanes(machine.lanes(dtype)),
      rows(product.rows.extent()),
      columns(product.columns.extent()),
      operands(operands_of(formula, product)),
      streams_(streams_right(formula, machine, product)) {
  choose_register_tile();
  block_depth();
  choose_group_width();
  choose_strip_height(nest);
  add_counters();
}

const Expr* ProductPlan::at(const Expr* expr, const Flattened& side, const Index& offset) const {
  passes::Substitution substitution = position;
  side.bind(offset, substitution);
  return formula.substitute(expr, substitution);
}

bool ProductPlan::is_far(int64_t buffer) const {
  const KernelBuffer& about = formula.buffers[buffer];
  return about.space == KernelBuffer::Space::kCaller &&
         sym::estimate(about.elements) * size_of(about.dtype) >= machine.l2_bytes / 2;
}

bool ProductPlan::is_packed() const {
  return packed_width(formula, operands.right[0], product.columns) > 0;
}

bool ProductPlan::is_read_in_place(const Expr* right) const {
  return streams_ || packed_width(formula, right, product.columns) == panel_width ||
         (has_contiguous_columns(formula, right, product.columns) && columns == panel_width);
}

bool ProductPlan::has_contiguous_rows(const Expr* left) const {
  const Expr* load = largest_load(formula, left);
  return load != nullptr && !product.rows.counters.empty() &&
         formula.variables.stride(load->index, product.rows.counters.back()) == 1;
}

bool ProductPlan::is_transposed(const Expr* left) const {
  if (!has_contiguous_rows(left) || whole_depth_.counters.empty()) return false;
  const std::optional<Index> step =
      formula.variables.stride(largest_load(formula, left)->index, whole_depth_.counters.back());
  return step && sym::estimate(*step * whole_depth_.extent()) * size_of(dtype) > machine.l2_bytes;
}

Statements ProductPlan::in_last_block(Statements body) const {
  if (depth.block.is_constant() || body.empty()) return body;
  return {If{{depth.block + 1 - extent_of(depth.block)}, std::move(body)}};
}

/// Whether the rows make tiles of `height` and of one less.
bool ProductPlan::divides_evenly(int64_t height) const {
  return rows.is_constant() &&
         sym::ceil_divide(rows, height).constant() * (height - 1) < rows.constant();
}

void ProductPlan::choose_register_tile() {
  if (streams_) {
    tile_height = rows.constant();
    tile_vectors = static_cast<int64_t>(std::bit_floor<uint64_t>(
        (machine.vector_registers - 1) / std::max<int64_t>(tile_height + 1, 3)));
    panel_width = tile_vectors * lanes;
    return;
  }
  panel_width = packed_width(formula, operands.right[0], product.columns);
  if (panel_width == 0) panel_width = machine.panel_width(sym::estimate(columns), dtype);

  tile_vectors = cpu::tile_vectors(machine, panel_width, dtype, machine.vector_registers / 8);
  const int64_t spare =
      (tile_vectors * std::ssize(operands.right)) + 1 + operands.combining_cost.value_or(0);
  const int64_t tallest = tallest_tile(machine, tile_vectors, spare);
  tile_height = divides_evenly(tallest) ? tallest : cpu::tile_height(rows, tallest);
}

/// Orders the summed loops as one operand lies in memory, and cuts them so that a panel fits the
/// cache. That is the left operand, unless it has too few rows to hide packing out of order.
void ProductPlan::block_depth() {
  const Expr* right = operands.right[0];
  const bool follows_right = sym::estimate(rows) < kRowsThatHidePacking && is_plain_load(right);
  Expr leader = *product.sum;
  leader.operands = {follows_right ? right : operands.left[0]};
  depth.ranges = order_ranges(formula, &leader);
  whole_depth_ = depth.counters();

  // Each group of panels reads the left operand again, so groups are wider if that means copying
  // it. So they are if the right operand's rows come from memory, which wants long runs.
  const auto is_copied = [&](const Expr* left) {
    return !is_plain_load(left) || is_transposed(left);
  };
  copies_operand_ = llvm::any_of(operands.left, is_copied) ||
                    (follows_right && is_far(right->code) && !is_read_in_place(right) &&
                     has_contiguous_columns(formula, right, product.columns));
  const int64_t panels =
      std::min<int64_t>(sym::ceil_divide(sym::estimate(columns), panel_width).constant(),
                        copies_operand_ ? kColumnsThatHideCopying / panel_width : 1);
  const int64_t deepest =
      streams_ ? kStreams
               : machine.packed_operand_bytes() / (panels * panel_width * size_of(dtype));
  if (product.needs_whole_rows || sym::estimate(whole_depth_.extent()) <= deepest) return;
  depth =
      cut_depth(formula.variables, depth.ranges, panels > 1 || streams_ ? deepest : deepest / 2);
  position = depth.position;
}

/// Wider groups read the left operand less often. They must still fit the cache, and leave enough
/// groups that workers do not each pack the same panels.
void ProductPlan::choose_group_width() {
  if (product.needs_whole_rows) {
    group_width = sym::round_up(columns, panel_width);
    return;
  }
  const int64_t panels = sym::ceil_divide(sym::estimate(columns), panel_width).constant();
  if (streams_) {
    const int64_t pairs =
        llvm::divideCeilSigned(panels * panel_width * size_of(dtype), 2 * kLongestStream);
    group_width = llvm::divideCeilSigned(panels, 2 * pairs) * panel_width;
    return;
  }
  const int64_t steps = sym::estimate(depth.counters().extent());
  const int64_t fitting = machine.packed_operand_bytes() / (steps * panel_width * size_of(dtype));
  const bool left_stays_cached =
      sym::estimate(rows) * steps * size_of(dtype) <= machine.l2_bytes / 2;
  const bool rows_are_plenty = sym::estimate(rows * product.batch.extent()) >= kRowsThatHidePacking;
  // A shallow product is bound by writing its result, which wants long runs.
  const int64_t most = steps < kStepsOfLatency ? 128 : 16;
  int64_t count = std::clamp<int64_t>(fitting, 1, std::min(panels, most));
  if (left_stays_cached && !rows_are_plenty && !copies_operand_) count = 1;
  // A tile of few rows spans several panels.
  const int64_t fewest_rows = rows.is_constant() ? tile_height : 1;
  if (is_read_in_place(operands.right[0]))
    count =
        std::max(count, std::min(kSumsThatHideLatency * lanes / fewest_rows / panel_width, panels));
  while (panels % count != 0 && panels < 8 * count) --count;
  group_width = count * panel_width;
}

/// Blocks that run their lanes along the rows need whole vectors of them.
void ProductPlan::choose_strip_height(const Nest& nest) {
  const bool stores_columns =
      product.needs_whole_rows ||
      formula.variables.stride(nest.stores[0].offset, product.columns.counters.back()) == 1;
  const bool copies_rows =
      llvm::any_of(operands.left, [&](const Expr* left) { return is_transposed(left); });
  strip_height =
      streams_ || (stores_columns && !copies_rows) ? tile_height : std::lcm(tile_height, lanes);
  has_lower_tiles =
      strip_height == tile_height && rows % tile_height != 0 && divides_evenly(tile_height);
}

/// Two workers then each keep their own rows from kernel to kernel: of activations, or of the
/// weights that a gradient updates. The price is reading the right operand twice.
bool ProductPlan::prefers_halves_of_rows() const {
  const bool is_small_gradient =
      has_contiguous_rows(operands.left[0]) &&
      has_contiguous_columns(formula, operands.right[0], product.columns) &&
      sym::estimate(whole_depth_.extent() * columns) * size_of(dtype) <= machine.l2_bytes;
  return sym::estimate(rows) >= 2 * kRowsThatHideWeights && (is_packed() || is_small_gradient);
}

void ProductPlan::add_counters() {
  const SymInt across = product.needs_whole_rows ? 1 : sym::ceil_divide(columns, group_width);
  const int64_t halves = across != 1 && prefers_halves_of_rows() ? 2 : 1;
  groups = product.batch.extent() * halves * across;
  strips = sym::ceil_divide(rows, strip_height);
  strips_in_group = sym::ceil_divide(strips, halves);

  passes::Variables& variables = formula.variables;
  group = variables.add(groups);
  strip = variables.add(strips);
  panel = variables.add(group_width / panel_width);
  tile = variables.add(strip_height / tile_height);
  tile_row = variables.add(tile_height);
  lane = variables.add(panel_width);

  product.batch.bind(group / (across * halves), position);
  first_strip = group / across % halves * strips_in_group;
  first_column = group % across * group_width;
  valid_columns = product.needs_whole_rows ? columns : clipped(group_width, columns, first_column);
  first_row = strip * strip_height;
  valid_rows = clipped(strip_height, rows, first_row);
  if (has_lower_tiles) {
    const Index past_tall = strip - (rows - strips * (strip_height - 1));
    first_row = first_row - sym::max(past_tall, 0);
    valid_rows = strip_height - sym::min(sym::max(past_tall + 1, 0), 1);
  }
}

}  // namespace weft::codegen::cpu
