// The machine's limits, measured with no Weft involved.
#pragma once

#include <cstddef>

namespace bench {

// Float32 FLOPs a second, from nothing but multiply-adds in registers: the widest, or AVX2's where
// WEFT_CPU holds Weft to those.
double fma_peak(int threads);

// Bytes a second through `footprint` bytes, split between the threads: the better of reading them
// all and of copying one half to the other.
double bandwidth(int threads, size_t footprint);

}  // namespace bench
