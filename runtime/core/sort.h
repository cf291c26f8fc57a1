#pragma once

#include <cstdint>

namespace weft::core {

/// The working memory of one worker: two runs of items, and the counters of each level of digits.
inline constexpr int64_t kSortItemBytes = 16;
inline constexpr int64_t kSortCounterBytes = int64_t{256} << 10;

/// A `KernelFunction` that writes, for each row of keys, the int64 positions of the first `count`
/// in stable order. NaN is largest. After the keys, the result and the workspace, it takes: rows,
/// their length, `count`, the items in a run, the keys' bytes (4 or 8), whether they are floats,
/// and whether to descend. A run is as long as a row, or longer than `count`.
extern "C" void weft_sort_order(const int64_t* arguments, int64_t worker, int64_t workers);

}  // namespace weft::core
