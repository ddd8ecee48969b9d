// A weight's gradient: the product whose depth is the tokens, added straight to what is there.
#pragma once
#include <vector>

#include "products.h"

template <class Number>
constexpr int TOKEN_BLOCK = 256 * PER_WORD<Number>;
constexpr int GRADIENT_BLOCK = 512;  // rows and columns at most, so that both factors stay in L2

// Adds the product of two panels to gradient[rows, columns]. `add_steps(sums, row)` makes a tile of it.
template <class AddSteps>
static void add_to_gradient(float* gradient, int64_t stride, int rows, int columns,
                            AddSteps add_steps) {
  for (int row = 0; row < rows; row += TILE_ROWS)
    with_constant<TILE_ROWS>(rows - row, [&](auto constant) INLINED {
      constexpr int height = constant;
      Floats sums[height][TILE_VECTORS] = {}, results[height][TILE_VECTORS];
      UNROLLED for (int r = 0; r < height; r++)
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
          __builtin_prefetch(gradient + (row + r) * stride + v * LANES, 1);
      add_steps(sums, row);
      UNROLLED for (int r = 0; r < height; r++)
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) results[r][v] = sums[r][v];
      for (int r = 0; r < height; r++)
        for (int i = 0; i < columns; i += LANES) {
          float* at = gradient + (row + r) * stride + i;
          store(at, load(at, columns - i) + results[r][i / LANES], columns - i);
        }
    });
}

template <class Number>
INLINE void add_column_sums(const Word* panel, int steps, int columns, float* sums) {
  const Word ones = PER_WORD<Number> == 2 ? 0x3f803f80 : 0x3f800000;  // 1 twice in bf16, or in fp32
  Floats totals[1][TILE_VECTORS] = {};
  add_tile<Number>(totals, &ones, 0, 0, panel, PANEL, steps);
  for (int i = 0; i < columns; i += LANES)
    store(sums + i, load(sums + i, columns - i) + totals[0][i / LANES], columns - i);
}

// Part of a weight's gradient, and the panels of some tokens of both its factors.
struct GradientBlock {
  float* gradient;
  int64_t stride;
  int outputs, inputs;
  const Word *left, *right;
  int steps;
};

// Calls `multiply` with a `GradientBlock` for each few hundred tokens. The thread packs both factors
// for itself, which costs less than waiting for the others and reading from their caches.
template <class Number, class Multiply>
static void add_block_gradient(const Number* dy, int64_t dy_stride, int outputs, const Number* x,
                               int64_t stride, int inputs, int rows, float* weight, float* bias,
                               Multiply multiply) {
  static thread_local std::vector<Floats> room(2 * GRADIENT_BLOCK * TOKEN_BLOCK<float> / LANES);
  for (int64_t first = 0; first < rows; first += TOKEN_BLOCK<Number>) {
    const int count = std::min<int>(TOKEN_BLOCK<Number>, rows - first);
    const int64_t words = panel_words<Number>(count);
    Word *left = (Word*)room.data(), *right = left + panel_count(outputs) * words;
    for (int top = 0; top < count; top += LANES) {
      fill_strip<Number, false>(dy + first * dy_stride, dy_stride, count, outputs, top, left);
      fill_strip<Number, false>(x + first * stride, stride, count, inputs, top, right);
    }
    const int steps = words / PANEL;
    for (int output = 0; bias && output < outputs; output += PANEL)
      add_column_sums<Number>(left + output * steps, steps, std::min(PANEL, outputs - output),
                              bias + output);
    multiply(GradientBlock{weight, stride, outputs, inputs, left, right, steps});
  }
}

// `size` numbers in parts of whole panels, as equal as they can be.
struct Partition {
  int size, parts = 1;
  int longest() const { return (panel_count(size) + parts - 1) / parts * PANEL; }
  int64_t start(int64_t part) const {
    return std::min<int64_t>(size, part * panel_count(size) / parts * PANEL);
  }
  int length(int part) const { return start(part + 1) - start(part); }
};

// Cuts the gradient into blocks that the threads can share evenly.
template <class Number, class Multiply>
static void for_each_gradient_block(const Number* dy, int64_t dy_stride, int outputs, const Number* x,
                                    int inputs, int rows, float* weight, float* bias,
                                    Multiply multiply) {
  Partition down{outputs}, across{inputs};
  while (true) {
    Partition& longer = down.longest() >= across.longest() ? down : across;
    const bool is_even = down.parts * across.parts % omp_get_max_threads() == 0;
    if (longer.longest() <= (is_even ? GRADIENT_BLOCK : PANEL)) break;
    longer.parts++;
  }
#pragma omp parallel for collapse(2)
  for (int i = 0; i < down.parts; i++)
    for (int j = 0; j < across.parts; j++) {
      const int64_t output = down.start(i), input = across.start(j);
      add_block_gradient(dy + output, dy_stride, down.length(i), x + input, inputs, across.length(j),
                         rows, weight + output * inputs + input,
                         bias && !j ? bias + output : nullptr, multiply);
    }
}

// Calls `add_steps(sums, row, output, input)` for each tile of the block. `output` and `input` are
// the first columns of its two panels.
template <class AddSteps>
static void add_panel_products(const GradientBlock& block, AddSteps add_steps) {
  for (int output = 0; output < block.outputs; output += PANEL)
    for (int input = 0; input < block.inputs; input += PANEL)
      add_to_gradient(block.gradient + output * block.stride + input, block.stride,
                      std::min(PANEL, block.outputs - output), std::min(PANEL, block.inputs - input),
                      [=](auto& sums, int row) INLINED { add_steps(sums, row, output, input); });
}

// weight += dyᵀ x, and bias += the sum of dy's rows.
extern "C" void add_weight_gradient(int bytes, const void* dy, int64_t dy_stride, int outputs,
                                    const void* x, int inputs, int rows, float* weight, float* bias) {
  with_number(bytes, [&](auto number) {
    using Number = decltype(number);
    auto multiply = [](const GradientBlock& block) {
      add_panel_products(block, [=](auto& sums, int row, int output, int input) INLINED {
        add_tile<Number>(sums, block.left + output * block.steps + row, 1, PANEL,
                         block.right + input * block.steps, PANEL, block.steps);
      });
    };
    for_each_gradient_block((const Number*)dy, dy_stride, outputs, (const Number*)x, inputs, rows,
                            weight, bias, multiply);
  });
}
