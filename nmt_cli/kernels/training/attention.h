// Attention within packed sentences, a head at a time in fp32. Scores are kept as [keys, queries],
// so that the softmax runs down the lanes. The backward pass makes them again.
#pragma once
#include <vector>

#include "products.h"

// A small fp32 matrix, padded with zeros to whole vectors in both directions.
struct Sheet {
  std::vector<Floats> room;
  int rows, columns, stride;

  float* row(int index) { return (float*)room.data() + index * stride; }

  void reshape(int height, int width) {
    rows = height, columns = width, stride = round_up(width, LANES);
    const size_t size = round_up(rows, LANES) * stride / LANES;
    if (room.size() < size) room.resize(size);
  }

  template <class Number>
  void read(const Number* from, int64_t from_stride, int height, int width, float scale = 1) {
    reshape(height, width);
    float* to = row(0);
    for (int r = 0; r < round_up(height, LANES); r++, from += from_stride)
      for (int i = 0; i < width; i += LANES, to += LANES) {
        store(to, r < height ? load(from + i, width - i) * scale : Floats{});
        __builtin_prefetch(from + i + height * from_stride, 0, 2);  // about the next sentence
      }
  }

  void transpose_of(Sheet& other) {
    reshape(other.columns, other.rows);
    for (int top = 0; top < other.rows; top += LANES)
      for (int left = 0; left < other.columns; left += LANES) {
        Floats block[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) block[i] = load(other.row(top + i) + left);
        transpose(block);
        UNROLLED for (int i = 0; i < LANES; i++) store(row(left + i) + top, block[i]);
      }
  }
};

// out = scale × A B or, if TRANSPOSED, scale × Aᵀ B. `width` may be B's padded width.
template <bool TRANSPOSED, class Number>
static void multiply_sheets(Sheet& a, Sheet& b, Number* out, int64_t stride, int width, float scale = 1) {
  constexpr int ROWS = LANES / 2;
  const int rows = TRANSPOSED ? a.columns : a.rows;
  const int row_stride = TRANSPOSED ? 1 : a.stride, step_stride = TRANSPOSED ? a.stride : 1;
  for (int column = 0; column < width; column += 2 * LANES)
    with_constant<2>((width - column + LANES - 1) / LANES, [&](auto constant) __attribute__((always_inline)) {
      constexpr int vectors = constant;
      for (int first = 0; first < rows; first += ROWS) {
        Floats sums[ROWS][vectors] = {};
        add_tile<float>(sums, (Word*)a.row(0) + first * row_stride, row_stride, step_stride,
                        (Word*)b.row(0) + column, b.stride, b.rows);
        UNROLLED for (int r = 0; r < ROWS; r++)
          UNROLLED for (int v = 0; v < vectors; v++)
            if (first + r < rows)
              store(out + (first + r) * stride + column + v * LANES, sums[r][v] * scale,
                    width - column - v * LANES);
      }
    });
}

struct Head {
  Sheet q, k, v, outer, turned, weights, slopes;

  // product = left rightᵀ
  void compare(Sheet& left, Sheet& right, Sheet& product) {
    turned.transpose_of(right);
    product.reshape(left.rows, right.rows);
    multiply_sheets<false>(left, turned, product.row(0), product.stride, product.stride);
  }

  // With relative positions, bias[n] is for a key n positions after its query.
  void find_weights(bool causal, const float* bias) {
    compare(k, q, weights);
    if (bias)
      for (int key = 0; key < k.rows; key++) {
        float* scores = weights.row(key);
        for (int query = 0; query < q.rows; query++) scores[query] += bias[key - query];
      }
    const int keys = k.rows, stride = weights.stride;
    for (int query = 0; query < q.rows; query += LANES) {
      float* scores = weights.row(0) + query;
      auto score = [&](int key) {
        Floats plain = load(scores + key * stride);
        return causal ? (lane_numbers() + query >= key ? plain : splat(-1e30f)) : plain;
      };
      Floats largest = score(0), sum = {};
      for (int key = 1; key < keys; key++) largest = max(largest, score(key));
      for (int key = 0; key < keys; key++) {
        Floats gap = score(key) - largest, weight = gap < -40 ? Floats{} : exponential(gap);
        store(scores + key * stride, weight);
        sum += weight;
      }
      const Floats inverse = 1 / sum;
      for (int key = 0; key < keys; key++) store(scores + key * stride, load(scores + key * stride) * inverse);
    }
  }

  // The scores' gradient, from the output's.
  void find_slopes() {
    compare(v, outer, slopes);
    const int end = k.rows * weights.stride, stride = weights.stride;
    for (int query = 0; query < q.rows; query += LANES) {
      float *weight = weights.row(0) + query, *slope = slopes.row(0) + query;
      Floats mean = {};
      for (int at = 0; at < end; at += stride) mean += load(weight + at) * load(slope + at);
      for (int at = 0; at < end; at += stride) store(slope + at, load(weight + at) * (load(slope + at) - mean));
    }
  }

  // Adds the scores' gradient to that of the bias, which is indexed as in `find_weights`.
  void add_bias_gradient(float* gradient) {
    for (int key = 0; key < k.rows; key++) {
      const float* slope = slopes.row(key);
      for (int query = 0; query < q.rows; query++) gradient[key - query] += slope[query];
    }
  }
};

// Sentence n owns the queries from query_starts[n] to query_starts[n + 1], and keys likewise.
struct Sentences {
  const void *queries, *keys, *values;
  int64_t query_stride, key_stride;  // values lie as keys do
  const int32_t *query_starts, *key_starts;
  int count, heads, d_k, d_v;
  bool causal;
  const float* by_distance;  // each head's bias for the distances from -farthest to farthest, or null
  int farthest;

  int at_no_distance(int head) const { return head * (2 * farthest + 1) + farthest; }

  // `use` gets a head with its weights, and the numbers of its first query and first key, counting
  // each head of each token.
  template <class Number, class Use>
  void for_each_head(Use use) const {
#pragma omp parallel
    {
      Head head;
#pragma omp for schedule(dynamic, 4)
      for (int n = 0; n < count; n++)
        for (int h = 0; h < heads; h++) {
          const int64_t query = query_starts[n], key = key_starts[n];
          const int asking = query_starts[n + 1] - query, seen = key_starts[n + 1] - key;
          head.q.read((const Number*)queries + query * query_stride + h * d_k, query_stride, asking, d_k, scale());
          head.k.read((const Number*)keys + key * key_stride + h * d_k, key_stride, seen, d_k);
          head.v.read((const Number*)values + key * key_stride + h * d_v, key_stride, seen, d_v);
          head.find_weights(causal, by_distance ? by_distance + at_no_distance(h) : nullptr);
          use(head, query * heads + h, key * heads + h);
        }
    }
  }

  float scale() const { return 1 / std::sqrt(float(d_k)); }
};

// The arguments from `queries` to `farthest` are the fields of `Sentences`.
extern "C" void attention_forward(int bytes, const void* queries, const void* keys, const void* values,
                                  int64_t query_stride, int64_t key_stride, const int32_t* query_starts,
                                  const int32_t* key_starts, int count, int heads, int d_k, int d_v,
                                  bool causal, const float* by_distance, int farthest, void* out) {
  const Sentences all = {queries, keys,  values, query_stride, key_stride, query_starts, key_starts,
                         count,   heads, d_k,    d_v,          causal,     by_distance,  farthest};
  with_number(bytes, [&](auto number) {
    using Number = decltype(number);
    all.for_each_head<Number>([&](Head& head, int64_t query, int64_t) {
      multiply_sheets<true>(head.weights, head.v, (Number*)out + query * d_v, heads * d_v, d_v);
    });
  });
}

// The relative bias's gradient. Each head of each sentence has a share of its own, and the shares
// are summed in one order, so that a run repeats exactly whichever thread took a sentence.
struct BiasShares {
  const Sentences& all;
  std::vector<float> room;  // two numbers for each head of each token

  explicit BiasShares(const Sentences& all) : all(all) {
    if (all.by_distance) room.resize(int64_t{2} * all.heads * all.query_starts[all.count]);
  }

  // The share's entry for distance 0.
  float* of(int64_t first_token, int length, int head) {
    return room.data() + 2 * (first_token * all.heads + head * length) + length;
  }

  void add_to(float* gradient) {
    for (int n = 0; n < all.count; n++)
      for (int head = 0; head < all.heads; head++) {
        const int first = all.query_starts[n], length = all.query_starts[n + 1] - first;
        const float* share = of(first, length, head);
        for (int distance = 1 - length; distance < length; distance++)
          gradient[all.at_no_distance(head) + distance] += share[distance];
      }
  }
};

// Writes dq, dk and dv from the output's gradient, and adds to `bias_gradient` if it is given.
extern "C" void attention_backward(int bytes, const void* queries, const void* keys, const void* values,
                                   int64_t query_stride, int64_t key_stride, const int32_t* query_starts,
                                   const int32_t* key_starts, int count, int heads, int d_k, int d_v,
                                   bool causal, const float* by_distance, int farthest, const void* outer,
                                   void* dq, void* dk, void* dv, float* bias_gradient) {
  const Sentences all = {queries, keys,  values, query_stride, key_stride, query_starts, key_starts,
                         count,   heads, d_k,    d_v,          causal,     by_distance,  farthest};
  BiasShares shares(all);
  with_number(bytes, [&](auto number) {
    using Number = decltype(number);
    all.for_each_head<Number>([&](Head& head, int64_t query, int64_t key) {
      head.outer.read((const Number*)outer + query * d_v, heads * d_v, head.q.rows, d_v);
      head.find_slopes();
      if (bias_gradient) head.add_bias_gradient(shares.of(query / heads, head.q.rows, query % heads));
      multiply_sheets<false>(head.weights, head.outer, (Number*)dv + key * d_v, heads * d_v, d_v);
      multiply_sheets<false>(head.slopes, head.q, (Number*)dk + key * d_k, heads * d_k, d_k);
      multiply_sheets<true>(head.slopes, head.k, (Number*)dq + query * d_k, heads * d_k, d_k, all.scale());
    });
  });
  if (bias_gradient) shares.add_to(bias_gradient);
}
