#include "weft/codegen/cpu/product_match.h"

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/cpu/lanes.h"

namespace weft::codegen::cpu {
namespace {

/// With fewer rows, packing the right operand costs more than it saves.
constexpr int64_t kFewestRows = 4;
/// With fewer elements, a register tile does less work than fetching its rows takes.
constexpr double kSmallestRightOperand = 16;
constexpr int kMostCombiningCost = 4;
constexpr int64_t kMostStreamedRows = 6;
constexpr int64_t kFewestStreamedColumns = 256;

constexpr double kCyclesPerGeneralInstruction = 0.6;

// In cycles for each element.
constexpr double kCopyCost = 0.12;
constexpr double kTransposeCost = 0.3;
constexpr double kGatherCost = 4;
/// Packing waits for main memory, whereas reading the left operand overlaps with arithmetic.
constexpr double kStallCost = 0.7;

/// The cost of moving one element between `offset` and a panel whose lanes run along `columns`.
double move_cost(Formula& formula, const Index& offset, const Flattened& columns) {
  const std::optional<Index> stride = column_stride(formula, offset, columns);
  if (!stride) return kGatherCost;
  return *stride == 0 || *stride == 1 ? kCopyCost : kTransposeCost;
}

/// In cycles; empty if the product cannot run this way round.
std::optional<double> price(Formula& formula, const Machine& machine, const Nest& nest,
                            const Product& product) {
  const passes::Variables& variables = formula.variables;
  const ProductOperands operands = operands_of(formula, product);
  if (!operands.combining_cost || *operands.combining_cost > kMostCombiningCost ||
      operands.right.empty() || operands.left.empty() ||
      operands.left.size() + operands.right.size() > 4 || product.columns.counters.empty()) {
    return std::nullopt;
  }
  if (packed_width(formula, operands.right[0], product.columns) > 0 ||
      streams_right(formula, machine, product))
    return 0;

  const int64_t columns = sym::estimate(product.columns.extent());
  const auto rows = static_cast<double>(sym::estimate(product.rows.extent()));
  const double depth = variables.count(passes::bound_by(product.sum));
  const int64_t width = machine.panel_width(columns, product.sum->dtype);
  const auto padded = static_cast<double>(sym::round_up(columns, width).constant());
  if (rows < kFewestRows || columns < 2 ||
      depth * static_cast<double>(columns) < kSmallestRightOperand)
    return std::nullopt;
  if (product.needs_whole_rows &&
      depth * padded * size_of(product.sum->dtype) > static_cast<double>(2 * machine.l2_bytes)) {
    return std::nullopt;
  }

  // A narrow panel spends more loads on each multiplication.
  const auto lanes = static_cast<double>(machine.lanes(product.sum->dtype));
  double cost =
      rows * padded * depth / (2 * lanes) * (1 + (0.25 * lanes / static_cast<double>(width)));
  for (const Expr* operand : operands.right) {
    const Expr* load = largest_load(formula, operand);
    if (load != nullptr)
      cost +=
          static_cast<double>(columns) * depth * move_cost(formula, load->index, product.columns);
  }
  const auto is_far = [&](double lines) {
    return lines * depth * size_of(product.sum->dtype) > static_cast<double>(4 * machine.l2_bytes);
  };
  if (is_far(static_cast<double>(columns)))
    cost += static_cast<double>(columns) * depth * kStallCost;
  cost += rows * depth * kTransposeCost;
  const Expr* left = largest_load(formula, operands.left[0]);
  if (left != nullptr && is_far(rows) &&
      move_cost(formula, left->index, product.rows) == kCopyCost) {
    cost += rows * depth * 2 * kStallCost;  // It is transposed, and copied in narrow strips.
  }
  if (!product.needs_whole_rows) {
    const double each =
        std::min(move_cost(formula, nest.stores[0].offset, product.columns),
                 move_cost(formula, nest.stores[0].offset, product.rows) + kTransposeCost);
    cost += rows * static_cast<double>(columns) * each * 2;
  }
  return cost * variables.count(variables.used_by(product.batch.counters));
}

}  // namespace

std::optional<Index> column_stride(Formula& formula, const Index& offset,
                                   const Flattened& columns) {
  const Index column = formula.variables.add(columns.extent());
  passes::Substitution flat;
  columns.bind(column, flat);
  return formula.variables.stride(passes::substitute(offset, flat), column);
}

bool has_contiguous_columns(const Formula& formula, const Expr* operand, const Flattened& columns) {
  return is_plain_load(operand) && columns.counters.size() == 1 &&
         formula.variables.stride(operand->index, columns.counters[0]) == 1;
}

bool streams_right(const Formula& formula, const Machine& machine, const Product& product) {
  const ProductOperands operands = operands_of(formula, product);
  const SymInt rows = product.rows.extent();
  const SymInt columns = product.columns.extent();
  const double terms = formula.variables.count(passes::bound_by(product.sum));
  return !product.needs_whole_rows && operands.right.size() == 1 && rows.is_constant() &&
         rows.constant() <= kMostStreamedRows && columns.is_constant() &&
         columns.constant() >= kFewestStreamedColumns &&
         has_contiguous_columns(formula, operands.right[0], product.columns) &&
         terms * static_cast<double>(sym::estimate(columns * product.batch.extent())) *
                 size_of(product.sum->dtype) >
             static_cast<double>(2 * machine.l2_bytes);
}

int64_t packed_width(const Formula& formula, const Expr* operand, const Flattened& columns) {
  if (!is_plain_load(operand) || columns.counters.empty()) return 0;
  const int64_t width = formula.buffers[operand->code].panel_width;
  if (width == 0) return 0;
  // Within a panel, the offset must move by one with the column.
  const Index lane = sym::variable(id_of(columns.counters.back()), width);
  passes::Substitution first_panel;
  columns.bind(lane, first_panel);
  const Index offset = passes::substitute(operand->index, first_panel);
  return formula.variables.stride(offset, lane) == 1 ? width : 0;
}

std::optional<Product> match_product(Formula& formula, const Machine& machine, const Nest& nest) {
  const std::vector<const Expr*> expressions = formula.expressions(nest.stores);
  const Expr* sum = heaviest_sum(formula, expressions);
  if (sum == nullptr || nest.sequential.any() || sum->dtype == kBool) return std::nullopt;
  const auto is_reduction = [](const Expr* expr) { return expr->kind == Expr::Kind::kReduce; };
  if (llvm::any_of(formula.expressions(sum->operands[0]), is_reduction)) return std::nullopt;

  const VariableSet counters = formula.variables.used_by(nest.variables);
  const std::array<VariableSet, 2> sides = find_sides(formula, sum);
  const auto flatten = [&](const VariableSet& set) {
    return Flattened{order_by_stride(formula, formula.variables.list(set), nest.stores[0].offset)};
  };

  std::optional<Product> best;
  double least = 0;
  for (const int side : {1, 0}) {
    const VariableSet& columns = sides[side];
    const VariableSet row_level = sum->free & ~columns;
    Product product{sum, flatten(row_level & ~sides[1 - side]), flatten(sides[1 - side]),
                    flatten(columns)};

    // Everything else must happen within one row of the product, and see the same counters.
    bool fits = passes::contains(counters, row_level) && passes::contains(sum->free, counters);
    fits &= (ragged_counters(formula, nest.stores) & (sides[0] | sides[1])).none();
    product.needs_whole_rows = counters != sum->free;
    for (const Expr* expr : expressions) {
      if (!is_reduction(expr) || expr == sum) continue;
      fits &= passes::contains(expr->free, row_level);
      product.needs_whole_rows = true;
    }
    for (const Store& store : nest.stores) {
      fits &= passes::contains(counters_of(formula, store), row_level);
      product.needs_whole_rows |= counters_of(formula, store) != sum->free;
    }

    // The outer counters of the columns may do better as part of the batch.
    while (fits) {
      const std::optional<double> cost = price(formula, machine, nest, product);
      if (cost && (!best || *cost < least)) std::tie(best, least) = std::pair(product, *cost);
      Shape& across = product.columns.counters;
      if (product.needs_whole_rows || across.size() < 2) break;
      product.batch.counters.push_back(across.front());
      across.erase(across.begin());
    }
  }
  // Columns that fill under half a vector may lose to dot products.
  if (best && 2 * sym::estimate(best->columns.extent()) <= machine.lanes(sum->dtype) &&
      kCyclesPerGeneralInstruction * choose_lanes(formula, machine, whole_block(nest)).cost <
          least) {
    return std::nullopt;
  }
  return best;
}

}  // namespace weft::codegen::cpu
