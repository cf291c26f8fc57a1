#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/// The few instructions that threads need, on x86-64 and on AArch64.
namespace weft::core {

#ifdef __x86_64__

inline void pause_spinning() { _mm_pause(); }
inline uint32_t float_mode() { return _mm_getcsr(); }
inline void set_float_mode(uint32_t mode) { _mm_setcsr(mode); }

#else

inline void pause_spinning() { asm volatile("isb"); }
inline uint32_t float_mode() { return __builtin_aarch64_get_fpcr(); }
inline void set_float_mode(uint32_t mode) { __builtin_aarch64_set_fpcr(mode); }

#endif

}  // namespace weft::core
