// Matrix products in bf16 or fp32, summed in fp32. A lane multiplies a word: 2 numbers, or 1.
#pragma once
#include <vector>

#include "../simd.h"

using Word = int32_t;
template <class Number>
constexpr int PER_WORD = sizeof(Word) / sizeof(Number);

// Block sizes, for the caches. Twice as many rows of bf16 fit.
template <class Number>
constexpr int ROW_BLOCK = 32 * TILE_ROWS * PER_WORD<Number>;  // their partial sums are kept
template <class Number>
constexpr int TOKEN_BLOCK = 256 * PER_WORD<Number>;
constexpr int STEP_BLOCK = 128;      // words of depth, so that a panel's part stays in L1
constexpr int GRADIENT_BLOCK = 512;  // rows and columns at most, so that both factors stay in L2

// sums += A B. Word (row, step) of A is a[row × row_stride + step × step_stride].
template <class Number, int ROWS, int VECTORS>
INLINE void add_tile(Floats (&sums)[ROWS][VECTORS], const Word* a, int64_t row_stride,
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

template <class Number>
struct Product {
  const Number* x;
  int64_t stride;
  int depth;
  const Word* panels;
  int columns;
  const float* bias;
  float floor;
  const Number* gate;
  Number* out;

  void block(int64_t first, int rows, int column) const {
    const int steps = (depth + PER_WORD<Number> - 1) / PER_WORD<Number>;
    const Word* panel = panels + column / PANEL * panel_words<Number>(depth);
    Floats start[TILE_VECTORS] = {}, partial[ROW_BLOCK<Number>][TILE_VECTORS];
    for (int v = 0; bias && v < TILE_VECTORS; v++)
      start[v] = load(bias + column + v * LANES, columns - column - v * LANES);
    for (int step = 0; step < steps; step += STEP_BLOCK)
      for (int row = 0; row < rows; row += TILE_ROWS)
        with_constant<TILE_ROWS>(rows - row, [&](auto constant) __attribute__((always_inline)) {
          constexpr int height = constant;
          const bool is_last = step + STEP_BLOCK >= steps;
          if (is_last) prefetch(first + row, height, column);
          Floats sums[height][TILE_VECTORS];
          UNROLLED for (int r = 0; r < height; r++)
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
              sums[r][v] = step ? partial[row + r][v] : start[v];
          add_tile<Number>(sums, (const Word*)(x + (first + row) * stride) + step,
                           stride / PER_WORD<Number>, 1, panel + step * PANEL, PANEL,
                           std::min(STEP_BLOCK, steps - step));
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
    const Product self = *this;  // a copy stays in registers across the stores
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

// out = max(floor, x P + bias), and zero wherever `gate` is not positive. Rows of x are whole words.
extern "C" void product(int bytes, const void* x, int64_t stride, int rows, int depth,
                        const Word* panels, int columns, const float* bias, float floor,
                        const void* gate, void* out) {
  with_number(bytes, [&](auto number) {
    using Number = decltype(number);
    const Product<Number> work = {(const Number*)x, stride, depth, panels, columns, bias, floor,
                                  (const Number*)gate, (Number*)out};
#pragma omp parallel
    {
      const int team = omp_get_num_threads(), share = round_up((rows + team - 1) / team, TILE_ROWS);
      const int begin = omp_get_thread_num() * share, end = std::min(rows, begin + share);
      for (int first = begin; first < end; first += ROW_BLOCK<Number>)
        for (int column = 0; column < columns; column += PANEL)
          work.block(first, std::min(ROW_BLOCK<Number>, end - first), column);
    }
  });
}

// gradient[rows, columns] += leftᵀ right, for one panel of each.
template <class Number>
static void add_panel_product(const Word* left, const Word* right, int steps, int rows, int columns,
                              float* gradient, int64_t stride) {
  for (int row = 0; row < rows; row += TILE_ROWS)
    with_constant<TILE_ROWS>(rows - row, [&](auto constant) __attribute__((always_inline)) {
      constexpr int height = constant;
      Floats sums[height][TILE_VECTORS] = {}, results[height][TILE_VECTORS];
      UNROLLED for (int r = 0; r < height; r++)
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
          __builtin_prefetch(gradient + (row + r) * stride + v * LANES, 1);
      add_tile<Number>(sums, left + row, 1, PANEL, right, PANEL, steps);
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

// One block of `add_weight_gradient`. Its thread packs both factors for itself, which costs less
// than waiting for the others and reading from their caches.
template <class Number>
static void add_block_gradient(const Number* dy, int64_t dy_stride, int outputs, const Number* x,
                               int64_t stride, int inputs, int rows, float* weight, float* bias) {
  static thread_local std::vector<Floats> room(2 * GRADIENT_BLOCK * TOKEN_BLOCK<float> / LANES);
  for (int64_t first = 0; first < rows; first += TOKEN_BLOCK<Number>) {
    const int count = std::min<int>(TOKEN_BLOCK<Number>, rows - first);
    const int64_t words = panel_words<Number>(count);
    Word *left = (Word*)room.data(), *right = left + panel_count(outputs) * words;
    for (int top = 0; top < count; top += LANES) {
      fill_strip<Number, false>(dy + first * dy_stride, dy_stride, count, outputs, top, left);
      fill_strip<Number, false>(x + first * stride, stride, count, inputs, top, right);
    }
    for (int output = 0; output < outputs; output += PANEL) {
      const int height = std::min(PANEL, outputs - output), steps = words / PANEL;
      const Word* panel = left + output / PANEL * words;
      for (int input = 0; input < inputs; input += PANEL)
        add_panel_product<Number>(panel, right + input / PANEL * words, steps, height,
                                  std::min(PANEL, inputs - input), weight + output * stride + input,
                                  stride);
      if (bias) add_column_sums<Number>(panel, steps, height, bias + output);
    }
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

// weight += dyᵀ x, and bias += the sum of dy's rows.
extern "C" void add_weight_gradient(int bytes, const void* dy, int64_t dy_stride, int outputs,
                                    const void* x, int inputs, int rows, float* weight, float* bias) {
  Partition down{outputs}, across{inputs};
  while (true) {
    Partition& longer = down.longest() >= across.longest() ? down : across;
    const bool is_even = down.parts * across.parts % omp_get_max_threads() == 0;
    if (longer.longest() <= (is_even ? GRADIENT_BLOCK : PANEL)) break;
    longer.parts++;
  }
  with_number(bytes, [&](auto number) {
    using Number = decltype(number);
#pragma omp parallel for collapse(2)
    for (int i = 0; i < down.parts; i++)
      for (int j = 0; j < across.parts; j++) {
        const int64_t output = down.start(i), input = across.start(j);
        add_block_gradient((const Number*)dy + output, dy_stride, down.length(i),
                           (const Number*)x + input, inputs, across.length(j), rows,
                           weight + output * inputs + input, bias && !j ? bias + output : nullptr);
      }
  });
}
