// Matrix products in bf16 or fp32, summed in fp32. A lane multiplies a word: 2 numbers, or 1.
#pragma once
#include "../simd.h"

#define INLINED __attribute__((always_inline))  // for a lambda

using Word = int32_t;
template <class Number>
constexpr int PER_WORD = sizeof(Word) / sizeof(Number);

// Block sizes, for the caches. Twice as many rows of bf16 fit.
template <class Number>
constexpr int ROW_BLOCK = 32 * TILE_ROWS * PER_WORD<Number>;  // their partial sums are kept
constexpr int STEP_BLOCK = 128;  // words of depth, so that a panel's part stays in L1

// sums += A B. Word (row, step) of A is a[row × row_stride + step × step_stride].
template <class Number, class Sums, int ROWS, int VECTORS>
INLINE void add_tile(Sums (&sums)[ROWS][VECTORS], const Word* a, int64_t row_stride,
                     int64_t step_stride, const Word* b, int64_t b_stride, int steps) {
  for (; steps; steps--, a += step_stride, b += b_stride) {
    asm("" : "+r"(a));  // or GCC works out each row's address anew
    Ints columns[VECTORS];
    UNROLLED for (int v = 0; v < VECTORS; v++) columns[v] = load_as<Ints>(b + v * LANES);
    UNROLLED for (int r = 0; r < ROWS; r++) {
      Ints word = Ints{} + load_as<Word>(a + r * row_stride);
      UNROLLED for (int v = 0; v < VECTORS; v++)
        sums[r][v] = add_products(sums[r][v], word, columns[v], Number());
    }
  }
}

template <class Number>
INLINE int64_t panel_words(int depth) {
  return int64_t{PANEL} * round_up(depth, LANES) / PER_WORD<Number>;
}

// A [depth, columns] matrix as panels of [steps][PANEL] words, padded with zeros. One call does the
// LANES rows of `matrix` that start at `top`.
template <class Number, bool TRANSPOSED, class Source>
static void fill_strip(const Source* matrix, int64_t stride, int depth, int columns, int top,
                       Word* panels) {
  const int height = TRANSPOSED ? columns : depth, width = TRANSPOSED ? depth : columns;
  const int room_across = round_up(width, TRANSPOSED ? LANES : PANEL);
  const int64_t ahead = width > 1024 ? 256 : LANES * stride;  // along a wide row, or a strip down
  for (int left = 0; left < room_across; left += LANES) {
    Floats block[LANES];
    const Source* from = matrix + top * stride + left;
    if (top + LANES <= height && left + LANES <= width) {
      UNROLLED for (int i = 0; i < LANES; i++, from += stride) {
        block[i] = load(from);
        __builtin_prefetch(from + ahead);
      }
    } else {
      UNROLLED for (int i = 0; i < LANES; i++, from += stride)
        block[i] = top + i < height ? load(from, width - left) : Floats{};
    }
    if (sizeof(Source) > sizeof(Number))
      UNROLLED for (int i = 0; i < LANES; i++) block[i] = rounded(block[i], Number());
    if (TRANSPOSED) transpose(block);
    const int level = TRANSPOSED ? left : top, column = TRANSPOSED ? top : left;
    Word* out = panels + column / PANEL * panel_words<Number>(depth) + column % PANEL +
                level / PER_WORD<Number> * PANEL;
    UNROLLED for (int i = 0; i < LANES; i += PER_WORD<Number>, out += PANEL) {
      Unsigneds words = (Unsigneds)block[i + PER_WORD<Number> - 1];
      if (PER_WORD<Number> == 2) words |= (Unsigneds)block[i] >> 16;
      std::memcpy(out, &words, sizeof words);
    }
  }
}

extern "C" int64_t panels_bytes(int bytes, int depth, int columns) {
  return int64_t{bytes} * round_up(depth, LANES) * round_up(columns, PANEL);
}

// Packs an fp32 [outputs, inputs] weight, or its transpose, as the right side of `product`.
extern "C" void pack_panels(int bytes, const float* weight, int outputs, int inputs, int transposed,
                            Word* panels) {
  with_number(bytes, [&](auto number) {
    using Number = decltype(number);
#pragma omp parallel for
    for (int top = 0; top < round_up(outputs, transposed ? PANEL : LANES); top += LANES)
      transposed ? fill_strip<Number, true>(weight, inputs, inputs, outputs, top, panels)
                 : fill_strip<Number, false>(weight, inputs, outputs, inputs, top, panels);
  });
}

// out = max(floor, a product + bias), and zero wherever `gate` is not positive.
template <class Number>
struct Output {
  int columns;
  const float* bias;
  float floor;
  const Number* gate;
  Number* out;

  // One panel's columns, for the rows from `first` on. `add_steps(sums, row, step, count)` adds a
  // part of the product to the tile that starts at `first + row`.
  template <class AddSteps>
  void block(int64_t first, int rows, int column, int steps, AddSteps add_steps) const {
    Floats start[TILE_VECTORS] = {}, partial[ROW_BLOCK<Number>][TILE_VECTORS];
    for (int v = 0; bias && v < TILE_VECTORS; v++)
      start[v] = load(bias + column + v * LANES, columns - column - v * LANES);
    for (int step = 0; step < steps; step += STEP_BLOCK)
      for (int row = 0; row < rows; row += TILE_ROWS)
        with_constant<TILE_ROWS>(rows - row, [&](auto constant) INLINED {
          constexpr int height = constant;
          const bool is_last = step + STEP_BLOCK >= steps;
          if (is_last) prefetch(first + row, height, column);
          Floats sums[height][TILE_VECTORS];
          UNROLLED for (int r = 0; r < height; r++)
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
              sums[r][v] = step ? partial[row + r][v] : start[v];
          add_steps(sums, row, step, std::min(STEP_BLOCK, steps - step));
          UNROLLED for (int r = 0; r < height; r++)
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) partial[row + r][v] = sums[r][v];
          if (is_last) finish(partial + row, first + row, height, column);
        });
  }

  void prefetch(int64_t first, int rows, int column) const {
    for (int64_t row = first; row < first + rows; row++)
      for (int i = 0; i < PANEL; i += 64 / sizeof(Number)) {
        __builtin_prefetch(out + row * columns + column + i, 1);
        if (gate) __builtin_prefetch(gate + row * columns + column + i);
      }
  }

  void finish(const Floats (*sums)[TILE_VECTORS], int64_t first, int rows, int column) const {
    const Output self = *this;  // a copy stays in registers across the stores
    for (int r = 0; r < rows; r++)
      UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
        const int64_t at = (first + r) * self.columns + column + v * LANES;
        const int left = self.columns - column - v * LANES;
        Floats result = max(splat(self.floor), sums[r][v]);
        if (self.gate) result = load(self.gate + at, left) > 0 ? result : Floats{};
        store(self.out + at, result, left);
      }
  }
};

// Shares the rows among the threads, and calls `multiply(first, count)` for each block of them.
template <class Number, class Multiply>
static void for_each_row_block(int rows, Multiply multiply) {
#pragma omp parallel
  {
    const int team = omp_get_num_threads(), share = round_up((rows + team - 1) / team, TILE_ROWS);
    const int begin = omp_get_thread_num() * share, end = std::min(rows, begin + share);
    for (int first = begin; first < end; first += ROW_BLOCK<Number>)
      multiply(first, std::min(ROW_BLOCK<Number>, end - first));
  }
}

// The `Output` of x times the panels. Rows of x are whole words.
extern "C" void product(int bytes, const void* x, int64_t stride, int rows, int depth,
                        const Word* panels, int columns, const float* bias, float floor,
                        const void* gate, void* out) {
  with_number(bytes, [&](auto number) {
    using Number = decltype(number);
    const Output<Number> output = {columns, bias, floor, (const Number*)gate, (Number*)out};
    const int steps = (depth + PER_WORD<Number> - 1) / PER_WORD<Number>;
    const int64_t row_words = stride / PER_WORD<Number>;
    for_each_row_block<Number>(rows, [&](int64_t first, int count) {
      for (int column = 0; column < columns; column += PANEL) {
        const Word* left = (const Word*)x + first * row_words;
        const Word* right = panels + column / PANEL * panel_words<Number>(depth);
        auto add_steps = [=](auto& sums, int row, int step, int length) INLINED {
          add_tile<Number>(sums, left + row * row_words + step, row_words, 1, right + step * PANEL,
                           PANEL, length);
        };
        output.block(first, count, column, steps, add_steps);
      }
    });
  });
}
