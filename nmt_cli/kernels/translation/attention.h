// Attention over a cache of fp16 slots. A slot is one token's keys and then its values.
#pragma once
#include <vector>

#include "../simd.h"
#include "../threads.h"

constexpr int LINE = 64 / sizeof(Half);

// Queries [first_query, first_query + queries) see the slots listed from `first_slot` on. For
// relative positions, the slots are a sentence in order, and the queries are its last tokens.
struct Group {
  int32_t first_query, queries, first_slot, slots;
};

// Lane i of the result is the sum of the lanes of parts[i].
INLINE Floats sums_of(Floats (&parts)[LANES]) {
  UNROLLED for (int left = LANES / 2; left >= 1; left /= 2)
    UNROLLED for (int i = 0; i < left; i++)
      parts[i] = evens(parts[2 * i], parts[2 * i + 1]) + odds(parts[2 * i], parts[2 * i + 1]);
  return parts[0];
}

// In place, on an array with room for whole vectors.
INLINE void softmax(float* scores, int count) {
  Floats largest = splat(-INFINITY), sum = {};
  for (int i = 0; i < count; i += LANES)
    largest = max(largest, first_lanes(load(scores + i), count - i, -INFINITY));
  float top = max_of(largest);
  for (int i = 0; i < count; i += LANES) {
    Floats weights = first_lanes(exponential(load(scores + i) - top), count - i, 0);
    store(scores + i, weights);
    sum += weights;
  }
  float inverse = 1 / sum_of(sum);
  for (int i = 0; i < count; i += LANES) store(scores + i, load(scores + i) * inverse);
}

struct HeadShape {
  int heads, d_k, d_v;
  int64_t query_stride;
};

// Each head's bias for the distances from -farthest to farthest. Most models have none.
struct RelativeBias {
  const float* by_distance;
  int farthest;

  // Adds to one head's scores for the query at `position`.
  void add_to(float* scores, int count, int head, int position) const {
    const float* bias = by_distance + head * (2 * farthest + 1) + farthest - position;
    for (int i = 0; i < count; i += LANES)
      store(scores + i, load(scores + i) + load(bias + i, count - i));
  }
};

// One head's scores for QUERIES queries that share their keys. D is d_k, or 0 for any size.
template <int QUERIES, int D>
INLINE void score_keys(const float* q, const Half* const* slots, int count, int head,
                       HeadShape shape, float* scores) {
  constexpr int KEYS = LANES / QUERIES;
  const int d_k = D ? D : shape.d_k, room = round_up(count, LANES), at = head * d_k;
  for (int first = 0; first < count; first += KEYS) {
    Floats parts[LANES] = {};
    UNROLLED for (int k = 0; k < KEYS; k++)
      for (int i = 0; i < d_k && first + k < count; i += LANES) {
        if (i % LINE == 0) __builtin_prefetch(slots[room + first + k] + at + i, 0, 2);
        Floats key = load(slots[first + k] + at + i, d_k - i);
        UNROLLED for (int n = 0; n < QUERIES; n++)
          parts[n * KEYS + k] += key * load(q + n * shape.query_stride + at + i, d_k - i);
      }
    Floats dots = sums_of(parts) * (1 / std::sqrt(float(d_k)));
    UNROLLED for (int n = 0; n < QUERIES; n++)
      std::memcpy(scores + n * room + first, (float*)&dots + n * KEYS, KEYS * sizeof(float));
  }
}

// One head's values, weighted for each of QUERIES queries.
template <int QUERIES, int D>
INLINE void mix_values(const float* weights, const Half* const* slots, int count, int head,
                       HeadShape shape, float* out) {
  constexpr int VECTORS = D >= 4 * LANES && QUERIES * 4 <= LANES ? 4 : 2;
  const int d_v = D ? D : shape.d_v, room = round_up(count, LANES);
  for (int i = 0; i < d_v; i += VECTORS * LANES) {
    const int at = shape.heads * shape.d_k + head * d_v + i;
    Floats sums[QUERIES][VECTORS] = {};
    for (int k = 0; k < count; k++) {
      UNROLLED for (int v = 0; v < VECTORS; v++) {
        if (v * LANES % LINE == 0) __builtin_prefetch(slots[room + k] + at + v * LANES, 0, 2);
        Floats value = load(slots[k] + at + v * LANES, d_v - i - v * LANES);
        UNROLLED for (int n = 0; n < QUERIES; n++) sums[n][v] += value * weights[n * room + k];
      }
    }
    UNROLLED for (int n = 0; n < QUERIES; n++)
      UNROLLED for (int v = 0; v < VECTORS; v++)
        store(out + (n * shape.heads + head) * d_v + i + v * LANES, sums[n][v], d_v - i - v * LANES);
  }
}

// Stage by stage over all heads, whose short chains of dependent steps can then overlap.
// `position` is the first query's.
template <int QUERIES, int D>
static void attend_queries(const float* q, const Half* const* slots, int count, HeadShape shape,
                           RelativeBias bias, int position, float* scores, float* out) {
  const int room = round_up(count, LANES);
  for (int head = 0; head < shape.heads; head++)
    score_keys<QUERIES, D>(q, slots, count, head, shape, scores + head * QUERIES * room);
  if (bias.by_distance)
    for (int row = 0; row < shape.heads * QUERIES; row++)
      bias.add_to(scores + row * room, count, row / QUERIES, position + row % QUERIES);
  for (int row = 0; row < shape.heads * QUERIES; row++) softmax(scores + row * room, count);
  for (int head = 0; head < shape.heads; head++)
    mix_values<QUERIES, D>(scores + head * QUERIES * room, slots, count, head, shape, out);
}

template <int QUERIES>
static auto attention_for(HeadShape shape) {
  int d = shape.d_k == shape.d_v ? shape.d_k : 0;
  return d == 64   ? attend_queries<QUERIES, 64>
         : d == 32 ? attend_queries<QUERIES, 32>
                   : attend_queries<QUERIES, 0>;
}

extern "C" void attend(const float* queries, int64_t query_stride, const Half* cache,
                       const Group* groups, int group_count, const int32_t* slot_numbers, int heads,
                       int d_k, int d_v, const float* by_distance, int farthest, float* out) {
  const HeadShape shape = {heads, d_k, d_v, query_stride};
  const RelativeBias bias = {by_distance, farthest};
  in_parallel(group_count > 1, [=] {
    std::vector<const Half*> slots;
    std::vector<float> scores;
#pragma omp for schedule(static) nowait
    for (int index = 0; index < group_count; index++) {
      const Group group = groups[index];
      // This group's slots, and then the next one's to prefetch, which the hardware cannot foresee.
      // Each list fills whole vectors by repeating its last slot, which the softmax masks.
      const int room = round_up(group.slots, LANES);
      slots.resize(2 * room);
      scores.resize(4 * heads * room);
      const Half** slot = slots.data();
      for (const Group& listed : {group, groups[std::min(index + 1, group_count - 1)]})
        for (int i = 0; i < room; i++) {
          int64_t number = slot_numbers[listed.first_slot + std::min(i, listed.slots - 1)];
          *slot++ = cache + number * heads * (d_k + d_v);
        }
      for (int64_t row = group.first_query, left = group.queries, n; left; row += n, left -= n) {
        n = left >= 4 ? 4 : 1;
        auto run = n == 4 ? attention_for<4>(shape) : attention_for<1>(shape);
        run(queries + row * query_stride, slots.data(), group.slots, shape, bias,
            group.slots - left, scores.data(), out + row * heads * d_v);
      }
    }
  });
}

INLINE void copy_as_half(const float* x, int width, Half* out) {
  constexpr float LARGEST = 65504;
  for (int i = 0; i < width; i += LANES)
    store(out + i, min(splat(LARGEST), max(splat(-LARGEST), load(x + i, width - i))), width - i);
}

// Fills slots[chosen[row]], or slots[row] without `chosen`. Rows of keys and values lie `stride`
// apart.
extern "C" void fill_slots(const float* keys, const float* values, int64_t stride, int rows,
                           int key_width, int value_width, const int32_t* chosen, Half* slots) {
  for_each_row(rows, 32, [=](int64_t row) {
    Half* slot = slots + (chosen ? chosen[row] : row) * (key_width + value_width);
    copy_as_half(keys + row * stride, key_width, slot);
    copy_as_half(values + row * stride, value_width, slot + key_width);
  });
}
