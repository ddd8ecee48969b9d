// The output layer through a low-rank screen: rough logits for all pieces, exact ones for the best.
#pragma once
#include <vector>

#include "candidates.h"

// The screen's logits for a sample of the pieces tell how high a piece must score to be among the
// best few hundred. With that threshold known, the pass over all pieces needs no branch.
constexpr int SAMPLE_STEP = 16;  // the sample is every 16th piece
constexpr int SAMPLE_PLACE = 16;  // its 16th best is the threshold, which about 256 pieces reach

// A piece's weights are laid out as a quantised row, which ends in this.
struct PieceFooter {
  float scale, bias;
  int32_t start;
};

INLINE const int8_t* footer_of(const int8_t* row, int inputs) {
  return row + row_bytes(inputs) - ROW_ALIGNMENT;
}

INLINE bool has_bit(const uint8_t* bits, int piece) { return bits[piece / 8] >> piece % 8 & 1; }

// A shortlist has a bit for each piece, in whole words.
extern "C" int shortlist_bytes(int outputs) { return round_up(outputs, 64) / 8; }

extern "C" int sample_step() { return SAMPLE_STEP; }

// Copies packed weights so that each piece's lie together. `pieces` starts as zeros.
extern "C" void unpack(const int8_t* packed, int outputs, int inputs, int8_t* pieces) {
#pragma omp parallel for
  for (int64_t piece = 0; piece < outputs; piece++) {
    const int8_t* panel = packed + piece / PANEL * panel_bytes(inputs);
    const PanelHeader& header = *(const PanelHeader*)panel;
    const int column = piece % PANEL, width = inputs;
    int8_t* row = pieces + piece * row_bytes(width);
    for (int i = 0; i < width; i += 4)
      std::memcpy(row + i, panel + sizeof header + i * PANEL + column * 4, 4);
    const PieceFooter footer = {header.scale[column], header.bias[column], header.start[column]};
    std::memcpy(row + row_bytes(width) - ROW_ALIGNMENT, &footer, sizeof footer);
  }
}

// Only allowed pieces count, so that a shortlist holds at least `count` of them if there are so many.
static float threshold_of(const float* sample, int size, const uint8_t* allowed, int count) {
  constexpr float ROUNDING = 1e-3f;  // so that the piece which sets the threshold is above it
  count = std::max(count, SAMPLE_PLACE);
  std::vector<Candidate> best(count, {-INFINITY, 0});
  Tally tally;
  tally.best = best.data();
  for (int first = 0; first < size; first += LANES) {
    const Floats logits = first_lanes(load(sample + first, size - first), size - first, -INFINITY);
    for (uint32_t lanes = lanes_above(logits, tally.threshold); lanes; lanes &= lanes - 1) {
      const int index = first + __builtin_ctz(lanes);
      if (has_bit(allowed, index * SAMPLE_STEP)) tally.offer({sample[index], index}, count);
    }
  }
  return tally.threshold - ROUNDING;
}

// exp(x) for x <= 0, within 4%, which is closer than the screen's logits are. It writes x / ln 2
// into a float's exponent, and lets the fraction run on into the mantissa.
INLINE Floats rough_exponential(Floats x) {
  constexpr float EXPONENT_UNIT = 1 << 23;
  constexpr float EXPONENT_BIAS = 127 - 0.0573f;  // less what makes the mean error zero
  const Floats bits = x * (LOG2_E * EXPONENT_UNIT) + EXPONENT_BIAS * EXPONENT_UNIT;
  return (Floats)nearest(max(bits, splat(EXPONENT_UNIT)));  // denormal results would be slow
}

// Lists the pieces that the screen puts above each row's threshold. `rests` gets the logarithm of
// what all other pieces add to the softmax's normaliser. `quantized` is room for `reduced`.
extern "C" void shortlist(const float* reduced, int8_t* quantized, const float* samples, int rows,
                          int rank, const int8_t* packed, int outputs, const uint8_t* allowed,
                          int count, uint8_t* shortlists, float* rests) {
  struct Sum {
    Floats lanes;
  };
  const int64_t team = largest_team(), list_bytes = shortlist_bytes(outputs);
  const int sample_size = (outputs + SAMPLE_STEP - 1) / SAMPLE_STEP;
  std::vector<float> thresholds(rows);
  std::vector<Sum> sums(team * rows);  // of exp(logit - threshold)

  in_parallel(true, [=, &thresholds, &sums] {
#pragma omp for
    for (int64_t row = 0; row < rows; row++) {
      quantize_inputs(reduced + row * rank, rank, quantized + row * row_bytes(rank));
      thresholds[row] = threshold_of(samples + row * sample_size, sample_size, allowed, count);
      std::memset(shortlists + (row + 1) * list_bytes - 8, 0, 8);  // the panels may end in this word
    }
    Sum* own = &sums[thread_number() * int64_t{rows}];
    const float* threshold = thresholds.data();
    auto sort = [=](int64_t first, int height, int column, const Tile& results) {
      for (int64_t row = first; row < first + height; row++) {
        Floats sum = own[row].lanes;
        uint64_t listed = 0;
        UNROLLED for (int i = 0; i < PANEL; i += LANES) {
          const Floats logits = load(results[row - first] + i);
          listed |= uint64_t{lanes_above(logits, threshold[row])} << i;
          const Floats more = rough_exponential(logits - threshold[row]);
          sum = logits > threshold[row] ? sum : sum + more;
        }
        own[row].lanes = sum;
        std::memcpy(shortlists + row * list_bytes + column / 8, &listed, PANEL / 8);
      }
    };
    multiply(quantized, rows, rank, packed, outputs, sort);
  });

  for (int64_t row = 0; row < rows; row++) {
    for (int thread = 1; thread < team; thread++) sums[row].lanes += sums[thread * rows + row].lanes;
    rests[row] = thresholds[row] + std::log(sum_of(sums[row].lanes));
  }
}

// Writes out a shortlist's pieces, and returns how many there are. `pieces` needs a spare place.
static int listed_pieces(const uint8_t* shortlist, int outputs, int32_t* pieces) {
  constexpr uint64_t LAST_BIT = uint64_t{1} << 63;  // the lowest bit of zero is undefined
  int size = 0;
  for (int first = 0; first < outputs; first += 64) {
    uint64_t word = load_as<uint64_t>(shortlist + first / 8);
    do {  // Most words have at most two bits, and a branch on each would often be mispredicted.
      UNROLLED for (int i = 0; i < 2; i++) {
        pieces[size] = first + __builtin_ctzll(word | LAST_BIT);
        size += word != 0;
        word &= word - 1;
      }
    } while (word);
  }
  return size;
}

// The logits of LANES pieces, as `multiply_tile` makes them. Meanwhile it fetches the next LANES.
INLINE Floats exact_logits(const int8_t* row, int inputs, const int8_t* weights,
                           const int32_t* pieces) {
  const int64_t stride = row_bytes(inputs);
  Ints sums[LANES], start;
  Floats scale, bias;
  UNROLLED for (int p = 0; p < LANES; p++) {
    const int8_t *own = weights + pieces[p] * stride, *next = weights + pieces[LANES + p] * stride;
    Ints sum = {};
    for (int i = 0; i < inputs; i += sizeof sum) {
      __builtin_prefetch(next + i);
      sum = add_dots(sum, load_as<Ints>(row + i), load_as<Ints>(own + i));
    }
    __builtin_prefetch(footer_of(next, inputs));
    const PieceFooter footer = load_as<PieceFooter>(footer_of(own, inputs));
    sums[p] = sum, scale[p] = footer.scale, bias[p] = footer.bias, start[p] = footer.start;
  }
  // Each round adds neighbouring lanes and halves the vectors, until a lane has a piece's sum.
  UNROLLED for (int left = LANES / 2; left; left /= 2)
    UNROLLED for (int p = 0; p < left; p++) {
      const Floats a = (Floats)sums[2 * p], b = (Floats)sums[2 * p + 1];
      sums[p] = (Ints)evens(a, b) + (Ints)odds(a, b);
    }
  return to_floats(sums[0] + start) * (scale_of(row, inputs) * scale) + bias;
}

// As `candidates`, among each row's shortlist and `end_piece`. `weights` are from `unpack`.
extern "C" void candidates_among(const int8_t* quantized, int rows, int inputs,
                                 const int8_t* weights, int outputs, uint8_t* shortlists,
                                 const float* rests, const uint8_t* allowed, int end_piece,
                                 int count, float* log_probs, int64_t* pieces) {
  in_parallel(rows > 1, [=] {
    static thread_local std::vector<int32_t> room;  // kept, as fresh pages are slow
    room.resize(outputs + 2 * LANES);
    int32_t* listed = room.data();
    std::vector<Candidate> best;
#pragma omp for
    for (int64_t row = 0; row < rows; row++) {
      uint8_t* shortlist = shortlists + row * shortlist_bytes(outputs);
      shortlist[end_piece / 8] |= 1 << end_piece % 8;
      const int size = listed_pieces(shortlist, outputs, listed);
      std::fill_n(listed + size, 2 * LANES, end_piece);  // for the last lanes to read

      const int8_t* state = quantized + row * row_bytes(inputs);
      best.assign(count, {-INFINITY, 0});
      Tally tally;
      tally.best = best.data();
      for (int first = 0; first < size; first += LANES) {
        const Floats all = exact_logits(state, inputs, weights, listed + first);
        const Floats logits = first_lanes(all, size - first, -1e30f);
        tally.raise_largest(max_of(logits));
        tally.sum += exponential(logits - tally.largest);
        for (uint32_t lanes = lanes_above(logits, tally.threshold); lanes; lanes &= lanes - 1) {
          const int lane = __builtin_ctz(lanes), piece = listed[first + lane];
          if (has_bit(allowed, piece)) tally.offer({logits[lane], piece}, count);
        }
      }
      tally.ending = exact_logits(state, inputs, weights, listed + size)[0];
      tally.raise_largest(rests[row]);
      tally.sum[0] += std::exp(rests[row] - tally.largest);
      tally.write(end_piece, count, log_probs + row * (count + 1), pieces + row * (count + 1));
    }
  });
}
