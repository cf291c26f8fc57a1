#include "weft/runtime/core/sort.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <type_traits>
#include <utility>

#include "weft/runtime/core/schedule.h"

namespace weft::core {
namespace {

constexpr int kMostDigitBits = 11;
constexpr int64_t kLongestInsertionSort = 24;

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

/// `to` may be `from`.
template <class Item>
void insertion_sort(const Item* from, Item* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const Item next = from[i];
    int64_t place = i;
    for (; place > 0 && next.key < to[place - 1].key; --place) to[place] = to[place - 1];
    to[place] = next;
  }
}

/// Sorts `items` into `target`, which is `items` or `spare`. The digit is the top bits of the range
/// that the keys really span, so the buckets soon fit the cache whatever the keys' width.
template <class Item>
void radix_sort(Item* items, Item* spare, Item* target, int64_t count, int64_t* counters) {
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
    const int64_t end = counters[bucket];
    if (end - start <= kLongestInsertionSort) continue;
    insertion_sort(spare + done, target + done, start - done);
    radix_sort(spare + start, items + start, target + start, end - start, counters + buckets);
    done = end;
  }
  insertion_sort(spare + done, target + done, count - done);
}

template <class Unsigned, class T>
void sort_rows(const Arguments& job, int64_t worker, int64_t workers) {
  char* memory = job.workspace + (worker * (kSortCounterBytes + 2 * job.capacity * kSortItemBytes));
  auto* counters = reinterpret_cast<int64_t*>(memory);
  auto* items = reinterpret_cast<Item<Unsigned>*>(memory + kSortCounterBytes);
  const Unsigned flip = job.descending != 0 ? ~Unsigned{0} : 0;
  const int64_t length = job.length;
  const int64_t capacity = job.capacity;

  for (int64_t row = job.rows * worker / workers; row < job.rows * (worker + 1) / workers; ++row) {
    const T* keys = static_cast<const T*>(job.keys) + (row * length);
    const auto item = [&](int64_t position) {
      return Item<Unsigned>{rank_of<Unsigned>(keys[position]) ^ flip,
                            static_cast<Unsigned>(position)};
    };
    int64_t next = 0;
    for (; next < capacity; ++next) items[next] = item(next);
    radix_sort(items, items + capacity, items, capacity, counters);

    // The rest of the row matters only where it beats the last of the best so far.
    while (next < length) {
      const Unsigned last = items[job.count - 1].key;
      int64_t held = job.count;
      for (; next < length && held < capacity; ++next) {
        if (const Item<Unsigned> candidate = item(next); candidate.key < last)
          items[held++] = candidate;
      }
      radix_sort(items, items + capacity, items, held, counters);
    }
    for (int64_t i = 0; i < job.count; ++i)
      job.result[(row * job.count) + i] = static_cast<int64_t>(items[i].position);
  }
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
