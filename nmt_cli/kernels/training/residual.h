// What surrounds a sub-layer: the norm and dropout. The residual stream is always fp32.
#pragma once
#include <vector>

#include "../norm.h"

// Dropout's factors from place `at` on. They are a hash of the place, so no mask is stored.
INLINE Floats dropout_factors(int64_t at, float rate, uint32_t seed) {
  Unsigneds bits = (Unsigneds)lane_numbers() + (uint32_t(at) + seed);
  bits = (bits ^ bits >> 16) * 0x7feb352du;
  bits = (bits ^ bits >> 15) * 0x846ca68bu;
  return bits >= uint32_t(rate * 4294967296.) ? splat(1 / (1 - rate)) : Floats{};
}

// out = x + dropout(y)
extern "C" void add_dropped(int bytes, const float* x, const void* y, int64_t size, float rate,
                            uint32_t seed, float* out) {
  with_number(bytes, [&](auto number) {
#pragma omp parallel for firstprivate(rate, seed)
    for (int64_t i = 0; i < size; i += LANES) {
      const int left = std::min<int64_t>(LANES, size - i);
      Floats addend = load((const decltype(number)*)y + i, left) * dropout_factors(i, rate, seed);
      store(out + i, load(x + i, left) + addend, left);
    }
  });
}

// out = dropout(x), which with the same seed is the gradient of `add_dropped`'s y.
extern "C" void drop(int bytes, const float* x, int64_t size, float rate, uint32_t seed, void* out) {
  with_number(bytes, [&](auto number) {
#pragma omp parallel for firstprivate(rate, seed)
    for (int64_t i = 0; i < size; i += LANES) {
      const int left = std::min<int64_t>(LANES, size - i);
      store((decltype(number)*)out + i, load(x + i, left) * dropout_factors(i, rate, seed), left);
    }
  });
}

extern "C" void norm_forward(int bytes, const float* x, const float* gain, const float* bias,
                             float epsilon, bool centred, int rows, int width, void* out) {
  with_number(bytes, [&](auto number) {
#pragma omp parallel for firstprivate(width, gain, bias)
    for (int64_t row = 0; row < rows; row++) {
      const Standardized normal(x + row * width, width, epsilon, centred);
      auto* y = (decltype(number)*)out + row * width;
      for (int i = 0; i < width; i += LANES)
        store(y + i, normal.at(i) * load(gain + i, width - i) + load(bias + i, width - i), width - i);
    }
  });
}

// dx = x's gradient through the norm, plus `bypass` if there is one. Adds to those of the
// parameters' gradients that are given.
extern "C" void norm_backward(int bytes, const float* x, const void* dy, const float* gain,
                              float epsilon, bool centred, const float* bypass, int rows, int width,
                              float* dx, float* gain_gradient, float* bias_gradient) {
  const int64_t room = round_up(width, LANES) + LANES, team = omp_get_max_threads();
  std::vector<float> shares(2 * room * team);
  with_number(bytes, [&](auto number) {
#pragma omp parallel for firstprivate(width, gain, bypass, dx)
    for (int64_t row = 0; row < rows; row++) {
      float *of_gain = &shares[2 * room * omp_get_thread_num()], *of_bias = of_gain + room;
      const Standardized normal(x + row * width, width, epsilon, centred);
      const auto* outer = (const decltype(number)*)dy + row * width;
      Floats sum = {}, along = {};
      for (int i = 0; i < width; i += LANES) {
        Floats gradient = load(outer + i, width - i), z = normal.at(i);
        store(of_gain + i, load(of_gain + i) + gradient * z);
        store(of_bias + i, load(of_bias + i) + gradient);
        gradient *= load(gain + i, width - i);
        sum += gradient, along += gradient * z;
      }
      const float mean = centred ? sum_of(sum) / width : 0, slope = sum_of(along) / width;
      for (int i = 0; i < width; i += LANES) {
        const int left = width - i;
        Floats gradient = load(outer + i, left) * load(gain + i, left);
        gradient = (gradient - mean - slope * normal.at(i)) * normal.inverse;
        if (bypass) gradient += load(bypass + row * width + i, left);
        store(dx + row * width + i, gradient, left);
      }
    }
  });
  for (int thread = 0; thread < team; thread++)  // in one order, so that runs repeat exactly
    for (int i = 0; i < width; i++) {
      if (gain_gradient) gain_gradient[i] += shares[2 * room * thread + i];
      if (bias_gradient) bias_gradient[i] += shares[2 * room * thread + room + i];
    }
}
