// The schedule of attention. A block of rows runs across the lanes, so a row's maximum and sum need
// no horizontal reduction, and every operand but the queries is broadcast from L1:
//
//   for each of the worker's blocks of rows:
//     transpose its queries
//     for each block of keys that the mask does not hide whole:
//       scores[key][row] = keys × queries, in register tiles
//       raise each row's maximum, and exponentiate
//       sums[column][row] = sums × shrinkage + values × weights, in register tiles
//     the rest of the nest, on sums / totals

#include "weft/codegen/attention_match.h"
#include "weft/codegen/cpu/block.h"
#include "weft/runtime/check.h"

namespace weft::codegen::cpu {
namespace {

using passes::Substitution;

constexpr int64_t kMostKeysInBlock = 64;

class AttentionScheduler {
 public:
  AttentionScheduler(const Context& context, const Nest& nest, Attention match)
      : context_(context),
        formula_(context.formula),
        variables_(formula_.variables),
        nest_(nest),
        match_(std::move(match)),
        dtype_(match_.whole->dtype),
        lanes_(context.machine.lanes(dtype_)),
        width_(context.machine.panel_width(sym::estimate(match_.rows.extent()), dtype_)) {
    const SymInt keys = match_.keys.extent();
    const int64_t blocks = sym::ceil_divide(sym::estimate(keys), kMostKeysInBlock).constant();
    length_ = keys.is_constant() ? sym::ceil_divide(keys, blocks).constant() : kMostKeysInBlock;
    row_blocks_ = sym::ceil_divide(match_.rows.extent(), width_);
    task_ = variables_.add(match_.batch.extent() * row_blocks_);
    key_block_ = variables_.add(sym::ceil_divide(keys, length_));
    match_.batch.bind(task_ / row_blocks_, batch_);
    first_row_ = task_ % row_blocks_ * width_;
    valid_rows_ = clipped(width_, match_.rows.extent(), first_row_);
    valid_keys_ = clipped(length_, keys, key_block_ * length_);

    queries_ = scratch(match_.depth.extent() * width_);
    weights_ = scratch(length_ * width_);
    sums_ = scratch(match_.columns.extent() * width_);
    statistics_ = scratch(kStatistics * width_);
  }

  Statements run() {
    Statements step = score_block();
    append(step, exponentiate());
    append(step, accumulate());
    Statements task = start_rows();
    append(task, loop(key_block_, 0, sym::ceil_divide(match_.keys.extent(), length_),
                      if_visible(std::move(step))));
    append(task, finish_rows());

    const SymInt tasks = match_.batch.extent() * row_blocks_;
    const SymInt work =
        match_.keys.extent() * (match_.depth.extent() + match_.columns.extent() + 16);
    context_.phase.useful_workers = useful_workers(tasks * work * (width_ / lanes_), tasks);
    context_.phase.summary =
        concat("attention of ", match_.rows.extent(), " rows to ", match_.keys.extent(),
               " keys in ", width_, "x", length_, " blocks");
    // Under a causal mask later rows cost more, so the workers take turns.
    Statements all = loop(task_, worker(), tasks, std::move(task));
    if (!task_.is_constant()) std::get<Loop>(all[0]).step = workers();
    return all;
  }

 private:
  enum Statistic : uint8_t { kHighest, kTotal, kShrinkage, kStatistics };

  int scratch(const SymInt& elements) {
    return formula_.add_buffer(KernelBuffer::Space::kScratch, dtype_, elements);
  }
  Shape enclosing() const { return {task_, key_block_}; }
  const Expr* load(int buffer, const Index& offset) {
    return formula_.load(buffer, offset, enclosing());
  }
  const Expr* apply(ScalarOp op, llvm::ArrayRef<const Expr*> operands) {
    return formula_.apply(op, dtype_, operands);
  }
  const Expr* statistic(Statistic which, const Index& row) {
    return load(statistics_, row + (which * width_));
  }
  Store set(Statistic which, const Index& row, const Expr* value) const {
    return {statistics_, row + (which * width_), value};
  }
  const Expr* reduce(Reducer reducer, const Expr* term, llvm::ArrayRef<Range> ranges) {
    Expr sum{.kind = Expr::Kind::kReduce,
             .dtype = term->dtype,
             .code = static_cast<int64_t>(reducer),
             .operands = {term}};
    for (const Range& range : ranges) {
      if (!range.variable.is_constant()) sum.ranges.push_back(range);
    }
    return sum.ranges.empty() ? term : formula_.make(std::move(sum));
  }
  Statements block(std::vector<Range> ranges, Stores stores) {
    return schedule_block(context_, {std::move(ranges), std::move(stores), enclosing()});
  }

  /// The counters of this task and block, for a row and a key within them.
  Substitution at(const Index& row, const Index& key) const {
    Substitution substitution = batch_;
    match_.rows.bind(first_row_ + row, substitution);
    match_.keys.bind(key_block_ * length_ + key, substitution);
    return substitution;
  }

  /// `stores` for each `across` and each row, with the sums in `sum` in register tiles.
  Statements register_tiles(const Index& across, const Index& row, const Expr* sum,
                            const Store& store) {
    const int64_t vectors = width_ / lanes_;
    const int64_t height =
        std::min<int64_t>((context_.machine.vector_registers - vectors - 1) / vectors, 8);
    context_.phase.reductions[sum] = {.ranges = {sum->ranges.begin(), sum->ranges.end()},
                                      .cascades = false};
    Statements body = loop(row, 0, width_, {Stores{store}}, {lanes_, vectors});
    return across.is_constant()
               ? body
               : loop(across, 0, extent_of(across), std::move(body), {.unroll = height});
  }

  /// Copies `operand[key, inner]` for this block of keys into scratch memory, and returns how to
  /// read it there.
  const Expr* stage(Statements& statements, const Expr* operand, const Flattened& inner,
                    const Index& key, const Index& position) {
    const int buffer = scratch(inner.extent() * length_);
    const Index j = variables_.add(length_);
    const Index k = variables_.add(inner.extent());
    Substitution substitution = at(0, j);
    inner.bind(k, substitution);
    append(statements,
           block({{j, valid_keys_}, {k, inner.extent()}},
                 {{buffer, j * inner.extent() + k, formula_.substitute(operand, substitution)}}));
    return load(buffer, key * inner.extent() + position);
  }

  Statements start_rows() {
    const Index row = variables_.add(width_);
    const Expr* zero = formula_.constant(dtype_, 0);
    Statements statements = block(
        {passes::whole(row)}, {set(kHighest, row, formula_.constant(dtype_, lowest_finite(dtype_))),
                               set(kTotal, row, zero)});
    const auto clear = [&](int buffer) {
      const Index element = variables_.add(formula_.buffers[buffer].elements);
      append(statements, block({passes::whole(element)}, {{buffer, element, zero}}));
    };
    clear(sums_);
    // Stale numbers in the unused lanes could be subnormal, and slow.
    if (valid_rows_ != width_) clear(match_.product != nullptr ? queries_ : weights_);
    if (match_.product == nullptr) return statements;

    const Index k = variables_.add(match_.depth.extent());
    Substitution substitution = at(row, 0);
    match_.depth.bind(k, substitution);
    append(statements,
           block({{k, match_.depth.extent()}, {row, valid_rows_}},
                 {{queries_, k * width_ + row, formula_.substitute(match_.query, substitution)}}));
    return statements;
  }

  Statements if_visible(Statements body) {
    if (match_.is_visible == nullptr || key_block_.is_constant()) return body;
    const Index row = variables_.add(width_);
    const Index key = variables_.add(length_);
    const Expr* element = formula_.substitute(match_.is_visible, at(row, key));
    const Range rows = element->free[id_of(row)] ? Range{row, valid_rows_} : Range{};
    const Expr* any = reduce(Reducer::kMax, formula_.apply(ScalarOp::kCast, kInt32, element),
                             {rows, {key, valid_keys_}});
    const int flag = formula_.add_buffer(KernelBuffer::Space::kScratch, kInt64, 1);
    Statements statements = block({}, {{flag, 0, formula_.apply(ScalarOp::kCast, kInt64, any)}});
    append(statements,
           loop(variables_.add(2), 0, formula_.as_index(load(flag, 0)), std::move(body)));
    return statements;
  }

  Statements score_block() {
    Statements statements;
    if (match_.product != nullptr) {
      const Index row = variables_.add(width_);
      const Index key = variables_.add(length_);
      const Index k = variables_.add(match_.depth.extent());
      const Expr* term = apply(ScalarOp::kMul, {stage(statements, match_.key, match_.depth, key, k),
                                                load(queries_, k * width_ + row)});
      const Expr* sum = reduce(Reducer::kSum, term, Range{k, match_.depth.extent()});
      append(statements, register_tiles(key, row, sum, {weights_, key * width_ + row, sum}));
      if (match_.score == match_.product) return statements;
    }
    const Index row = variables_.add(width_);
    const Index key = variables_.add(length_);
    const Index offset = key * width_ + row;
    Stores stores{{weights_, offset, formula_.substitute(match_.score, at(row, key))}};
    if (match_.product != nullptr)
      formula_.replace(
          stores, {{formula_.substitute(match_.product, at(row, key)), load(weights_, offset)}});
    append(statements, block({{key, valid_keys_}, {row, valid_rows_}}, std::move(stores)));
    return statements;
  }

  Statements exponentiate() {
    const Index row = variables_.add(width_);
    const Range keys{variables_.add(length_), valid_keys_};
    const Index offset = keys.variable * width_ + row;
    const Expr* weight = load(weights_, offset);
    const auto over_rows = [&](Statements body) {
      return loop(row, 0, width_, std::move(body), {lanes_, width_ / lanes_});
    };
    const auto power = [&](const Expr* x, const Expr* shift) {
      return apply(ScalarOp::kExp, apply(ScalarOp::kSub, {x, shift}));
    };

    const Expr* before = statistic(kHighest, row);
    const Expr* highest = apply(ScalarOp::kMaximum, {before, reduce(Reducer::kMax, weight, keys)});
    Statements statements = over_rows(
        {Stores{set(kShrinkage, row, power(before, highest)), set(kHighest, row, highest)}});
    append(statements, over_rows(loop(keys.variable, 0, valid_keys_,
                                      {Stores{{weights_, offset, power(weight, before)}}})));
    const Expr* kept = apply(ScalarOp::kMul, {statistic(kTotal, row), statistic(kShrinkage, row)});
    append(statements,
           over_rows({Stores{set(
               kTotal, row, apply(ScalarOp::kAdd, {kept, reduce(Reducer::kSum, weight, keys)}))}}));
    return statements;
  }

  Statements accumulate() {
    const Index row = variables_.add(width_);
    const Index key = variables_.add(length_);
    const Index column = variables_.add(match_.columns.extent());
    Statements statements;
    const Expr* value = stage(statements, match_.value, match_.columns, key, column);
    const Expr* sum =
        reduce(Reducer::kSum, apply(ScalarOp::kMul, {value, load(weights_, key * width_ + row)}),
               Range{key, valid_keys_});
    const Index offset = column * width_ + row;
    const Expr* kept = apply(ScalarOp::kMul, {load(sums_, offset), statistic(kShrinkage, row)});
    append(statements,
           register_tiles(column, row, sum, {sums_, offset, apply(ScalarOp::kAdd, {sum, kept})}));
    return statements;
  }

  Statements finish_rows() {
    const Index row = variables_.add(width_);
    const Index column = variables_.add(match_.columns.extent());
    const Shape outside{task_};
    const Index offset = column * width_ + row;
    const Expr* total = formula_.load(statistics_, row + (kTotal * width_), outside);
    const Expr* sum = formula_.load(sums_, offset, outside);
    const Expr* mean =
        apply(ScalarOp::kMul, {sum, apply(ScalarOp::kDiv, {formula_.constant(dtype_, 1), total})});
    Statements statements = loop(
        row, 0, width_, loop(column, 0, match_.columns.extent(), {Stores{{sums_, offset, mean}}}),
        {lanes_, width_ / lanes_});

    Substitution substitution = batch_;
    match_.rows.bind(first_row_ + row, substitution);
    match_.columns.bind(column, substitution);
    Block rest{{{row, valid_rows_}, {column, match_.columns.extent()}}, nest_.stores, outside};
    formula_.substitute(rest.stores, substitution);
    formula_.replace(rest.stores, {{formula_.substitute(match_.whole, substitution), sum}});
    append(statements, schedule_block(context_, std::move(rest)));
    return statements;
  }

  const Context& context_;
  Formula& formula_;
  passes::Variables& variables_;
  const Nest& nest_;
  Attention match_;
  DType dtype_;
  int64_t lanes_;
  /// The rows and the keys in a block.
  int64_t width_, length_ = 0;
  SymInt row_blocks_;
  Index task_, key_block_, first_row_, valid_rows_, valid_keys_;
  Substitution batch_;
  int queries_ = 0, weights_ = 0, sums_ = 0, statistics_ = 0;
};

}  // namespace

std::optional<Statements> schedule_attention(const Context& context, const Nest& nest) {
  std::optional<Attention> match = match_attention(context.formula, nest);
  if (!match) return std::nullopt;
  return AttentionScheduler(context, nest, *std::move(match)).run();
}

}  // namespace weft::codegen::cpu
