// The operations of simd.h on 64-bit Arm, with the dot-product instructions.
#pragma once
#include <arm_neon.h>

constexpr int LANES = 4;
constexpr int TILE_ROWS = 6, TILE_VECTORS = 4;  // 24 of the 32 registers accumulate
using Floats = float __attribute__((vector_size(16)));
using Ints = int32_t __attribute__((vector_size(16)));

INLINE Floats splat(float x) { return vdupq_n_f32(x); }
INLINE Floats max(Floats a, Floats b) { return vmaxq_f32(a, b); }
INLINE Floats min(Floats a, Floats b) { return vminq_f32(a, b); }
INLINE float sum_of(Floats v) { return vaddvq_f32(v); }
INLINE float max_of(Floats v) { return vmaxvq_f32(v); }
INLINE Ints nearest(Floats v) { return vcvtnq_s32_f32(v); }
INLINE uint32_t lanes_above(Floats v, float x) { return vaddvq_s32((v > x) & Ints{1, 2, 4, 8}); }
INLINE Floats load(const Half* p) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(p))); }
INLINE void store(Half* p, Floats v) { vst1_u16(p, vreinterpret_u16_f16(vcvt_f16_f32(v))); }
INLINE void store(int8_t* p, Ints v) {
  const int8x8_t bytes = vqtbl1_s8((int8x16_t)v, uint8x8_t{0, 4, 8, 12});  // each lane's lowest
  std::memcpy(p, &bytes, LANES);
}

INLINE Floats fraction(Floats x) { return x - (Floats)vrndmq_f32(x); }
INLINE Floats times_power_of_two(Floats v, Floats x) {
  const Ints whole = vcvtmq_s32_f32(max(splat(-100), x));
  return v * (Floats)((whole + 127) << 23);
}

INLINE Floats evens(Floats a, Floats b) { return vuzp1q_f32(a, b); }
INLINE Floats odds(Floats a, Floats b) { return vuzp2q_f32(a, b); }

constexpr int INPUT_OFFSET = 0;  // both factors are signed
constexpr int DOTS_AT_ONCE = 1;

INLINE Ints add_dots(Ints sums, Ints inputs, Ints weights) {
  return vdotq_s32(sums, (int8x16_t)inputs, (int8x16_t)weights);
}

using BFloat = float;  // never asked for without AVX-512
