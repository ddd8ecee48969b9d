// Vectors. Each file in simd/ has the few operations that differ between instruction sets, and
// simd/avx512.h explains them. All else is written once.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

using Half = uint16_t;  // IEEE fp16

#if defined(__AVX512F__)
#include "simd/avx512.h"
#elif defined(__AVX2__)
#include "simd/avx2.h"
#else
#include "simd/neon.h"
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

constexpr bool DOTS_SATURATE = DOTS_AT_ONCE > 1;
INLINE Ints add_dots(Ints sums, const Ints (&inputs)[1], const Ints (&weights)[1]) {
  return add_dots(sums, inputs[0], weights[0]);
}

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
