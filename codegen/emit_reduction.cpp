#include <limits>

#include <mlir/Dialect/Arith/IR/Arith.h>

#include "weft/codegen/access.h"
#include "weft/codegen/emitter.h"
#include "weft/codegen/maths/bits.h"

namespace weft::codegen {
namespace {

/// A sum adds about this many terms in a row before it starts a fresh partial sum.
constexpr int64_t kChainLength = 32;
/// What a symbolic trip count is assumed to reach.
constexpr int64_t kLongestUnknownLoop = kChainLength * kChainLength * kChainLength;

/// The running result of one reduction. Only an arg reducer has a position.
struct Partial {
  Number value;
  Number position;
};

/// What `combine` leaves any number unchanged by, with the dtype and lanes of `model`.
Number identity(ScalarOp combine, Number model) {
  if (combine == ScalarOp::kAdd || combine == ScalarOp::kMul)
    return model.like(combine == ScalarOp::kMul ? 1 : 0);
  return with_type_of(model.dtype(), [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const bool is_max = combine == ScalarOp::kMaximum;
    if (Limits::has_infinity)
      return model.like(is_max ? -static_cast<double>(Limits::infinity()) : Limits::infinity());
    return model.like(is_max ? Limits::lowest() : Limits::max());
  });
}

}  // namespace

/// Emits one reduction for every copy in the enclosing tile, in a single loop nest.
class Emitter::Reduction {
 public:
  Reduction(Emitter& emitter, const Expr* expr, const Loop* host)
      : emitter_(emitter),
        expr_(expr),
        body_(expr->operands[0]),
        reducer_(info(expr->reducer())),
        loops_(emitter.phase_.reductions.lookup_or(
            expr, ReductionLoops{{expr->ranges.begin(), expr->ranges.end()}})) {
    if (host != nullptr) {
      loops_.innermost = host->tiling;
      alongside_.assign(host->body.begin(), host->body.end() - 1);
    }
    const Binding* outer = emitter.vector_binding(expr->free);
    if (outer != nullptr && loops_.innermost.lanes > 1) loops_.innermost = {};
    // A loop of scalars that is unrolled whole has no latency to hide.
    const bool is_straight = loops_.innermost.lanes == 1 && !loops_.ranges.empty() &&
                             loops_.ranges.back().count == loops_.innermost.unroll;
    lanes_ = outer != nullptr ? outer->lanes : loops_.innermost.lanes;
    is_float_sum_ = expr->reducer() == Reducer::kSum && is_floating(expr->dtype);
    takes_pairs_ = lanes_ > 1 && loops_.innermost.unroll > 1 && expr->guards.empty() &&
                   !reducer_.gives_index && !sums_products();
    accumulators_ = is_straight ? 1 : loops_.innermost.unroll / (takes_pairs_ ? 2 : 1);
    emitter.for_each_copy(expr->free, [&] { ++results_; });
  }

  void emit() {
    const Numbers parts = emit_level(0, loops_.start != nullptr ? resumed() : initial());
    Numbers totals;
    for (int64_t result = 0; result < results_; ++result) put(finish(parts, result), totals);
    if (loops_.team.size > 1) {
      totals = emitter_.merge_team(totals, loops_.team, [&](const Numbers& a, const Numbers& b) {
        Numbers merged;
        for (int64_t at = 0; at < std::ssize(a); at += width())
          put(merge(get(a, at), get(b, at)), merged);
        return merged;
      });
    }
    int64_t at = 0;
    emitter_.for_each_copy(expr_->free, [&] {
      const Partial total = get(totals, std::exchange(at, at + width()));
      emitter_.remember(expr_, reducer_.gives_index ? total.position.cast(kInt64) : total.value);
    });
  }

 private:
  bool sums_products() const { return is_float_sum_ && body_->is(ScalarOp::kMul); }

  /// How many numbers a partial result has.
  int64_t width() const { return reducer_.gives_index ? 2 : 1; }

  static void put(const Partial& partial, Numbers& all) {
    all.push_back(partial.value);
    if (partial.position) all.push_back(partial.position);
  }

  int64_t slot(int64_t result, int64_t copy) const {
    return ((result * accumulators_) + (copy % accumulators_)) * width();
  }

  Partial get(const Numbers& all, int64_t slot) const {
    return {all[slot], reducer_.gives_index ? all[slot + 1] : Number()};
  }

  DType position_dtype() const {
    const std::optional<SymInt> last = sym::upper_bound(expr_->index);
    return last && last->is_constant() && last->constant() < INT32_MAX ? kInt32 : kInt64;
  }

  /// Position zero is the right answer if every element equals the identity, and loses to any
  /// other.
  Numbers initial() const {
    const Number model = emitter_.integer(0).cast(body_->dtype).broadcast(lanes_ > 1 ? lanes_ : 0);
    Numbers one{identity(reducer_.combine, model)};
    if (reducer_.gives_index)
      one.push_back(emitter_.integer(0).cast(position_dtype()).broadcast(one[0].lanes()));
    Numbers all;
    for (int64_t i = 0; i < results_ * accumulators_; ++i) llvm::append_range(all, one);
    return all;
  }

  Numbers resumed() {
    Numbers all;
    emitter_.for_each_copy(expr_->free, [&] { all.push_back(emitter_.value(loops_.start)); });
    return all;
  }

  /// Whether `a` is strictly more extreme than `b`. NaN beats every number.
  Number beats(Number a, Number b) const {
    const bool is_max = reducer_.combine == ScalarOp::kMaximum;
    if (!is_floating(a.dtype())) return is_max ? a > b : a < b;
    return (b == b) & ~(is_max ? a <= b : a >= b);  // NOLINT(misc-redundant-expression)
  }

  Number combine(Number a, Number b) const {
    // A GPU has one instruction for these, which differs only in the sign that it gives a zero.
    if (emitter_.threads_ != nullptr && a.dtype() == kFloat32) {
      if (reducer_.combine == ScalarOp::kMaximum) return a.with<mlir::arith::MaximumFOp>(b);
      if (reducer_.combine == ScalarOp::kMinimum) return a.with<mlir::arith::MinimumFOp>(b);
    }
    return apply(reducer_.combine, {a, b});
  }

  /// Adds two elements with one step of `running`.
  Number combine(Number running, Number a, Number b) const {
    const bool is_max = reducer_.combine == ScalarOp::kMaximum;
    if (!is_floating(a.dtype()) || (!is_max && reducer_.combine != ScalarOp::kMinimum))
      return combine(running, combine(a, b));
    // This is one instruction, and keeps a NaN in `y`. One test finds a NaN in either element, and
    // its mask is a NaN too.
    const auto extreme = [&](Number x, Number y) { return select(is_max ? x > y : x < y, x, y); };
    mlir::ImplicitLocOpBuilder& builder = a.builder();
    const Number bits = maths::bits_of(extreme(extreme(a, b), running));
    const mlir::Value has_nan =
        mlir::arith::CmpFOp::create(builder, mlir::arith::CmpFPredicate::UNO, a.value(), b.value());
    return (bits | -Number(builder, has_nan, kBool).cast(bits.dtype())).bitcast(a.dtype());
  }

  Partial merge(const Partial& a, const Partial& b) const {
    if (!reducer_.gives_index) return {combine(a.value, b.value), {}};
    const Number takes_b =
        beats(b.value, a.value) | (~beats(a.value, b.value) & (b.position < a.position));
    return {select(takes_b, b.value, a.value), select(takes_b, b.position, a.position)};
  }

  /// Adds the element at the current point, where `exists` (if given) holds.
  Partial step(const Partial& running, Number exists) {
    Partial next;
    if (reducer_.gives_index) {
      const Number element = emitter_.value(body_);
      const Number wins = beats(element, running.value);
      next = {select(wins, element, running.value), select(wins, position(), running.position)};
    } else if (sums_products()) {
      const Number lhs = emitter_.value(body_->operands[0]);
      next.value = fma(lhs, emitter_.value(body_->operands[1]), running.value);
    } else {
      next.value = combine(running.value, emitter_.value(body_));
    }
    if (!exists) return next;
    return {select(exists, next.value, running.value),
            next.position ? select(exists, next.position, running.position) : Number()};
  }

  Number position() {
    const Number first = emitter_.emit_lane_zero(expr_->index).cast(position_dtype());
    if (loops_.innermost.lanes == 1) return first;
    const Index stride =
        emitter_.formula_.variables.stride(expr_->index, loops_.ranges.back().variable).value_or(1);
    return first + emitter_.lane_offsets(stride, lanes_).cast(position_dtype());
  }

  /// Adds one element to the accumulator `copy` of each result.
  Numbers accumulate(Numbers running, int64_t copy, Number mask) {
    int64_t result = 0;
    emitter_.for_each_copy(expr_->free, [&] {
      const int64_t at = slot(result++, copy);
      const Partial next = step(get(running, at), emitter_.emit_guards(expr_->guards, mask));
      running[at] = next.value;
      if (next.position) running[at + 1] = next.position;
    });
    return running;
  }

  /// Adds the elements of this copy of `inner` and of the next, and moves on to that one.
  Numbers accumulate_pair(Numbers running, Binding& inner) {
    const auto elements = [&] {
      Numbers all;
      emitter_.for_each_copy(expr_->free,
                             [&] { all.push_back(emitter_.value(body_).broadcast(lanes_)); });
      return all;
    };
    const Numbers first = elements();
    ++inner.copy;
    const Numbers second = elements();
    for (int64_t result = 0; result < results_; ++result) {
      Number& total = running[slot(result, inner.copy / 2)];
      total = combine(total, first[result], second[result]);
    }
    return running;
  }

  /// Runs `body` for each copy of the innermost binding.
  Numbers fold_copies(Numbers running, llvm::function_ref<Numbers(Binding&, Numbers)> body) {
    Binding& inner = emitter_.bindings_.back();
    for (inner.copy = 0; inner.copy < inner.copies; ++inner.copy)
      running = body(inner, std::move(running));
    inner.copy = 0;
    return running;
  }

  Numbers emit_body(const Numbers& running) {
    for (const Prefetch& prefetch : loops_.prefetches) emitter_.emit(prefetch);
    return fold_copies(running, [&](Binding& inner, Numbers values) {
      if (inner.copy == 0) emitter_.emit(alongside_);
      if (!takes_pairs_) return accumulate(std::move(values), inner.copy, inner.mask());
      const int64_t whole_copies = inner.copies - (inner.last_mask ? 1 : 0);
      if ((inner.copy | 1) >= whole_copies)
        return accumulate(std::move(values), inner.copy / 2, inner.mask());
      return accumulate_pair(std::move(values), inner);
    });
  }

  Numbers emit_unrolled(size_t level, const Numbers& running) {
    return emitter_.with_unrolled(loops_.ranges[level].variable, running, [&](Numbers first) {
      return fold_copies(std::move(first), [&](const Binding&, const Numbers& values) {
        return emit_level(level + 1, values);
      });
    });
  }

  static int64_t most_iterations(const Range& range) {
    const SymInt& extent = extent_of(range.variable);
    return extent.is_constant() ? extent.constant() : kLongestUnknownLoop;
  }

  bool cascades() const { return is_float_sum_ && loops_.cascades; }

  static Numbers add(Numbers a, const Numbers& b) {
    for (auto [x, y] : llvm::zip(a, b)) x = x + y;
    return a;
  }

  /// The loops from `level` inward.
  Numbers emit_level(size_t level, const Numbers& running) {
    if (level == loops_.ranges.size()) return accumulate(running, 0, {});
    const Range& range = loops_.ranges[level];
    if (loops_.unrolled[id_of(range.variable)]) return emit_unrolled(level, running);
    const bool is_innermost = level + 1 == loops_.ranges.size();
    VariableSet outer = emitter_.bound();
    int64_t inner_iterations = 1;
    for (size_t i = level; i < loops_.ranges.size(); ++i) {
      outer.reset(id_of(loops_.ranges[i].variable));
      if (i > level)
        inner_iterations =
            std::min(inner_iterations * most_iterations(loops_.ranges[i]), kLongestUnknownLoop);
    }
    llvm::DenseSet<const Expr*> seen;
    emitter_.hoist(body_, outer, seen);

    const auto body = [&](const Numbers& values) {
      if (is_innermost) return emit_body(values);
      if (cascades() && inner_iterations >= 4 * loops_.innermost.width())
        return add(values, emit_level(level + 1, initial()));
      return emit_level(level + 1, values);
    };
    const Tiling tiling = is_innermost ? loops_.innermost : Tiling();
    const int64_t stride = tiling.width();
    const Index leftover = tiling.leftover(range.count);
    const Index tiled_end = range.count - leftover;

    Numbers result = running;
    if (tiled_end != 0) {
      const Number end = emitter_.emit_index(tiled_end).cast(emitter_.index_dtype(range.variable));
      const int64_t steps = extent_of(range.variable).is_constant()
                                ? most_iterations(range) / stride
                                : kLongestUnknownLoop;
      result = emit_steps(
          end.like(0), end, stride, steps, result, [&](Number first, const Numbers& values) {
            return emitter_.with_binding(
                {id_of(range.variable), first, tiling.lanes, tiling.unroll}, values, body);
          });
    }
    return emitter_.emit_tail(range.variable, tiled_end, leftover, tiling, result, body);
  }

  /// A loop of at most `steps` steps. A long sum becomes a tree of short ones.
  Numbers emit_steps(Number begin, Number end, int64_t stride, int64_t steps,
                     const Numbers& running, llvm::function_ref<Numbers(Number, Numbers)> body) {
    if (!cascades() || steps <= 2 * kChainLength)
      return emitter_.emit_for(begin, end, begin.like(stride), running, body);
    int64_t block = kChainLength;
    while (block * 2 * kChainLength < steps) block *= kChainLength;
    return emitter_.emit_for(
        begin, end, begin.like(block * stride), running, [&](Number first, const Numbers& values) {
          first = first.cast(end.dtype());
          const Number last = apply(ScalarOp::kMinimum, {first + (block * stride), end});
          return add(values, emit_steps(first, last, stride, block, initial(), body));
        });
  }

  template <class Move>
  Partial merge_with_moved(const Partial& partial, Move move) const {
    return merge(partial,
                 {move(partial.value), partial.position ? move(partial.position) : Number()});
  }

  /// Merges the unrolled copies of one result, then the lanes, pairwise.
  Partial finish(const Numbers& all, int64_t result) const {
    llvm::SmallVector<Partial> parts;
    for (int64_t copy = 0; copy < accumulators_; ++copy)
      parts.push_back(get(all, slot(result, copy)));
    for (size_t i = 0; i + 1 < parts.size(); i += 2) parts.push_back(merge(parts[i], parts[i + 1]));
    Partial total = parts.back();
    if (loops_.innermost.lanes == 1) return total;

    for (int64_t distance = lanes_ / 2; distance >= 1; distance /= 2) {
      const auto partners =
          llvm::map_to_vector(llvm::seq(lanes_), [&](int64_t lane) { return lane ^ distance; });
      total = merge_with_moved(total, [&](Number x) { return pick_lanes(x, x, partners); });
    }
    return {first_lane(total.value), total.position ? first_lane(total.position) : Number()};
  }

  Emitter& emitter_;
  const Expr* expr_;
  const Expr* body_;
  ReducerInfo reducer_;
  ReductionLoops loops_;
  int64_t lanes_;
  int64_t accumulators_;
  int64_t results_ = 0;
  bool is_float_sum_;
  bool takes_pairs_;
  /// What the loop that hosts the reduction does in each step.
  Statements alongside_;
};

void Emitter::emit_reduction(const Expr* reduction, const Loop* host) {
  Reduction(*this, reduction, host).emit();
}

/// Each thread of a team scans the copies of the unrolled counter, after those of the thread
/// before.
void Emitter::emit_team_scan(const Expr* scan, const ReductionLoops& loops) {
  const ScalarOp combine = info(scan->reducer()).combine;
  const Expr* saved = scan->operands[1];
  const Number nothing = identity(combine, value(saved));
  const Number carried = select(emit_index(scan->index) == 0, nothing, value(saved));

  Numbers running;
  for_each_copy(loops.unrolled, [&] {
    const Number element = value(scan->operands[0]);
    running.push_back(running.empty() ? element : apply(combine, {running.back(), element}));
  });
  Numbers before{nothing};
  const auto merge = [&](const Numbers& a, const Numbers& b) -> Numbers {
    return {apply(combine, {a[0], b[0]})};
  };
  const Number total = merge_team({running.back()}, loops.team, merge, &before)[0];
  emit_store({static_cast<int>(saved->code), saved->index, scan}, apply(combine, {carried, total}));

  const Number start = apply(combine, {carried, before[0]});
  const Number* next = running.begin();
  for_each_copy(loops.unrolled, [&] { remember(scan, apply(combine, {start, *next++})); });
}

Number Emitter::emit_scan(const Expr* scan) {
  if (const auto loops = phase_.reductions.find(scan); loops != phase_.reductions.end()) {
    emit_team_scan(scan, loops->second);
    return {};
  }
  const ScalarOp combine = info(scan->reducer()).combine;
  const Expr* saved = scan->operands[1];
  const Number loaded = value(saved);
  Binding* along = vector_binding(formula_.variables.used_by(scan->index));
  const Number total =
      along != nullptr && along->copy > 0
          ? loaded
          : select(emit_lane_zero(scan->index) == 0, identity(combine, loaded), loaded);
  Number element = value(scan->operands[0]);
  if (along == nullptr) {
    const Number next = apply(combine, {total, element});
    emit_store({static_cast<int>(saved->code), saved->index, scan}, next);
    return next;
  }
  // Each round adds in the lane that lies twice as far below. No step follows a tail, so the lanes
  // that it lacks may hold anything.
  const int64_t lanes = along->lanes;
  element = element.broadcast(lanes);
  // Shifting in +0.0 would become an expand instruction, which Zen makes wait for its old result.
  const Number neutral =
      combine == ScalarOp::kAdd ? element.like(-0.0) : identity(combine, element);
  for (int64_t distance = 1; distance < lanes; distance *= 2) {
    const auto below = llvm::to_vector(llvm::seq(lanes - distance, (2 * lanes) - distance));
    element = apply(combine, {pick_lanes(neutral, element, below), element});
  }
  const Number next =
      apply(combine, {total, first_lane(pick_lanes(element, element, {lanes - 1}))});
  if (along->copy + 1 == along->copies) {
    buffers_[saved->code].store(emit_lane_zero(saved->index), next);
  } else {
    ++along->copy;
    remember(saved, next);
    --along->copy;
  }
  return apply(combine, {total, element});
}

}  // namespace weft::codegen
