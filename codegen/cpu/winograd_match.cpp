#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/cpu/product_match.h"
#include "weft/codegen/cpu/winograd.h"

namespace weft::codegen::cpu {
namespace {

/// Each further one would multiply the error and the transformed operands' size.
constexpr size_t kMostWindows = 2;

std::optional<Window> find_window(Formula& formula, const Expr* image, const Index& position,
                                  const Shape& depth) {
  const Index& offset = largest_load(formula, image)->index;
  const std::optional<Index> step = formula.variables.stride(offset, position);
  for (const Index& tap : depth) {
    const std::optional<Index> tap_step = formula.variables.stride(offset, tap);
    if (!step || !tap_step || !sym::provably_less(0, *tap_step) || !extent_of(tap).is_constant())
      continue;
    const Index stride = *step / *tap_step;
    if (!stride.is_constant() || stride.constant() < 1 ||
        stride.constant() >= extent_of(tap).constant())
      continue;
    const passes::Substitution slid{{id_of(position), 0}, {id_of(tap), position * stride + tap}};
    if (formula.substitute(image, slid) == image) return Window{position, tap, stride.constant()};
  }
  return std::nullopt;
}

std::optional<Index> find_contiguous(const Formula& formula, const Correlation& match) {
  Shape candidates = match.depth;
  for (const Window& window : match.windows) {
    if (window.stride > 1 && extent_of(window.tap) % window.stride == 0)
      candidates.push_back(window.tap);
  }
  if (match.rows.size() == 1) candidates.push_back(match.rows[0]);
  const Index& offset = largest_load(formula, match.image)->index;
  const auto found = llvm::find_if(candidates, [&](const Index& counter) {
    return formula.variables.stride(offset, counter) == 1;
  });
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

/// The nest's only reduction, if that is a sum of products, one for each element that is stored.
const Expr* sole_sum(const Formula& formula, const Nest& nest) {
  const auto reductions = llvm::filter_to_vector(
      formula.expressions(nest.stores), [](const Expr* expr) { return !expr->ranges.empty(); });
  if (reductions.size() != 1 || nest.sequential.any()) return nullptr;
  const Expr* sum = reductions[0];
  const auto is_elementwise = [&](const Store& store) {
    return counters_of(formula, store) == sum->free;
  };
  const bool fits = sum->kind == Expr::Kind::kReduce && sum->reducer() == Reducer::kSum &&
                    sum->dtype == kFloat32 && sum->operands[0]->is(ScalarOp::kMul) &&
                    sum->guards.empty() && sum->free == formula.variables.used_by(nest.variables) &&
                    llvm::all_of(nest.stores, is_elementwise);
  return fits ? sum : nullptr;
}

}  // namespace

std::optional<Correlation> match_correlation(Formula& formula, const Machine& machine,
                                             const Nest& nest) {
  const Expr* sum = sole_sum(formula, nest);
  if (sum == nullptr) return std::nullopt;
  const auto in_order = [&](const VariableSet& set, const Index& offset) {
    return order_by_stride(formula, formula.variables.list(set), offset);
  };
  for (const int side : {0, 1}) {
    const Expr* image = sum->operands[0]->operands[side];
    const Expr* filter = sum->operands[0]->operands[1 - side];
    const Expr* load = largest_load(formula, image);
    if (load == nullptr || largest_load(formula, filter) == nullptr) break;

    const Index& stored = nest.stores[0].offset;
    Correlation match{};
    match.sum = sum;
    match.image = image;
    match.filter = filter;
    match.batch = {in_order(sum->free & image->free & filter->free, stored)};
    match.columns = {in_order(sum->free & ~image->free, stored)};
    match.depth = in_order(passes::bound_by(sum), load->index);
    for (const Index& row : llvm::reverse(in_order(sum->free & ~filter->free, load->index))) {
      const std::optional<Window> window = match.windows.size() < kMostWindows
                                               ? find_window(formula, image, row, match.depth)
                                               : std::nullopt;
      if (window) {
        match.windows.insert(match.windows.begin(), *window);
        match.depth.erase(llvm::find(match.depth, window->tap));
      } else {
        match.rows.insert(match.rows.begin(), row);
      }
    }
    if (match.windows.empty() || match.columns.counters.empty()) continue;

    match.contiguous = find_contiguous(formula, match);
    const int64_t packed = packed_width(formula, filter, match.columns);
    match.has_contiguous_columns =
        packed > 0 ||
        column_stride(formula, largest_load(formula, filter)->index, match.columns) == 1;
    match.panel_width =
        packed > 0 ? packed : machine.panel_width(sym::estimate(match.columns.extent()), kFloat32);
    return match;
  }
  return std::nullopt;
}

}  // namespace weft::codegen::cpu
