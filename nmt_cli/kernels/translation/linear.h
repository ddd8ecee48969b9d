// Products of int8 rows with int8 weights that were packed once.
#pragma once
#include <vector>

#include "../threads.h"
#include "quantize.h"
#include "rows.h"

constexpr int BLOCK_BYTES = 400 << 10;  // of input rows, which stay in the L2 cache

// Each panel is this header, and then its weights as [inputs / 4][PANEL][4].
struct PanelHeader {
  int32_t start[PANEL];  // cancels INPUT_OFFSET
  float scale[PANEL], bias[PANEL];
};

INLINE int64_t panel_bytes(int inputs) {
  return sizeof(PanelHeader) + int64_t{PANEL} * round_up(inputs, 4 * DOTS_AT_ONCE);
}

extern "C" int64_t packed_bytes(int outputs, int inputs) {
  return panel_count(outputs) * panel_bytes(inputs);
}

// Lays out a `StoredMatrix` and its bias for this processor. `packed` starts as zeros.
extern "C" void pack(const void* weight, const float* scales, const float* bias, int outputs,
                     int inputs, int8_t* packed) {
  constexpr float NEVER_BEST = -1e30f;  // the bias of the columns that only fill the last panel
  const StoredMatrix matrix = {weight, scales, inputs};
#pragma omp parallel
  {
    std::vector<float> floats(inputs);
    std::vector<int8_t> bytes(row_bytes(inputs));
    int8_t* row = bytes.data();
#pragma omp for
    for (int64_t output = 0; output < round_up(outputs, PANEL); output++) {
      int8_t* panel = packed + output / PANEL * panel_bytes(inputs);
      PanelHeader& header = *(PanelHeader*)panel;
      const int column = output % PANEL, width = inputs;
      if (output >= outputs) {
        header.bias[column] = NEVER_BEST;
        continue;
      }
      matrix.read(output, 1, floats.data());
      quantize_weights(floats.data(), width, row);
      int sum = 0;
      for (int i = 0; i < width; i++) sum += row[i];
      for (int i = 0; i < width; i += 4)
        std::memcpy(panel + sizeof header + i * PANEL + column * 4, row + i, 4);
      header.start[column] = -INPUT_OFFSET * sum;
      header.scale[column] = scale_of(row, width);
      header.bias[column] = bias ? bias[output] : 0;
    }
  }
}

using Tile = float[TILE_ROWS][PANEL];

// ROWS rows times one panel. Meanwhile it fetches memory from `ahead` on, `pace` bytes a step.
// It is a function of its own, because beside any other code GCC moves the sums out of registers.
template <int ROWS>
static __attribute__((noinline)) void multiply_tile(const int8_t* rows, int inputs,
                                                    const int8_t* panel, const int8_t* ahead,
                                                    int pace, Tile& results) {
  const PanelHeader& header = *(const PanelHeader*)panel;
  const int64_t stride = row_bytes(inputs);
  Ints sums[ROWS][TILE_VECTORS];
  UNROLLED for (int r = 0; r < ROWS; r++)
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
      sums[r][v] = load_as<Ints>(header.start + v * LANES);
  const int8_t* weights = panel + sizeof header;
  const int8_t* at = rows;
  do {  // If the loop could be skipped, GCC would copy the sums at each step.
    asm("" : "+r"(at));  // or GCC works out each row's address anew
    Ints columns[TILE_VECTORS][DOTS_AT_ONCE];
    UNROLLED for (int d = 0; d < DOTS_AT_ONCE; d++, weights += 4 * PANEL, ahead += pace) {
      UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
        columns[v][d] = load_as<Ints>(weights + 4 * v * LANES);
      __builtin_prefetch(ahead, 0, 2);
    }
    UNROLLED for (int r = 0; r < ROWS; r++) {
      const int8_t* row = at + r * stride;
      if constexpr (DOTS_AT_ONCE > 2) asm("" : "+r"(row));  // or each four gets its own register
      Ints fours[DOTS_AT_ONCE];
      UNROLLED for (int d = 0; d < DOTS_AT_ONCE; d++)
        fours[d] = Ints{} + load_as<int32_t>(row + 4 * d);
      UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
        sums[r][v] = add_dots(sums[r][v], fours, columns[v]);
    }
    at += 4 * DOTS_AT_ONCE;
  } while (at < rows + inputs);
  UNROLLED for (int r = 0; r < ROWS; r++) {
    float scale = scale_of(rows + r * stride, inputs);
    UNROLLED for (int i = 0; i < PANEL; i += LANES)
      store(results[r] + i, to_floats(sums[r][i / LANES]) * (scale * load(header.scale + i)) +
                                load(header.bias + i));
  }
}

// This thread's share of the panels times all rows. For each tile, `use` gets its first row, its
// number of rows, its first column and its results.
template <class Use>
INLINE void multiply(const int8_t* rows, int count, int inputs, const int8_t* packed, int outputs,
                     Use use) {
  alignas(Floats) Tile results;
  int panels = panel_count(outputs), thread = thread_number(), team = team_size();
  int blocks = 1 + count * row_bytes(inputs) / BLOCK_BYTES;
  int block = round_up((count + blocks - 1) / blocks, TILE_ROWS);
  for (int first = 0; first < count; first += block) {
    int last = std::min(count, first + block), tiles = (last - first + TILE_ROWS - 1) / TILE_ROWS;
    // The tiles share the fetching of the next panel, so that the weights stream in evenly.
    int pace = std::min(64, (4 * PANEL + tiles - 1) / tiles), steps = (inputs + 3) / 4;
    for (int index = panels * thread / team; index < panels * (thread + 1) / team; index++) {
      const int8_t* panel = packed + index * panel_bytes(inputs);
      const int8_t* ahead = panel + panel_bytes(inputs);
      for (int64_t row = first; row < last; row += TILE_ROWS, ahead += pace * steps) {
        const int height = std::min<int>(TILE_ROWS, last - row);
        with_constant<TILE_ROWS>(height, [&](auto ROWS) {
          multiply_tile<ROWS>(rows + row * row_bytes(inputs), inputs, panel, ahead, pace, results);
        });
        use(row, height, index * PANEL, results);
      }
    }
  }
}

// out = max(floor, x Wᵀ + b). Without x, `quantized` already holds the rows.
extern "C" void linear(const float* x, int8_t* quantized, int rows, int inputs,
                       const int8_t* packed, int outputs, float floor, float* out) {
  in_parallel(int64_t{rows} * inputs * outputs > 1 << 19, [=] {
    if (x) {
#pragma omp for
      for (int64_t row = 0; row < rows; row++)
        quantize_inputs(x + row * inputs, inputs, quantized + row * row_bytes(inputs));
    }
    auto write = [=](int64_t row, int height, int column, const Tile& results) {
      const int width = outputs - column;
      for (int r = 0; r < height; r++) {
        float* y = out + (row + r) * outputs + column;
        UNROLLED for (int i = 0; i < PANEL; i += LANES)
          store(y + i, max(splat(floor), load(results[r] + i)), width - i);
      }
    };
    multiply(quantized, rows, inputs, packed, outputs, write);
  });
}
