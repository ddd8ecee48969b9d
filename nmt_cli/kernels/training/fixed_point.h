// Products of fp32 matrices, multiplied in int16, of which an instruction takes twice as many.
//
// Along the depth, each run of 256 numbers is scaled so that its Euclidean length fits an int16, and
// then rounded. By the Cauchy-Schwarz inequality, no dot product of two runs can overflow an int32.
// A typical number keeps 11 bits, where bf16 keeps 8.
#pragma once
#include <vector>

#include "products.h"
#include "weight_gradient.h"

constexpr int RUN = 2 * STEP_BLOCK;
constexpr float RUN_LENGTH = 32760;
// Sums of squares start here, so that none is zero, or denormal and slow.
constexpr float LEAST_SQUARES = 1e-30f;
static_assert(RUN == TOKEN_BLOCK<float>, "A block of a weight's gradient is one run deep.");

// One run of a row. A number is its int16 times the unit.
struct FixedRow {
  Word words[STEP_BLOCK];
  float unit;
};

// One run of each column of a panel.
struct FixedPanel {
  Ints words[STEP_BLOCK][TILE_VECTORS];
  float units[PANEL];
};

INLINE int run_count(int depth) { return round_up(depth, RUN) / RUN; }
INLINE float unit_of(float squares) { return std::sqrt(squares) / RUN_LENGTH; }
INLINE Ints rounded_pairs(Floats low, Floats high) {
  return (nearest(low) & 0xffff) | (Ints)((Unsigneds)nearest(high) << 16);
}

static void round_row(const float* x, int depth, FixedRow& row) {
  Floats squares[2] = {splat(LEAST_SQUARES), splat(LEAST_SQUARES)};
  for (int i = 0; i < depth; i += 2 * LANES)
    UNROLLED for (int half = 0; half < 2; half++) {
      const Floats v = load(x + i + half * LANES, depth - i - half * LANES);
      squares[half] += v * v;
    }
  row.unit = unit_of(sum_of(squares[0] + squares[1]));
  const float scale = 1 / row.unit;
  for (int i = 0; i < depth; i += 2 * LANES) {
    const Floats a = load(x + i, depth - i) * scale, b = load(x + i + LANES, depth - i - LANES) * scale;
    const Ints words = rounded_pairs(evens(a, b), odds(a, b));
    std::memcpy(row.words + i / 2, &words, sizeof words);
  }
}

// `numbers` is an even count of an fp32 panel's steps.
static void round_panel(const float* numbers, int depth, FixedPanel& panel) {
  UNROLLED for (int v = 0; v < TILE_VECTORS; v++, numbers += LANES) {
    Floats squares[2] = {splat(LEAST_SQUARES), splat(LEAST_SQUARES)};
    for (int i = 0; i < depth; i += 2)
      UNROLLED for (int half = 0; half < 2; half++) {
        const Floats step = load(numbers + (i + half) * PANEL);
        squares[half] += step * step;
      }
    float* units = panel.units + v * LANES;
    store(units, squares[0] + squares[1]);
    for (int lane = 0; lane < LANES; lane++) units[lane] = unit_of(units[lane]);
    const Floats scales = 1 / load(units);
    for (int i = 0; i < depth; i += 2)
      panel.words[i / 2][v] = rounded_pairs(load(numbers + i * PANEL) * scales,
                                            load(numbers + (i + 1) * PANEL) * scales);
  }
}

// sums += A B, over one run. The strides are those of `add_tile`, and `unit(row)` gives A's units.
template <int ROWS, class Unit>
INLINE void add_fixed_tile(Floats (&sums)[ROWS][TILE_VECTORS], const Word* a, int64_t row_stride,
                           int64_t step_stride, Unit unit, const FixedPanel& b, int steps) {
  Ints exact[ROWS][TILE_VECTORS] = {};
  add_tile<int16_t>(exact, a, row_stride, step_stride, (const Word*)b.words, PANEL, steps);
  UNROLLED for (int r = 0; r < ROWS; r++)
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
      sums[r][v] += to_floats(exact[r][v]) * load(b.units + v * LANES) * unit(r);
}

extern "C" int64_t fixed_panels_bytes(int depth, int columns) {
  return sizeof(FixedPanel) * run_count(depth) * panel_count(columns);
}

// Rounds what `pack_panels` made in fp32, for `fixed_product`.
extern "C" void fixed_panels(const float* panels, int depth, int columns, FixedPanel* out) {
  const int runs = run_count(depth), padded = round_up(depth, LANES);
#pragma omp parallel for
  for (int64_t panel = 0; panel < panel_count(columns); panel++)
    for (int run = 0; run < runs; run++)
      round_panel(panels + (panel * padded + run * RUN) * PANEL, std::min(RUN, padded - run * RUN),
                  out[panel * runs + run]);
}

// As `product`.
extern "C" void fixed_product(const float* x, int64_t stride, int rows, int depth,
                              const FixedPanel* panels, int columns, const float* bias, float floor,
                              const float* gate, float* out) {
  const Output<float> output = {columns, bias, floor, gate, out};
  const int runs = run_count(depth);
  for_each_row_block<float>(rows, [&](int64_t first, int count) {
    static thread_local std::vector<FixedRow> room;
    room.resize(std::max<size_t>(room.size(), runs * count));
    FixedRow* const left = room.data();  // [runs, count]
    for (int row = 0; row < count; row++)
      for (int run = 0; run < runs; run++)
        round_row(x + (first + row) * stride + run * RUN, std::min(RUN, depth - run * RUN),
                  left[run * count + row]);
    for (int column = 0; column < columns; column += PANEL) {
      const FixedPanel* right = panels + int64_t{column} / PANEL * runs;
      auto add_steps = [=](auto& sums, int row, int step, int length) INLINED {
        const int run = step / STEP_BLOCK;
        const FixedRow* tile = left + run * count + row;
        add_fixed_tile(sums, (const Word*)tile, sizeof(FixedRow) / sizeof(Word), 1,
                       [=](int r) { return tile[r].unit; }, right[run], length);
      };
      output.block(first, count, column, (depth + 1) / 2, add_steps);
    }
  });
}

// As `add_weight_gradient`. The bias's gradient is summed before any rounding.
extern "C" void fixed_add_weight_gradient(const float* dy, int64_t dy_stride, int outputs,
                                          const float* x, int inputs, int rows, float* weight,
                                          float* bias) {
  auto multiply = [](const GradientBlock& block) {
    static thread_local std::vector<FixedPanel> room(2 * GRADIENT_BLOCK / PANEL);
    FixedPanel *const left = room.data(), *const right = left + panel_count(block.outputs);
    const int depth = block.steps;
    for (int output = 0; output < block.outputs; output += PANEL)
      round_panel((const float*)block.left + output * depth, depth, left[output / PANEL]);
    for (int input = 0; input < block.inputs; input += PANEL)
      round_panel((const float*)block.right + input * depth, depth, right[input / PANEL]);
    add_panel_products(block, [=](auto& sums, int row, int output, int input) INLINED {
      const FixedPanel& panel = left[output / PANEL];
      add_fixed_tile(sums, (const Word*)panel.words + row, 1, PANEL,
                     [&](int r) { return panel.units[row + r]; }, right[input / PANEL], depth / 2);
    });
  };
  for_each_gradient_block(dy, dy_stride, outputs, x, inputs, rows, weight, bias, multiply);
}
