// A norm's statistics, for training and for translation.
#pragma once
#include "simd.h"

// A row with mean 0 and variance 1, as layer norm makes it. RMSNorm is not `centred`: it leaves the
// mean in.
struct Standardized {
  const float* x;
  int width;
  float mean, inverse;  // of the deviation

  Standardized(const float* x, int width, float epsilon, bool centred) : x(x), width(width) {
    Floats sum = {}, squares = {};
    for (int i = 0; i < width; i += LANES) sum += load(x + i, width - i);
    mean = centred ? sum_of(sum) / width : 0;
    for (int i = 0; i < width; i += LANES) {
      Floats deviation = first_lanes(load(x + i, width - i) - mean, width - i, 0);
      squares += deviation * deviation;
    }
    inverse = 1 / std::sqrt(sum_of(squares) / width + epsilon);
  }

  Floats at(int i) const { return (load(x + i, width - i) - mean) * inverse; }
};
