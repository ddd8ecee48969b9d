// The operations of simd.h with AVX2, with or without AVX-VNNI.
#pragma once
#include <immintrin.h>

constexpr int LANES = 8;
constexpr int TILE_ROWS = 6, TILE_VECTORS = 2;  // 12 of the 16 registers accumulate
using Floats = float __attribute__((vector_size(32)));
using Ints = int32_t __attribute__((vector_size(32)));

INLINE Floats splat(float x) { return _mm256_set1_ps(x); }
INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
INLINE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
INLINE float sum_of(Floats v) {
  __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
  return (half[0] + half[2]) + (half[1] + half[3]);
}
INLINE float max_of(Floats v) {
  __m128 half = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
  return std::max(std::max(half[0], half[1]), std::max(half[2], half[3]));
}
INLINE Ints nearest(Floats v) { return (Ints)_mm256_cvtps_epi32(v); }
INLINE uint32_t lanes_above(Floats v, float x) { return _mm256_movemask_ps((Floats)(v > x)); }
INLINE Floats load(const Half* p) { return _mm256_cvtph_ps(_mm_loadu_si128((__m128i*)p)); }
INLINE void store(Half* p, Floats v) { _mm_storeu_si128((__m128i*)p, _mm256_cvtps_ph(v, 0)); }
INLINE void store(int8_t* p, Ints v) {
  v &= 255;
  __m128i words = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v),
                                  _mm256_extracti128_si256((__m256i)v, 1));
  _mm_storeu_si64(p, _mm_packus_epi16(words, words));
}

INLINE Floats fraction(Floats x) { return x - _mm256_floor_ps(x); }
INLINE Floats times_power_of_two(Floats v, Floats x) {
  return (Floats)((Ints)v + (nearest(_mm256_floor_ps(max(splat(-100), x))) << 23));
}

INLINE Floats in_order(Floats v) { return (Floats)_mm256_permute4x64_pd((__m256d)v, 0b11011000); }
INLINE Floats evens(Floats a, Floats b) { return in_order(_mm256_shuffle_ps(a, b, 0b10001000)); }
INLINE Floats odds(Floats a, Floats b) { return in_order(_mm256_shuffle_ps(a, b, 0b11011101)); }

constexpr int INPUT_OFFSET = 128;  // the processor multiplies unsigned by signed bytes
#ifdef __AVXVNNI__
constexpr int DOTS_AT_ONCE = 1;
#else
constexpr int DOTS_AT_ONCE = 4;
#endif

INLINE Ints add_dots(Ints sums, Ints inputs, Ints weights) {
#ifdef __AVXVNNI__
  // Without the prefix, the assembler would write AVX-512's form of the instruction.
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(inputs), "x"(weights));
#else
  __m256i pairs = _mm256_maddubs_epi16((__m256i)inputs, (__m256i)weights);
  asm("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))));
#endif
  return sums;
}

// Multiplications are scarcest here, so four vectors share one widening to 32 bits.
INLINE Ints add_dots(Ints sums, const Ints (&inputs)[4], const Ints (&weights)[4]) {
  __m256i eights = {};
  UNROLLED for (int d = 0; d < 4; d++)
    eights = _mm256_add_epi16(eights, _mm256_maddubs_epi16((__m256i)inputs[d], (__m256i)weights[d]));
  asm("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16(eights, _mm256_set1_epi16(1))));
  return sums;
}

INLINE Ints add_products(Ints sums, Ints a, Ints b, int16_t) {
#ifdef __AVXVNNI__
  asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
#else
  asm("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16((__m256i)a, (__m256i)b)));
#endif
  return sums;
}

using BFloat = float;  // never asked for without AVX-512
