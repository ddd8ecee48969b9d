// The few vector operations that differ between AVX-512 and AVX2. All else is written once.
#pragma once
#include <immintrin.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

using Half = uint16_t;  // IEEE fp16

#ifdef __AVX512F__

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

#else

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

INLINE Ints add_dots(Ints sums, Ints inputs, Ints weights) {
  __m256i pairs = _mm256_maddubs_epi16((__m256i)inputs, (__m256i)weights);
  asm("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))));
  return sums;
}

INLINE Ints add_products(Ints sums, Ints a, Ints b, int16_t) {
  asm("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16((__m256i)a, (__m256i)b)));
  return sums;
}

using BFloat = float;  // never asked for without AVX-512

#endif

constexpr int PANEL = TILE_VECTORS * LANES;  // columns of a product that are computed together
using Unsigneds = uint32_t __attribute__((vector_size(4 * LANES)));

template <class Value>
INLINE Value load_as(const void* p) {
  Value value;
  std::memcpy(&value, p, sizeof value);
  return value;
}
INLINE Floats load(const float* p) { return load_as<Floats>(p); }
INLINE void store(float* p, Floats v) { std::memcpy(p, &v, sizeof v); }
INLINE Floats to_floats(Ints v) { return __builtin_convertvector(v, Floats); }
INLINE int round_up(int n, int step) { return (n + step - 1) / step * step; }
INLINE int panel_count(int columns) { return round_up(columns, PANEL) / PANEL; }
INLINE Floats rounded(Floats v, float) { return v; }
INLINE Floats add_products(Floats sums, Ints a, Ints b, float) { return sums + (Floats)a * (Floats)b; }

// The end of an array: only `left` numbers are touched, and the other lanes read as zero.
template <class Number>
INLINE Floats load(const Number* p, int left) {
  if (__builtin_expect(left >= LANES, 1)) return load(p);
  Number tail[LANES] = {};
  if (left > 0) std::memcpy(tail, p, left * sizeof *p);
  return load(tail);
}
template <class Number>
INLINE void store(Number* p, Floats v, int left) {
  if (__builtin_expect(left >= LANES, 1)) return store(p, v);
  Number tail[LANES];
  store(tail, v);
  if (left > 0) std::memcpy(p, tail, left * sizeof *p);
}

INLINE Ints lane_numbers() {
  static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_as<Ints>(numbers);
}

// The first `count` lanes of v, and `other` in the rest.
INLINE Floats first_lanes(Floats v, int count, float other) {
  return lane_numbers() < count ? v : splat(other);
}

INLINE void transpose(Floats (&rows)[LANES]) {
  UNROLLED for (int stage = 1; stage < LANES; stage *= 2) {
    Floats next[LANES];
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
      next[i] = evens(rows[2 * i], rows[2 * i + 1]);
      next[i + LANES / 2] = odds(rows[2 * i], rows[2 * i + 1]);
    }
    UNROLLED for (int i = 0; i < LANES; i++) rows[i] = next[i];
  }
}

constexpr float LOG2_E = 1.44269504f;

// 2^x for x <= 0, within 4e-6 of its value: 2^whole times a polynomial for 2^fraction.
INLINE Floats power_of_two(Floats x) {
  Floats f = fraction(x);
  Floats power = 1 + f * (0.69304484f + f * (0.24128021f + f * (0.05224247f + f * 0.01342668f)));
  return times_power_of_two(power, x);
}
INLINE Floats exponential(Floats x) { return power_of_two(x * LOG2_E); }

// Calls `use` with a number of the type that has this many bytes.
template <class Use>
INLINE void with_number(int bytes, Use use) {
  bytes == 2 ? use(BFloat()) : use(float());
}

// Calls `use` with n, from 1 to MOST, as a constant, so that its loops can be unrolled.
template <int MOST, class Use>
INLINE void with_constant(int n, Use use) {
  if (n >= MOST) return use(std::integral_constant<int, MOST>());
  if constexpr (MOST > 1) with_constant<MOST - 1>(n, use);
}
