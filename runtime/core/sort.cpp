#include "weft/runtime/core/sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <type_traits>
#include <utility>

#include "weft/runtime/core/schedule.h"

namespace weft::core {
namespace {

constexpr int kMostDigitBits = 11;
constexpr int64_t kLongestInsertionSort = 24;
constexpr int64_t kLongestCountingSort = 16;
/// Up to this many of a row's best are kept in order all along.
constexpr int64_t kMostInserted = 16;
constexpr int64_t kSamples = 1024;
/// Keys are compared with a threshold this many at a time, each giving a bit.
constexpr int kBlock = 16;
constexpr auto kBits = [] {
  std::array<uint32_t, kBlock> bits{};
  for (int i = 0; i < kBlock; ++i) bits[i] = 1U << i;
  return bits;
}();

struct Arguments {
  const void* keys;
  int64_t* result;
  char* workspace;
  int64_t rows, length, count, capacity, key_bytes, are_floats, descending;
};

template <class Unsigned>
struct Item {
  Unsigned key, position;
};

/// An unsigned integer that sorts as `value` does.
template <class Unsigned, class T>
Unsigned rank_of(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr Bits kSign = Bits{1} << ((8 * sizeof(T)) - 1);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Bits>(value) ^ kSign;
  } else {
    const Bits magnitude = std::bit_cast<Bits>(value) & ~kSign;
    if (magnitude > std::bit_cast<Bits>(std::numeric_limits<T>::infinity())) return ~Bits{0};
    const Bits negative = -(std::bit_cast<Bits>(value) >> ((8 * sizeof(T)) - 1));
    return static_cast<Bits>(kSign + ((magnitude ^ negative) - negative));
  }
}

/// Puts `next` among the `count` sorted items, after its equals.
template <class Item>
void insert(Item next, Item* sorted, int64_t count) {
  for (; count > 0 && next.key < sorted[count - 1].key; --count) sorted[count] = sorted[count - 1];
  sorted[count] = next;
}

/// `to` may be `from`.
template <class Item>
void insertion_sort(const Item* from, Item* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) insert(from[i], to, i);
}

/// Sorts `items` into `target`, which is `items` or `spare`. The digit is the top bits of the range
/// that the keys really span, so the buckets soon fit the cache whatever the keys' width. Only
/// the first `wanted` of the result are sure to be there.
template <class Item>
void radix_sort(Item* items, Item* spare, Item* target, int64_t count, int64_t wanted,
                int64_t* counters) {
  if (count <= kLongestInsertionSort) return insertion_sort(items, target, count);
  auto lowest = items[0].key;
  auto highest = lowest;
  for (int64_t i = 0; i < count; ++i) {
    lowest = std::min(lowest, items[i].key);
    highest = std::max(highest, items[i].key);
  }
  if (lowest == highest) return insertion_sort(items, target, count);

  const int bits = std::min<int>(std::bit_width<uint64_t>(count), kMostDigitBits);
  const int shift = std::max<int>(static_cast<int>(std::bit_width(highest - lowest)) - bits, 0);
  const auto digit = [&](auto key) { return static_cast<int64_t>((key - lowest) >> shift); };
  const int64_t buckets = digit(highest) + 1;
  std::fill_n(counters, buckets, 0);
  for (int64_t i = 0; i < count; ++i) ++counters[digit(items[i].key)];
  for (int64_t bucket = 0, start = 0; bucket < buckets; ++bucket)
    start += std::exchange(counters[bucket], start);
  for (int64_t i = 0; i < count; ++i) spare[counters[digit(items[i].key)]++] = items[i];

  // Neighbouring short buckets take one insertion sort together, which mispredicts less.
  int64_t done = 0;
  for (int64_t bucket = 0, start = 0; bucket < buckets; start = counters[bucket++]) {
    if (start >= wanted) return insertion_sort(spare + done, target + done, start - done);
    const int64_t end = counters[bucket];
    if (end - start <= kLongestInsertionSort) continue;
    insertion_sort(spare + done, target + done, start - done);
    radix_sort(spare + start, items + start, target + start, end - start, wanted - start,
               counters + buckets);
    done = end;
  }
  insertion_sort(spare + done, target + done, count - done);
}

/// Puts one row at a time in order, in a worker's own memory.
template <class Unsigned, class T>
class RowSorter {
 public:
  RowSorter(const Arguments& job, int64_t worker)
      : job_(job), flip_(job.descending != 0 ? ~Unsigned{0} : 0) {
    char* memory =
        job.workspace + (worker * (kSortCounterBytes + 2 * job.capacity * kSortItemBytes));
    counters_ = reinterpret_cast<int64_t*>(memory);
    items_ = reinterpret_cast<Item<Unsigned>*>(memory + kSortCounterBytes);
  }

  /// Writes one of `shares` parts of the row's result.
  void run(int64_t row, int64_t share, int64_t shares) {
    keys_ = static_cast<const T*>(job_.keys) + (row * job_.length);
    result_ = job_.result + (row * job_.count);
    if (job_.length <= kLongestCountingSort) {
      if (share == 0) count_ranks();
    } else if (job_.capacity == job_.length && job_.count > kMostInserted) {
      sort_range(share, shares);
    } else if (share == 0) {
      job_.descending != 0 ? keep_best(std::less_equal()) : keep_best(std::greater_equal());
    }
  }

 private:
  Item<Unsigned> item(int64_t position) const {
    return {rank_of<Unsigned>(keys_[position]) ^ flip_, static_cast<Unsigned>(position)};
  }

  void sort(int64_t count, int64_t wanted) {
    radix_sort(items_, items_ + job_.capacity, items_, count, wanted, counters_);
  }

  void write(int64_t first, int64_t count) const {
    for (int64_t i = 0; i < std::min(count, job_.count - first); ++i)
      result_[first + i] = static_cast<int64_t>(items_[i].position);
  }

  /// Each element's place is the number of those before it, which takes no branch to find.
  void count_ranks() const {
    const int64_t length = job_.length;
    std::array<Unsigned, kLongestCountingSort> ranks;
    std::array<int64_t, kLongestCountingSort> order;
    for (int64_t i = 0; i < length; ++i) ranks[i] = item(i).key;
    std::array<int32_t, kLongestCountingSort> places{};
    for (int64_t i = 0; i < length; ++i) {
      int32_t place = places[i];
      for (int64_t j = i + 1; j < length; ++j) {
        const int32_t is_before = ranks[j] < ranks[i] ? 1 : 0;
        place += is_before;
        places[j] += 1 - is_before;
      }
      order[place] = i;
    }
    for (int64_t i = 0; i < job_.count; ++i) result_[i] = order[i];
  }

  /// Workers that share a row each sort one range of its keys. All draw the same sample to find the
  /// ranges, so none waits for another.
  void sort_range(int64_t share, int64_t shares) {
    const int64_t length = job_.length;
    Unsigned lowest = 0;
    Unsigned highest = ~Unsigned{0};
    if (shares > 1) {
      const int64_t samples = std::min(length, kSamples);
      for (int64_t i = 0; i < samples; ++i) items_[i] = item(i * length / samples);
      sort(samples, samples);
      if (share > 0) lowest = items_[samples * share / shares].key;
      if (share + 1 < shares) {
        const Unsigned end = items_[samples * (share + 1) / shares].key;
        if (end == lowest) return;
        highest = end - 1;
      }
    }
    int64_t before = 0;
    int64_t held = 0;
    for (int64_t i = 0; i < length; ++i) {
      const Item<Unsigned> next = items_[held] = item(i);
      before += next.key < lowest ? 1 : 0;
      held += next.key - lowest <= highest - lowest ? 1 : 0;
    }
    if (before >= job_.count) return;
    sort(held, job_.count - before);
    write(before, held);
  }

  /// After its first few, a row matters only where it beats the last of the best so far.
  /// `surely_loses` tells that from the plain numbers, and is false for NaN.
  template <class Compare>
  void keep_best(Compare surely_loses) {
    const int64_t count = job_.count;
    const int64_t length = job_.length;
    const T* keys = keys_;
    int64_t held = count;
    for (int64_t i = 0; i < count; ++i) items_[i] = item(i);
    sort(count, count);
    T last = keys[items_[count - 1].position];

    for (int64_t block = count; block < length; block += kBlock) {
      uint32_t open = 0;
      if (block + kBlock <= length) {
        for (int i = 0; i < kBlock; ++i) open |= surely_loses(keys[block + i], last) ? 0 : kBits[i];
      } else {
        open = (1U << (length - block)) - 1;
      }
      for (; open != 0; open &= open - 1) {
        const Item<Unsigned> next = item(block + std::countr_zero(open));
        if (next.key >= items_[count - 1].key) continue;
        if (count <= kMostInserted) {
          insert(next, items_, count - 1);
        } else if (items_[held++] = next; held == job_.capacity) {
          sort(std::exchange(held, count), count);
        }
        last = keys[items_[count - 1].position];
      }
    }
    if (held > count) sort(held, count);
    write(0, count);
  }

  const Arguments& job_;
  Unsigned flip_;
  int64_t* counters_;
  Item<Unsigned>* items_;
  const T* keys_ = nullptr;
  int64_t* result_ = nullptr;
};

template <class Unsigned, class T>
void sort_rows(const Arguments& job, int64_t worker, int64_t workers) {
  RowSorter<Unsigned, T> sorter(job, worker);
  const int64_t shares = std::max<int64_t>(workers / job.rows, 1);
  const int64_t tasks = job.rows * shares;
  for (int64_t task = tasks * worker / workers; task < tasks * (worker + 1) / workers; ++task)
    shares == 1 ? sorter.run(task, 0, 1) : sorter.run(task / shares, task % shares, shares);
}

template <class Unsigned, class Float, class Integer>
void sort_rows_of_either(const Arguments& job, int64_t worker, int64_t workers) {
  (job.are_floats != 0 ? sort_rows<Unsigned, Float> : sort_rows<Unsigned, Integer>)(job, worker,
                                                                                    workers);
}

}  // namespace

void weft_sort_order(const int64_t* arguments, int64_t worker, int64_t workers) {
  const auto job = read_arguments<Arguments>(arguments);
  if (job.key_bytes == 8)
    return sort_rows_of_either<uint64_t, double, int64_t>(job, worker, workers);
  if (job.length > UINT32_MAX)
    return sort_rows_of_either<uint64_t, float, int32_t>(job, worker, workers);
  sort_rows_of_either<uint32_t, float, int32_t>(job, worker, workers);
}

}  // namespace weft::core
