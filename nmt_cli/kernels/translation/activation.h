// The feed-forward layer's activations, plain or gated.
#pragma once
#include "quantize.h"

// exp(-x) for x >= 0. The bound keeps an infinite x from becoming NaN.
INLINE Floats decay(Floats x) { return exponential(-min(splat(60), x)); }

INLINE Floats sigmoid(Floats x) {
  const Floats small = decay(magnitude(x));
  return (x > 0 ? splat(1) : small) / (1 + small);
}

static Floats relu(Floats x) { return max(Floats{}, x); }
static Floats swish(Floats x) { return x * sigmoid(x); }

// x (1 + tanh(u)) / 2 is x sigmoid(2u), where u = √(2/π) (x + 0.044715 x³).
static Floats gelu_tanh(Floats x) { return x * sigmoid(1.59576912f * (x + 0.044715f * x * x * x)); }

// x Φ(x), with the normal distribution's tail from Abramowitz and Stegun's formula 7.1.26 for erf.
static Floats gelu(Floats x) {
  const Floats z = magnitude(x) * float(M_SQRT1_2), t = 1 / (1 + 0.3275911f * z);
  const Floats series =
      t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
  const Floats tail = 0.5f * series * decay(z * z);
  return x * (x > 0 ? 1 - tail : tail);
}

// `width` is that of `out`. A gated row of x is twice as wide, and its second half is the factor.
template <Floats ACTIVATION(Floats)>
static void activate(const float* x, int rows, int width, bool gated, float* out) {
  for_each_row(rows, 8, [=](int64_t row) {
    const float* from = x + row * (gated ? 2 * width : width);
    for (int i = 0; i < width; i += LANES) {
      Floats result = ACTIVATION(load(from + i, width - i));
      if (gated) result *= load(from + width + i, width - i);
      store(out + row * width + i, result, width - i);
    }
  });
}

// A kernel for each value of the setting model.activation.
#define ACTIVATION_KERNEL(name)                                                                  \
  extern "C" void activate_##name(const float* x, int rows, int width, bool gated, float* out) { \
    activate<name>(x, rows, width, gated, out);                                                  \
  }
ACTIVATION_KERNEL(relu)
ACTIVATION_KERNEL(gelu)
ACTIVATION_KERNEL(gelu_tanh)
ACTIVATION_KERNEL(swish)
