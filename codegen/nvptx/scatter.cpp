// The schedule of updates that may meet. An entry is a set of updates that move together, such as a
// row, and its key says where they go. Atomics gather the entries of each key in some order. The
// last entry then writes, or one thread combines them all in their own order, so the result is the
// same on every run.

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/nvptx/schedules.h"

namespace weft::codegen::nvptx {
namespace {

/// A thread applies this many updates in the time that grouping them would take.
constexpr int64_t kShortestGrouped = 32;
/// Up to this many entries of one key are ordered by searching their list again for each.
constexpr int64_t kLongestList = 24;
/// How many keys a thread compares at once when it searches all of them.
constexpr int64_t kSearchedAtOnce = 8;

/// Guards that hold where `a` equals `b`.
Shape equal(const Index& a, const Index& b) { return {a - b, b - a}; }

class ScatterScheduler {
 public:
  ScatterScheduler(Formula& formula, const Nest& nest, std::vector<Phase>& phases)
      : formula_(formula), nest_(nest), write_(nest.stores[0]), phases_(phases) {
    for (const Index& counter : nest.variables) {
      const bool is_ordered = nest.sequential[id_of(counter)];
      (is_ordered ? ordered_ : parallel_).counters.push_back(counter);
      const bool moves_together = !is_ordered && formula.variables.stride(write_.offset, counter);
      (moves_together ? within_ : entries_).counters.push_back(counter);
    }
    const Expr* first = write_.value->operands.empty() ? nullptr : write_.value->operands[0];
    combines_ =
        first != nullptr && first->kind == Expr::Kind::kLoad && first->code == write_.buffer;
  }

  void run() {
    const DType dtype = write_.value->dtype;
    if (combines_ && write_.value->is(ScalarOp::kAdd) && (dtype == kInt32 || dtype == kInt64))
      return add_atomically();
    if (sym::estimate(ordered_.extent()) < kShortestGrouped ||
        sym::estimate(parallel_.extent()) >= kBusyThreads)
      return update_in_order();
    find_keys();
    if (combines_) {
      list_entries();
      combine_entries();
    } else {
      find_last_entries();
      write_last_entries();
    }
  }

 private:
  /// The one store, with `counters` at `index`.
  Store write_at(const Store& write, const Flattened& counters, const Index& index) {
    Substitution position;
    counters.bind(index, position);
    Stores stores{write};
    formula_.substitute(stores, position);
    return stores[0];
  }

  Index load_index(int buffer, const Index& offset) {
    return formula_.as_index(formula_.load(buffer, offset));
  }

  int add_table(const SymInt& elements) {
    return formula_.add_buffer(KernelBuffer::Space::kWorkspace, kInt64, elements);
  }

  /// Sums of integers come out the same in any order.
  void add_atomically() {
    Grid grid(formula_);
    const Flattened all{nest_.variables};
    const Index update = formula_.variables.add(all.extent());
    const Store write = write_at(write_, all, update);
    const Atomic add{Atomic::Kind::kAdd, {write.buffer, write.offset, write.value->operands[1]}};
    phases_.push_back(grid.finish(grid.for_each_thread(update, {add}), "atomic sums"));
  }

  void update_in_order() {
    Grid grid(formula_);
    const Index own = formula_.variables.add(parallel_.extent());
    Statements body{Stores{write_at(write_, parallel_, own)}};
    for (const Index& counter : llvm::reverse(ordered_.counters))
      body = loop(counter, 0, extent_of(counter), std::move(body));
    phases_.push_back(
        grid.finish(grid.for_each_thread(own, std::move(body)), "updates in order in each thread"));
  }

  /// Also clears the tables, at only the keys that occur.
  void find_keys() {
    Grid grid(formula_);
    entry_ = formula_.variables.add(entries_.extent());
    const Index start = write_at(write_at(write_, within_, 0), entries_, entry_).offset;
    const int64_t spacing = std::max<int64_t>(common_factor(start - start.constant()), 1);
    const Index key = start / spacing;
    const SymInt key_count = formula_.buffers[write_.buffer].elements / spacing + 1;

    keys_ = add_table(entries_.extent());
    heads_ = add_table(key_count);
    Stores stores{{keys_, entry_, as_value(formula_, key)},
                  {heads_, key, formula_.constant(kInt64, 0)}};
    if (combines_) {
      counts_ = add_table(key_count);
      stores.push_back({counts_, key, formula_.constant(kInt64, 0)});
    }
    key_ = load_index(keys_, entry_);
    phases_.push_back(grid.finish(grid.for_each_thread(entry_, {stores}), "a key for each update"));
  }

  void find_last_entries() {
    Grid grid(formula_);
    const Atomic claim{Atomic::Kind::kMaximum, {heads_, key_, as_value(formula_, entry_)}};
    phases_.push_back(grid.finish(grid.for_each_thread(entry_, {claim}), "the last of each key"));
  }

  void list_entries() {
    Grid grid(formula_);
    links_ = add_table(entries_.extent());
    const Atomic push{
        Atomic::Kind::kExchange, {heads_, key_, as_value(formula_, entry_)}, Place{links_, entry_}};
    const Atomic count{Atomic::Kind::kAdd, {counts_, key_, formula_.constant(kInt64, 1)}};
    phases_.push_back(
        grid.finish(grid.for_each_thread(entry_, {push, count}), "a list for each key"));
  }

  /// Runs `first` for each update, and then `body` if its entry heads its key.
  Statements for_each_head(Grid& grid, const Index& element, Statements first, Statements body) {
    const Index own = formula_.variables.add(entries_.extent() * within_.extent());
    first.emplace_back(If{equal(entry_, load_index(heads_, key_)), std::move(body)});
    return grid.for_each_thread(own,
                                {Let{entry_,
                                     own / within_.extent(),
                                     {Let{element, own % within_.extent(), std::move(first)}}}});
  }

  void write_last_entries() {
    Grid grid(formula_);
    const Index element = formula_.variables.add(within_.extent());
    const Store write = write_at(write_at(write_, within_, element), entries_, entry_);
    // An update that is overwritten must still be checked.
    Statements body = for_each_head(grid, element, {Evaluate{{write.value}}}, {Stores{write}});
    phases_.push_back(grid.finish(std::move(body), "its update"));
  }

  void combine_entries() {
    Grid grid(formula_);
    const DType dtype = write_.value->dtype;
    const Index element = formula_.variables.add(within_.extent());
    const Store any_entry = write_at(write_, within_, element);
    const Store own = write_at(any_entry, entries_, entry_);
    const int total = grid.add_registers(dtype, 1);
    const auto combine = [&](const Index& entry) {
      const Expr* update = write_at(any_entry, entries_, entry).value->operands[1];
      return Stores{{total, 0,
                     formula_.apply(static_cast<ScalarOp>(write_.value->code), dtype,
                                    {grid.read(total, 0), update})}};
    };

    const Index count = load_index(counts_, key_);
    Statements body{Stores{{total, 0, formula_.load(own.buffer, own.offset)}},
                    If{{kLongestList - count}, walk_list(grid, count, combine)},
                    If{{count - kLongestList - 1}, search_keys(combine)},
                    Stores{{own.buffer, own.offset, grid.read(total, 0)}}};
    phases_.push_back(
        grid.finish(for_each_head(grid, element, {}, std::move(body)), "its updates in order"));
  }

  using Visit = llvm::function_ref<Stores(const Index&)>;

  /// Visits the entries of this key in order: each round finds the least after the last.
  Statements walk_list(Grid& grid, const Index& count, Visit visit) {
    enum : uint8_t { kVisited, kLeast, kNode, kRegisters };
    const int state = grid.add_registers(kInt64, kRegisters);
    const Expr* node = grid.read(state, kNode);
    const Expr* least = grid.read(state, kLeast);
    const Expr* is_ahead = formula_.apply(ScalarOp::kGt, kBool, {node, grid.read(state, kVisited)});
    const Expr* lesser = formula_.apply(ScalarOp::kMinimum, kInt64, {least, node});
    const Stores advance{
        {state, kLeast, formula_.apply(ScalarOp::kWhere, kInt64, {is_ahead, lesser, least})},
        {state, kNode, formula_.load(links_, formula_.as_index(node))}};

    const Statements round =
        in_order({{Stores{{state, kLeast, as_value(formula_, entries_.extent())},
                          {state, kNode, as_value(formula_, entry_)}}},
                  loop(formula_.variables.add(kLongestList), 0, count, {advance}),
                  {visit(formula_.as_index(least)), Stores{{state, kVisited, least}}}});
    return in_order({{Stores{{state, kVisited, formula_.constant(kInt64, -1)}}},
                     loop(formula_.variables.add(kLongestList), 0, count, round)});
  }

  Statements search_keys(Visit visit) {
    const SymInt chunks = sym::ceil_divide(entries_.extent(), kSearchedAtOnce);
    const Index chunk = formula_.variables.add(chunks);
    const Index lane = formula_.variables.add(kSearchedAtOnce);
    const Slot other(chunk, lane, entries_.extent());
    const Expr* key = formula_.load(keys_, other.clamped);
    Shape guards = equal(formula_.as_index(key), key_);
    guards.push_back(other.guard);
    return loop(chunk, 0, chunks,
                {Unrolled{lane, {Evaluate{{key}}, If{guards, {visit(other.position)}}}}});
  }

  Formula& formula_;
  const Nest& nest_;
  const Store& write_;
  std::vector<Phase>& phases_;
  bool combines_;
  /// Two ways to divide the nest's counters.
  Flattened ordered_, parallel_, entries_, within_;

  Index entry_, key_;
  /// For each entry: its key, and the next in its list.
  int keys_ = -1, links_ = -1;
  /// For each key: one of its entries, and how many it has.
  int heads_ = -1, counts_ = -1;
};

}  // namespace

void schedule_scatter(Formula& formula, const Nest& nest, std::vector<Phase>& phases) {
  ScatterScheduler(formula, nest, phases).run();
}

}  // namespace weft::codegen::nvptx
