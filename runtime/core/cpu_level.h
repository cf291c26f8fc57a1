#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace weft::core {

#ifdef __x86_64__

/// The level of the x86-64 psABI that this CPU and its operating system support, from 1 to 4.
__attribute__((target("xsave"))) inline int cpu_level() {
  struct Leaf {
    unsigned a = 0, b = 0, c = 0, d = 0;
    explicit Leaf(unsigned number) { __get_cpuid_count(number, 0, &a, &b, &c, &d); }
  };
  const auto has = [](uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; };
  const Leaf basic(1);
  const Leaf structured(7);
  const Leaf extended(0x80000001);

  if (!has(basic.c, bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT)) return 1;
  if (!has(basic.c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_MOVBE)) return 2;
  const uint64_t saved_state = _xgetbv(0);
  constexpr uint64_t kYmmState = 0x06;
  constexpr uint64_t kZmmState = 0xe6;
  if (!has(saved_state, kYmmState) || !has(structured.b, bit_AVX2 | bit_BMI | bit_BMI2) ||
      !has(extended.c, bit_LZCNT)) {
    return 2;
  }
  const unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL;
  return has(saved_state, kZmmState) && has(structured.b, avx512) ? 4 : 3;
}

#else

inline int cpu_level() { return 0; }

#endif

}  // namespace weft::core
