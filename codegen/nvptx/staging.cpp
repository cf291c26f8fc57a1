#include "weft/codegen/nvptx/staging.h"

#include <llvm/ADT/STLExtras.h>

namespace weft::codegen::nvptx {
namespace {

constexpr int64_t kFewestBytesCopied = 4;

bool is_zero(const Expr* value) { return value->kind == Expr::Kind::kConstant && value->code == 0; }

/// The load that `value` is, apart from padding with zeros; null if it is more.
const Expr* padded_load(const Expr* value) {
  while (value->is(ScalarOp::kWhere) && value->operands[0]->kind == Expr::Kind::kInside &&
         is_zero(value->operands[2]))
    value = value->operands[1];
  return value->kind == Expr::Kind::kLoad ? value : nullptr;
}

/// Where such a value is its load.
Shape guards_of(const Expr* value) {
  Shape guards = padded_load(value)->guards;
  for (; value->kind != Expr::Kind::kLoad; value = value->operands[1]) {
    for (const Index& guard : value->operands[0]->guards) {
      if (!llvm::is_contained(guards, guard)) guards.push_back(guard);
    }
  }
  return guards;
}

bool lies_in_runs(Formula& formula, const Expr* value, const Flattened& along, int64_t width) {
  if (along.extent() % width != 0) return false;
  passes::Variables& variables = formula.variables;
  const Index lane = variables.add(width);
  Substitution position;
  along.bind(variables.add(along.extent() / width) * width + lane, position);
  const Expr* load = formula.substitute(largest_load(formula, value), position);
  const Shape guards =
      padded_load(value) != nullptr ? guards_of(formula.substitute(value, position)) : load->guards;
  return variables.stride(load->index, lane) == 1 &&
         common_factor(load->index - lane) % width == 0 && !variables.used_by(guards)[id_of(lane)];
}

/// Waits for the block, and for all but the newest `pending` groups of copies.
Statements await(int64_t pending) { return {AwaitCopies{pending}, Barrier{}}; }

}  // namespace

Operand::Operand(Formula& formula, const Expr* value, Flattened side, Flattened depth,
                 bool only_along_depth)
    : value(value), side(std::move(side)), depth(std::move(depth)) {
  const Expr* load = largest_load(formula, value);
  if (load == nullptr) return;
  const auto gaps = [&](const Flattened& along) {
    if (along.counters.empty()) return INT64_MAX;
    // A filter's few taps are neighbours, but too few to fill a sector.
    const Index& counter = along.counters.back();
    return distance(formula, load->index, counter) * (estimate_extent(counter) < 8 ? 4 : 1);
  };
  is_along_depth = only_along_depth || gaps(this->depth) < gaps(this->side);
  const Flattened& along = is_along_depth ? this->depth : this->side;
  is_contiguous = gaps(along) <= 4;
  width = kWidestAccess / size_of(load->dtype);
  while (width > 1 && !lies_in_runs(formula, value, along, width)) width /= 2;
}

bool Operand::is_copied(int64_t elements) const {
  return padded_load(value) != nullptr &&
         run_length(elements) * size_of(value->dtype) >= kFewestBytesCopied;
}

const Expr* narrowed(Formula& formula, const Expr* value, DType dtype) {
  if (value->is(ScalarOp::kCast) && value->operands[0]->dtype == dtype) return value->operands[0];
  if (is_zero(value)) return formula.constant(dtype, 0);
  if (!value->is(ScalarOp::kWhere)) return nullptr;
  const Expr* a = narrowed(formula, value->operands[1], dtype);
  const Expr* b = narrowed(formula, value->operands[2], dtype);
  if (a == nullptr || b == nullptr) return nullptr;
  return formula.apply(ScalarOp::kWhere, dtype, {value->operands[0], a, b});
}

SharedTile::SharedTile(Grid& grid, Form form, int64_t stages)
    : form_(form), buffer_(grid.add_shared(form.dtype, stages * form.lines() * form.pitch())) {}

Index SharedTile::offset(const Index& stage, const Index& along_side,
                         const Index& along_depth) const {
  const Index& line = form_.is_depth_innermost ? along_side : along_depth;
  const Index& place = form_.is_depth_innermost ? along_depth : along_side;
  return (stage * form_.lines() + line) * form_.pitch() + place;
}

void Transfer::add(Grid& grid, const Operand& operand, const SharedTile& tile,
                   const Index& side_tile, const Index& depth_tile, const Index& stage) {
  Formula& formula = grid.formula();
  const SharedTile::Form& form = tile.form();
  const int64_t elements = form.side * form.depth;
  const bool is_copied = operand.is_copied(elements);
  const int64_t width = std::min(operand.run_length(elements), form.length());
  const int64_t runs = form.length() / width;
  const Index step = formula.variables.add(elements / kBlockThreads / width);
  const Index lane = formula.variables.add(width);
  const Index run = (step * kBlockThreads + grid.thread()) % runs;
  const Index line = (step * kBlockThreads + grid.thread()) / runs;

  const auto slot = [&](const Flattened& counters, const Index& which, bool is_innermost) {
    return is_innermost ? Slot(which * runs + run, lane, counters.extent())
                        : Slot(which * form.lines() + line, 0, counters.extent());
  };
  const Slot at_depth = slot(operand.depth, depth_tile, form.is_depth_innermost);
  Substitution position;
  operand.side.bind(slot(operand.side, side_tile, !form.is_depth_innermost).clamped, position);
  operand.depth.bind(at_depth.clamped, position);
  const Expr* value = formula.substitute(operand.value, position);
  if (!sym::provably_nonnegative(at_depth.guard)) {
    value =
        formula.apply(ScalarOp::kWhere, form.dtype,
                      {inside(formula, {at_depth.guard}), value, formula.constant(form.dtype, 0)});
  }
  const Index offset = form.is_depth_innermost ? tile.offset(stage, line, run * width + lane)
                                               : tile.offset(stage, run * width + lane, line);
  if (is_copied) {
    const Expr* load = padded_load(value);
    const Copy copy{{tile.buffer(), offset},
                    {static_cast<int>(load->code), load->index},
                    width,
                    guards_of(value)};
    return append(copies, unroll({step}, {Let{lane, 0, {copy}}}));
  }
  std::vector<const Expr*> reads = formula.expressions(value);
  llvm::erase_if(reads, [](const Expr* expr) { return expr->kind != Expr::Kind::kLoad; });
  append(loads, unroll({step, lane}, {Evaluate{reads}}));
  append(stores, unroll({step, lane}, {Stores{{tile.buffer(), offset, value}}}));
}

Statements Transfer::at_once() const {
  return in_order({copies, {GroupCopies{}}, loads, stores, await(0)});
}

Pipeline::Pipeline(Grid& grid, const SymInt& tiles, const SymInt& steps, int64_t stages)
    : next_tile_(grid.formula().variables.add(tiles)),
      next_stage_(grid.formula().variables.add(stages)),
      step_(grid.formula().variables.add(steps)),
      ahead_(lookahead(steps, stages)),
      early_step_(grid.formula().variables.add(std::max<int64_t>(ahead_, 1))) {}

int64_t Pipeline::lookahead(const SymInt& steps, int64_t stages) {
  if (stages == 1) return 0;
  return steps == stages ? stages : stages - 1;
}

Statements Pipeline::run(const Index& first, const Index& count, const Transfer& transfer,
                         const Statements& body) const {
  const auto for_step = [&](const Index& step, Statements moves) -> Statements {
    const Let placed{next_stage_, step % span(next_stage_), std::move(moves)};
    return {If{{count - 1 - step}, {Let{next_tile_, first + step, {placed}}}}};
  };
  if (ahead_ == 0) {
    return loop(step_, 0, count,
                in_order({for_step(step_, transfer.at_once()), body, {Barrier{}}}));
  }

  const auto start_copies = [&](const Index& step) {
    return in_order({for_step(step, transfer.copies), {GroupCopies{}}});
  };
  const bool starts_all = span(step_) == ahead_;
  // The last step loads its own tile again, because the loads must lie outside any branch.
  const If put{{count - 2 - step_},
               {Let{next_stage_, (step_ + 1) % span(next_stage_), transfer.stores}}};
  const Statements each_step =
      in_order({starts_all ? Statements{GroupCopies{}} : start_copies(step_ + ahead_),
                {Let{next_tile_, first + sym::min(step_ + 1, count - 1),
                     in_order({transfer.loads, body, {put}})}},
                await(ahead_ - 1)});
  return in_order({loop(early_step_, 0, ahead_, start_copies(early_step_)),
                   for_step(0, in_order({transfer.loads, transfer.stores})), await(ahead_ - 1),
                   loop(step_, 0, count, each_step)});
}

}  // namespace weft::codegen::nvptx
