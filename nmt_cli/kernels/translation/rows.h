// Whole rows: reading them from a matrix of weights, and adding them up.
#pragma once
#include "../simd.h"
#include "../threads.h"

// A matrix as a model's files hold it: fp32, or int8 if it has a scale for each row.
struct StoredMatrix {
  const void* numbers;
  const float* scales;
  int width;

  void read(int64_t row, float factor, float* __restrict out) const {
    const auto copy = [out, width = width](const auto* from, float scale) {
      for (int i = 0; i < width; i++) out[i] = from[i] * scale;
    };
    if (scales) copy((const int8_t*)numbers + row * width, scales[row] * factor);
    else copy((const float*)numbers + row * width, factor);
  }
};

// out[row] = factor × table[pieces[row]]
extern "C" void look_up(const void* table, const float* scales, const int64_t* pieces, int rows,
                        int width, float factor, float* out) {
  const StoredMatrix matrix = {table, scales, width};
  for_each_row(rows, 256, [=](int64_t row) { matrix.read(pieces[row], factor, out + row * width); });
}

// x[row] += addends[chosen[row]], or addends[row] without `chosen`.
extern "C" void add_rows(float* x, const float* addends, const int64_t* chosen, int rows, int width) {
  for_each_row(rows, 32, [=](int64_t row) {
    float* sum = x + row * width;
    const float* addend = addends + (chosen ? chosen[row] : row) * width;
    for (int i = 0; i < width; i += LANES)
      store(sum + i, load(sum + i, width - i) + load(addend + i, width - i), width - i);
  });
}
