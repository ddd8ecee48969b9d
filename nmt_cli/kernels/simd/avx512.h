// The operations of simd.h with AVX-512, with or without VNNI.
#pragma once
#include <immintrin.h>

constexpr int LANES = 16;
constexpr int TILE_ROWS = 6, TILE_VECTORS = 4;  // 24 of the 32 registers accumulate
using Floats = float __attribute__((vector_size(64)));
using Ints = int32_t __attribute__((vector_size(64)));

INLINE Floats splat(float x) { return _mm512_set1_ps(x); }
INLINE Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
INLINE Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
INLINE float sum_of(Floats v) { return _mm512_reduce_add_ps(v); }
INLINE float max_of(Floats v) { return _mm512_reduce_max_ps(v); }
INLINE Ints nearest(Floats v) { return (Ints)_mm512_cvtps_epi32(v); }
INLINE uint32_t lanes_above(Floats v, float x) {
  return _mm512_cmp_ps_mask(v, splat(x), _CMP_GT_OQ);
}
INLINE Floats load(const Half* p) { return _mm512_cvtph_ps(_mm256_loadu_si256((__m256i*)p)); }
INLINE void store(Half* p, Floats v) { _mm256_storeu_si256((__m256i*)p, _mm512_cvtps_ph(v, 0)); }
INLINE void store(int8_t* p, Ints v) {
  _mm_storeu_si128((__m128i*)p, _mm512_cvtepi32_epi8((__m512i)v));
}

// x - floor(x), and v times 2^floor(x).
INLINE Floats fraction(Floats x) { return _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF); }
INLINE Floats times_power_of_two(Floats v, Floats x) {
  return _mm512_scalef_ps(v, max(splat(-100), x));  // denormal results would be slow
}

// Every other lane: a's, then b's.
constexpr Ints EVEN = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
INLINE Floats evens(Floats a, Floats b) { return _mm512_permutex2var_ps(a, (__m512i)EVEN, b); }
INLINE Floats odds(Floats a, Floats b) { return _mm512_permutex2var_ps(a, (__m512i)(EVEN + 1), b); }

constexpr int INPUT_OFFSET = 128;  // the processor multiplies unsigned by signed bytes
// The fastest form of `add_dots` takes so many vectors. Several are first summed in 16 bits.
#ifdef __AVX512VNNI__
constexpr int DOTS_AT_ONCE = 1;
#else
constexpr int DOTS_AT_ONCE = 2;
#endif

// Adds to each lane the dot product of four input bytes with its four weights.
INLINE Ints add_dots(Ints sums, Ints inputs, Ints weights) {
  // With intrinsics for the sum, GCC copies every accumulator at every step.
#ifdef __AVX512VNNI__
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
#else
  __m512i pairs = _mm512_maddubs_epi16((__m512i)inputs, (__m512i)weights);
  asm("vpaddd %1, %0, %0" : "+v"(sums) : "v"(_mm512_madd_epi16(pairs, _mm512_set1_epi16(1))));
#endif
  return sums;
}

// Where dots saturate: the same for two vectors, which share one widening to 32 bits. That saves a
// quarter of the multiplications.
INLINE Ints add_dots(Ints sums, const Ints (&inputs)[2], const Ints (&weights)[2]) {
  __m512i fours = _mm512_add_epi16(_mm512_maddubs_epi16((__m512i)inputs[0], (__m512i)weights[0]),
                                   _mm512_maddubs_epi16((__m512i)inputs[1], (__m512i)weights[1]));
  asm("vpaddd %1, %0, %0" : "+v"(sums) : "v"(_mm512_madd_epi16(fours, _mm512_set1_epi16(1))));
  return sums;
}

// Adds to each lane the dot product of its two int16 numbers in a with those in b.
INLINE Ints add_products(Ints sums, Ints a, Ints b, int16_t) {
#ifdef __AVX512VNNI__
  asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
#else
  asm("vpaddd %1, %0, %0" : "+v"(sums) : "v"(_mm512_madd_epi16((__m512i)a, (__m512i)b)));
#endif
  return sums;
}

// bf16. In assembly, so that the compiler puts these instructions nowhere else: not every
// processor that runs this build has them.
struct BFloat {
  uint16_t bits;
};
INLINE Floats widened(__m256i v) { return (Floats)((Ints)_mm512_cvtepu16_epi32(v) << 16); }
INLINE __m256i narrowed(Floats v) {
  __m256i result;
  asm("vcvtneps2bf16 %1, %0" : "=v"(result) : "v"(v));
  return result;
}
INLINE Floats load(const BFloat* p) { return widened(_mm256_loadu_si256((__m256i*)p)); }
INLINE void store(BFloat* p, Floats v) { _mm256_storeu_si256((__m256i*)p, narrowed(v)); }
INLINE Floats rounded(Floats v, BFloat) { return widened(narrowed(v)); }
INLINE Floats add_products(Floats sums, Ints a, Ints b, BFloat) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
}
