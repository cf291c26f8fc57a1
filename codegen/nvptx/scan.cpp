// The schedule of a scan. A team takes a row chunk by chunk, and carries its total in a register.
// Long rows are cut into pieces: those are reduced, their totals are scanned, and each piece then
// starts from the total before it.

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/nvptx/schedules.h"
#include "weft/codegen/nvptx/teams.h"

namespace weft::codegen::nvptx {
namespace {

/// How many neighbouring elements a thread scans by itself.
constexpr int64_t kRun = 4;

/// Keeps checks from reporting where a thread only repeats an element, which may be overwritten.
void limit_checks(Formula& formula, Stores& stores, const Shape& guards) {
  for (size_t i = 0; i < formula.expressions(stores).size(); ++i) {
    const Expr* check = formula.expressions(stores)[i];
    if (check->kind != Expr::Kind::kRequire) continue;
    Expr limited = *check;
    llvm::append_range(limited.guards, guards);
    formula.replace(stores, {{check, formula.make(std::move(limited))}});
  }
}

class ScanScheduler {
 public:
  ScanScheduler(Formula& formula, const Nest& nest, std::vector<Phase>& phases)
      : formula_(formula),
        nest_(nest),
        phases_(phases),
        scan_(find_scan(formula, nest.stores)),
        step_(scan_->index),
        rows_{order_by_stride(formula, nest.variables, nest.stores[0].offset)} {
    llvm::erase(rows_.counters, step_);
  }

  void run(bool may_cut) {
    const RowShape shape(rows_.extent(), extent_of(step_),
                         distance(formula_, nest_.stores[0].offset, step_) == 1);
    // The product of some factors may overflow where the running product would not.
    const bool keeps_order = scan_->reducer() == Reducer::kProduct && is_floating(scan_->dtype);
    if (!keeps_order) {
      width_ = std::min(kRun, most_copies(formula_, nest_.stores));
      team_ = shape.choose_team(width_, kRun * width_);
    }
    SymInt length = extent_of(step_);
    if (const int64_t pieces = shape.pieces(team_); may_cut && !keeps_order && pieces > 1) {
      length = sym::round_up(ceil_divide(shape.length, pieces), team_.size * width_);
      total_pieces(length.constant());
      if (!piece_.is_constant())
        rows_.counters.insert(shape.is_along ? rows_.counters.end() : rows_.counters.begin(),
                              piece_);
    }
    phases_.push_back(scan_pieces(sym::ceil_divide(length, team_.size * width_)));
  }

 private:
  /// Leaves in the workspace the total up to the end of each piece.
  void total_pieces(int64_t length) {
    const Expr* total = formula_.make({.kind = Expr::Kind::kReduce,
                                       .dtype = scan_->dtype,
                                       .code = scan_->code,
                                       .operands = {scan_->operands[0]},
                                       .ranges = {passes::whole(step_)},
                                       .anchors = rows_.counters});
    Nest whole{rows_.counters, {{0, rows_.position(), total}}};
    std::optional<Nest> pieces = split_reduction(formula_, whole, total, step_, length);
    if (!pieces) return;
    schedule_rows(formula_, *pieces, phases_);

    piece_ = pieces->variables[0];
    Store& store = pieces->stores[0];
    const Expr* own = formula_.load(store.buffer, store.offset);
    before_ = formula_.substitute(own, {{id_of(piece_), sym::max(piece_ - 1, 0)}});
    Expr running = *scan_;
    running.index = piece_;
    running.operands = {own, own};
    store.value = formula_.make(std::move(running));
    ScanScheduler(formula_, *pieces, phases_).run(/*may_cut=*/false);
  }

  Phase scan_pieces(const SymInt& chunks) {
    Grid grid(formula_);
    const Teams teams(grid, rows_, team_, 1);
    const Index chunk = formula_.variables.add(chunks);
    const Index lane = formula_.variables.add(width_);
    const Index piece = passes::substitute(piece_, teams.position());
    const Slot own((piece * chunks + chunk) * team_.size + teams.member(), lane, extent_of(step_));
    const Shape guards{teams.guard(), own.guard};
    Substitution position = teams.position();
    position[id_of(step_)] = own.clamped;
    Stores stores = nest_.stores;
    formula_.substitute(stores, position);
    limit_checks(formula_, stores, guards);

    const int carried = grid.add_registers(scan_->dtype, 1);
    const Expr* plain = find_scan(formula_, stores);
    Expr shared = *plain;
    shared.index = piece + chunk;
    shared.anchors = teams.counters();
    shared.anchors.push_back(chunk);
    shared.operands[1] = formula_.load(carried, 0, shared.anchors);
    llvm::append_range(shared.anchors, Shape{teams.member(), lane});
    const Expr* scan = formula_.make(std::move(shared));
    formula_.replace(stores, {{plain, scan}});
    grid.set_loops(scan,
                   {.ranges = {}, .unrolled = formula_.variables.used_by(lane), .team = team_});

    Statements body;
    if (before_ != nullptr)
      body.emplace_back(Stores{{carried, 0, formula_.substitute(before_, teams.position())}});
    append(body,
           loop(chunk, 0, chunks, {Unrolled{lane, {Evaluate{{scan}}, If{guards, {stores}}}}}));
    return grid.finish(teams.for_each_row(std::move(body)), "scan with " + teams.summary());
  }

  Formula& formula_;
  const Nest& nest_;
  std::vector<Phase>& phases_;
  const Expr* scan_;
  Index step_;
  Flattened rows_;
  Team team_;
  int64_t width_ = 1;
  Index piece_;
  /// The total of the pieces before `piece_`, unless that is the first.
  const Expr* before_ = nullptr;
};

}  // namespace

const Expr* find_scan(const Formula& formula, const Stores& stores) {
  for (const Expr* expr : formula.expressions(stores)) {
    if (expr->kind == Expr::Kind::kScan) return expr;
  }
  return nullptr;
}

void schedule_scan(Formula& formula, const Nest& nest, std::vector<Phase>& phases) {
  ScanScheduler(formula, nest, phases).run(/*may_cut=*/true);
}

}  // namespace weft::codegen::nvptx
