// Sorting and top-k. Each block sorts a piece of a row in shared memory with a bitonic network.
// Pairs of sorted lists are then merged, each item finding its place by a binary search of the
// other list. No list keeps more items than were asked for. Positions break ties, so the order is
// stable.

#include <bit>
#include <limits>

#include "weft/codegen/nvptx/schedules.h"
#include "weft/runtime/check.h"

namespace weft::codegen::nvptx {
namespace {

constexpr int64_t kLongestPiece = 2048;
// The buffers of the routine.
constexpr int kKeys = 0;
constexpr int kResult = 1;

int64_t bits_in(int64_t value) { return std::bit_width(static_cast<uint64_t>(value)); }

class SortScheduler {
 public:
  SortScheduler(Formula& formula, SymInt rows, int64_t length, int64_t count, bool descends)
      : formula_(formula),
        rows_(std::move(rows)),
        length_(length),
        count_(count),
        descends_(descends),
        dtype_(formula.buffers[kKeys].dtype) {}

  std::vector<Phase> run() {
    const int64_t piece = std::clamp<int64_t>(power_of_two_above(length_), 2, kLongestPiece);
    int64_t room = 0;
    for (int64_t covered = piece; covered < length_; covered *= 2)
      room = std::max(room, ceil_divide(length_, covered) * std::min(count_, covered));

    // The lists go back and forth between two places.
    std::array<Items, 2> places{};
    const auto lists_of = [&](int64_t covered) {
      std::swap(places[0], places[1]);
      if (covered < length_ && places[0].keys < 0) {
        places[0] = {formula_.add_buffer(KernelBuffer::Space::kWorkspace, dtype_, rows_ * room),
                     formula_.add_buffer(KernelBuffer::Space::kWorkspace, kInt32, rows_ * room)};
      }
      return Lists{covered < length_ ? places[0] : Items{-1, kResult}, covered,
                   ceil_divide(length_, covered), std::min(count_, covered)};
    };
    Lists lists = lists_of(piece);
    std::vector<Phase> phases{sort_pieces(lists)};
    while (lists.per_row > 1) {
      const Lists merged = lists_of(2 * lists.covered);
      phases.push_back(merge(std::exchange(lists, merged), merged));
    }
    return phases;
  }

 private:
  struct Item {
    const Expr* key;
    const Expr* position;
  };

  /// Buffers. The result has no keys.
  struct Items {
    int keys = -1, positions = -1;
  };

  /// Each list holds the first `kept` items among `covered` elements of a row.
  struct Lists {
    Items items;
    int64_t covered, per_row, kept;

    Index offset(const Index& row, const Index& list, const Index& rank) const {
      return (row * per_row + list) * kept + rank;
    }
  };

  const Expr* apply(ScalarOp op, const Expr* a, const Expr* b) {
    return formula_.apply(op, a->dtype, {a, b});
  }
  const Expr* compare(ScalarOp op, const Expr* a, const Expr* b) {
    return formula_.apply(op, kBool, {a, b});
  }
  const Expr* select(const Expr* condition, const Expr* a, const Expr* b) {
    return formula_.apply(ScalarOp::kWhere, a->dtype, {condition, a, b});
  }
  const Expr* narrow(const Index& index) {
    return formula_.apply(ScalarOp::kCast, kInt32, as_value(formula_, index));
  }
  Index widen(const Expr* value) {
    return formula_.as_index(formula_.apply(ScalarOp::kCast, kInt64, value));
  }

  /// NaN is the largest.
  const Expr* is_less(const Expr* a, const Expr* b) {
    const Expr* less = compare(ScalarOp::kLt, a, b);
    if (!is_floating(dtype_)) return less;
    return apply(ScalarOp::kOr, less,
                 apply(ScalarOp::kAnd, compare(ScalarOp::kEq, a, a), compare(ScalarOp::kNe, b, b)));
  }

  const Expr* precedes(const Item& a, const Item& b) {
    const auto [first, second] = descends_ ? std::pair(b.key, a.key) : std::pair(a.key, b.key);
    const Expr* by_key = is_less(first, second);
    return select(compare(ScalarOp::kEq, by_key, is_less(second, first)),
                  compare(ScalarOp::kLt, a.position, b.position), by_key);
  }

  /// A key that no other follows.
  const Expr* last_key() {
    using Limits = std::numeric_limits<double>;
    if (is_floating(dtype_))
      return formula_.constant(dtype_, descends_ ? -Limits::infinity() : Limits::quiet_NaN());
    const int64_t highest = dtype_ == kInt32 ? INT32_MAX : INT64_MAX;
    return formula_.make(
        {.kind = Expr::Kind::kConstant, .dtype = dtype_, .code = descends_ ? ~highest : highest});
  }

  Stores write(const Items& items, const Index& offset, const Item& item) {
    if (items.keys < 0)
      return {{items.positions, offset, formula_.apply(ScalarOp::kCast, kInt64, item.position)}};
    return {{items.keys, offset, item.key}, {items.positions, offset, item.position}};
  }

  Phase sort_pieces(const Lists& lists) {
    Grid grid(formula_);
    const int64_t piece = lists.covered;
    const int64_t held = std::max(piece, 2 * kBlockThreads);
    const Items shared{grid.add_shared(dtype_, held), grid.add_shared(kInt32, held)};
    const auto read = [&](const Index& offset) {
      return Item{grid.read(shared.keys, offset), grid.read(shared.positions, offset)};
    };

    const SymInt pieces = rows_ * lists.per_row;
    const Index task = formula_.variables.add(sym::ceil_divide(pieces, held / piece));
    const Index step = formula_.variables.add(held / kBlockThreads);
    const Index local = step * kBlockThreads + grid.thread();
    const Slot own(task * (held / piece) + local / piece, 0, pieces);
    const Index row = own.clamped / lists.per_row;
    const Index list = own.clamped % lists.per_row;
    const Index rank = local % piece;
    const Slot element(list * piece + rank, 0, length_);
    const Expr* key = select(inside(formula_, {element.guard}),
                             formula_.load(kKeys, row * length_ + element.clamped), last_key());

    // Each level merges sorted runs in pairs: it compares mirrored items, then ever nearer ones.
    const int64_t levels = bits_in(piece - 1);
    const Index level = formula_.variables.add(levels);
    const Index round = formula_.variables.add(levels);
    const Index turn = formula_.variables.add(held / 2 / kBlockThreads);
    const Expr* pair = narrow(turn * kBlockThreads + grid.thread());
    const Expr* gap = apply(ScalarOp::kShiftLeft, narrow(1), narrow(level - round));
    const Expr* mirror = apply(ScalarOp::kAdd, gap, apply(ScalarOp::kSub, gap, narrow(1)));
    const Expr* lower = apply(ScalarOp::kAdd, pair,
                              apply(ScalarOp::kAnd, pair, apply(ScalarOp::kSub, narrow(0), gap)));
    const Index low = widen(lower);
    const Index high =
        widen(apply(ScalarOp::kXor, lower, select(inside(formula_, {-round}), mirror, gap)));
    const Item a = read(low);
    const Item b = read(high);
    const auto pick = [&](const Item& if_swapped, const Item& otherwise) {
      return Item{select(precedes(b, a), if_swapped.key, otherwise.key),
                  select(precedes(b, a), if_swapped.position, otherwise.position)};
    };
    Stores exchange = write(shared, low, pick(b, a));
    llvm::append_range(exchange, write(shared, high, pick(a, b)));

    const If keep{{own.guard, element.guard, lists.kept - 1 - rank},
                  {write(lists.items, lists.offset(row, list, rank), read(local))}};
    const Statements body = in_order(
        {{Unrolled{step, {write(shared, local, {key, narrow(element.position)})}}, Barrier{}},
         loop(level, 0, levels, loop(round, 0, level + 1, {Unrolled{turn, {exchange}}, Barrier{}})),
         {Unrolled{step, {keep}}, Barrier{}}});
    return grid.finish(grid.for_each_block(task, body),
                       concat("bitonic sorts of ", piece, " keys"));
  }

  Phase merge(const Lists& from, const Lists& to) {
    Grid grid(formula_);
    const Index item = formula_.variables.add(rows_ * from.per_row * from.kept);
    const Index rank = item % from.kept;
    const Index list = item / from.kept % from.per_row;
    const Index row = item / from.kept / from.per_row;
    const Index other = list + 1 - list % 2 * 2;
    const auto holds = [&](const Index& which, const Index& at) {
      return Shape{from.kept - 1 - at, length_ - 1 - which * from.covered - at};
    };
    const auto read = [&](const Index& which, const Index& at) {
      const auto load = [&](int buffer) {
        Expr guarded = *formula_.load(buffer, from.offset(row, which, at));
        guarded.guards = holds(which, at);
        return formula_.make(std::move(guarded));
      };
      return Item{load(from.items.keys), load(from.items.positions)};
    };
    const Item own = read(list, rank);

    // How many items of the other list come first, found from the highest bit down.
    const int ahead = grid.add_registers(kInt32, 1);
    const int64_t bits = bits_in(from.kept);
    const Index round = formula_.variables.add(bits);
    const Expr* known = grid.read(ahead, 0);
    const Expr* tried = apply(ScalarOp::kAdd, known,
                              apply(ScalarOp::kShiftLeft, narrow(1), narrow(bits - 1 - round)));
    const Index last = widen(tried) - 1;
    const Expr* is_ahead = apply(ScalarOp::kAnd, inside(formula_, holds(other, last)),
                                 precedes(read(other, last), own));
    const Index place = rank + widen(known);

    const Statements body = in_order(
        {{Evaluate{{own.key, own.position}}, Stores{{ahead, 0, narrow(0)}}},
         loop(round, 0, bits, {Stores{{ahead, 0, select(is_ahead, tried, known)}}}),
         {If{{to.kept - 1 - place}, {write(to.items, to.offset(row, list / 2, place), own)}}}});
    return grid.finish(grid.for_each_thread(item, {If{holds(list, rank), body}}), "merges");
  }

  Formula& formula_;
  SymInt rows_;
  int64_t length_, count_;
  bool descends_;
  DType dtype_;
};

}  // namespace

std::vector<Phase> schedule_sort(Formula& formula, const Shape& integers) {
  const SymInt& rows = integers[0];
  const SymInt& length = integers[1];
  const SymInt& count = integers[2];
  if (rows * count == 0) return {Grid(formula).finish({}, "nothing to sort")};
  if (!length.is_constant() || !count.is_constant() || length.constant() > INT32_MAX / 2) return {};
  return SortScheduler(formula, rows, length.constant(), count.constant(), integers.back() != 0)
      .run();
}

}  // namespace weft::codegen::nvptx
