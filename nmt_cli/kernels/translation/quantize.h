// Rows as int8, each with a scale of its own, so that no row's result depends on another.
#pragma once
#include "../norm.h"
#include "../threads.h"

constexpr int ROW_ALIGNMENT = 64;

// A quantised row is its bytes, padded, and then its scale in a cache line of its own. That also
// keeps rows from lying a power of two apart, where they would compete for one set of the cache.
INLINE int64_t row_bytes(int width) { return round_up(width, ROW_ALIGNMENT) + ROW_ALIGNMENT; }
INLINE float scale_of(const int8_t* row, int width) {
  return load_as<float>(row + row_bytes(width) - ROW_ALIGNMENT);
}

INLINE Floats magnitude(Floats v) { return (Floats)((Ints)v & 0x7fffffff); }

INLINE void write_quantized(const float* x, int width, float largest, int offset, int8_t* row) {
  float scale = std::max(largest, 1e-30f) / 127, inverse = 1 / scale;
  for (int i = 0; i < width; i += LANES)
    store(row + i, nearest(load(x + i, width - i) * inverse) + offset);
  std::memcpy(row + row_bytes(width) - ROW_ALIGNMENT, &scale, sizeof scale);
}

INLINE void quantize_inputs(const float* x, int width, int8_t* row) {
  Floats largest = {};
  for (int i = 0; i < width; i += LANES) largest = max(largest, magnitude(load(x + i, width - i)));
  write_quantized(x, width, max_of(largest), INPUT_OFFSET, row);
}

// A sum of 16 bits takes two of each four weights, from DOTS_AT_ONCE fours in a row. With two, the
// weights at 0, 1, 4 and 5 meet, and so do those at 2, 3, 6 and 7. The sums come in no set order.
template <int VECTORS>
INLINE Floats sums_that_meet(const Floats* w) {
  if constexpr (VECTORS == 4) {
    const Floats a = evens(w[0], w[1]) + odds(w[0], w[1]), b = evens(w[2], w[3]) + odds(w[2], w[3]);
    return evens(evens(a, b), odds(a, b)) + odds(evens(a, b), odds(a, b));
  } else {
    const Floats a = sums_that_meet<4>(w), b = sums_that_meet<4>(w + 4);
    return evens(a, b) + odds(a, b);
  }
}

// On x86 without VNNI, products are first summed in 16 bits. So that no inputs can overflow such a
// sum, the scale keeps its positive weights within 128 together, and so too its negative ones.
// This costs about a bit, and the inputs' own rounding matters more.
INLINE void quantize_weights(const float* w, int width, int8_t* row) {
  constexpr int VECTORS = 2 * DOTS_AT_ONCE;  // which is also the number of weights in a sum
  constexpr float ROOM_FOR_ROUNDING = 127.f / (128 - VECTORS / 2);  // each may gain a half
  Floats largest = {};
  for (int i = 0; i < width; i += VECTORS * LANES) {
    Floats positive[VECTORS], negative[VECTORS];
    UNROLLED for (int v = 0; v < VECTORS; v++) {
      const Floats weights = load(w + i + v * LANES, width - i - v * LANES);
      largest = max(largest, magnitude(weights));
      positive[v] = max(weights, Floats{}), negative[v] = max(-weights, Floats{});
    }
    if constexpr (DOTS_SATURATE)
      largest = max(largest, max(sums_that_meet<VECTORS>(positive), sums_that_meet<VECTORS>(negative)));
  }
  write_quantized(w, width, max_of(largest) * ROOM_FOR_ROUNDING, 0, row);
}

// out = Norm(x + addend), and the same quantised for the product that follows.
extern "C" void add_norm(const float* x, const float* addend, const float* gain, const float* bias,
                         float epsilon, bool centred, int rows, int width, float* out,
                         int8_t* quantized) {
  for_each_row(rows, 32, [=](int64_t row) {
    float* y = out + row * width;
    const float* sum = addend ? y : x + row * width;
    for (int i = 0; addend && i < width; i += LANES) {
      const int64_t at = row * width + i;
      store(y + i, load(x + at, width - i) + load(addend + at, width - i), width - i);
    }
    const Standardized normal(sum, width, epsilon, centred);
    Floats largest = {};
    for (int i = 0; i < width; i += LANES) {
      int left = width - i;
      Floats v = normal.at(i) * load(gain + i, left) + load(bias + i, left);
      store(y + i, v, left);
      largest = max(largest, magnitude(v));
    }
    write_quantized(y, width, max_of(largest), INPUT_OFFSET, quantized + row * row_bytes(width));
  });
}

extern "C" int quantized_row_bytes(int width) { return row_bytes(width); }
