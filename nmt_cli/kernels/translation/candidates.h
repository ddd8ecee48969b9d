// The output layer: the best pieces and the softmax's normaliser in one pass, storing no logits.
#pragma once
#include <vector>

#include "linear.h"

// A logit and its piece in one integer, by which candidates are ranked without a branch. Of two
// equal logits, the earlier piece is the better.
struct Candidate {
  int64_t rank;

  Candidate(float logit = -INFINITY, int32_t piece = 0)
      : rank(uint64_t(in_order(load_as<int32_t>(&logit))) << 32 | uint32_t(~piece)) {}
  int32_t piece() const { return ~rank; }
  float logit() const {
    const int32_t bits = in_order(rank >> 32);
    return load_as<float>(&bits);
  }

  // The bits of negative floats run backwards. This turns them round, or back again.
  static int32_t in_order(int32_t bits) { return bits ^ (bits >> 31 & INT32_MAX); }
};

// What one thread has seen of one row's logits.
struct Tally {
  Floats sum = {};  // of exp(logit - largest)
  float largest = -1e29f;
  float threshold = -1e29f;  // the worst of `best`, and above the padding columns' logits
  float ending = 0;
  Candidate* best = nullptr;  // in falling order

  void offer(Candidate candidate, int count) {
    for (int place = 0; place < count; place++) {
      const int64_t held = best[place].rank, better = std::max(held, candidate.rank);
      best[place].rank = better;
      candidate.rank ^= held ^ better;  // the worse one; std::min would bring the branch back
    }
    threshold = std::max(threshold, best[count - 1].logit());
  }

  void raise_largest(float logit) {
    if (logit <= largest) return;
    sum *= exponential(splat(largest - logit));
    largest = logit;
  }

  void add(const float* logits) {
    Floats more = power_of_two(load(logits) * LOG2_E - largest * LOG2_E);
    UNROLLED for (int i = LANES; i < PANEL; i += LANES)
      more += power_of_two(load(logits + i) * LOG2_E - largest * LOG2_E);
    sum += more;
  }

  void admit(const float* logits, int column, uint64_t allowed, int count) {
    Floats top = load(logits);
    UNROLLED for (int i = LANES; i < PANEL; i += LANES) top = max(top, load(logits + i));
    if (__builtin_expect(!lanes_above(top, threshold), 1)) return;
    raise_largest(max_of(top));
    uint64_t lanes = 0;
    UNROLLED for (int i = 0; i < PANEL; i += LANES)
      lanes |= uint64_t{lanes_above(load(logits + i), threshold)} << i;
    for (lanes &= allowed; lanes; lanes &= lanes - 1)
      offer({logits[__builtin_ctzll(lanes)], column + __builtin_ctzll(lanes)}, count);
  }

  void write(int end_piece, int count, float* log_probs, int64_t* pieces) const {
    float normaliser = largest + std::log(sum_of(sum));
    for (int i = 0; i <= count; i++) {
      Candidate candidate = i < count ? best[i] : Candidate{ending, end_piece};
      log_probs[i] = std::min(candidate.logit() - normaliser, 0.f);
      pieces[i] = candidate.piece();
    }
  }
};

// For each row, the `count` best allowed pieces and then `end_piece`, with their log-probabilities.
// `allowed` has a bit for each piece, and eight spare bytes.
extern "C" void candidates(const int8_t* quantized, int rows, int inputs, const int8_t* packed,
                           int outputs, const uint8_t* allowed, int end_piece, int count,
                           float* log_probs, int64_t* pieces) {
  const int64_t team = largest_team();
  std::vector<Tally> tallies(team * rows);
  std::vector<Candidate> found(team * rows * count, {-INFINITY, 0});
  for (size_t i = 0; i < tallies.size(); i++) tallies[i].best = &found[i * count];

  in_parallel(true, [=, &tallies] {
    Tally* own = &tallies[thread_number() * int64_t{rows}];
    auto tally = [=](int64_t row, int height, int column, const Tile& logits) {
      uint64_t mask = load_as<uint64_t>(allowed + column / 8);
      for (int r = 0; r < height; r++) own[row + r].admit(logits[r], column, mask, count);
      for (int r = 0; r < height; r++) own[row + r].add(logits[r]);
      if (unsigned(end_piece - column) < PANEL)
        for (int r = 0; r < height; r++) own[row + r].ending = logits[r][end_piece - column];
    };
    multiply(quantized, rows, inputs, packed, outputs, tally);
  });

  for (int64_t row = 0; row < rows; row++) {
    Tally& all = tallies[row];
    for (int thread = 1; thread < team; thread++) {
      Tally& other = tallies[thread * rows + row];
      all.raise_largest(other.largest);
      other.raise_largest(all.largest);
      all.sum += other.sum;
      all.ending += other.ending;
      for (int i = 0; i < count; i++) all.offer(other.best[i], count);
    }
    all.write(end_piece, count, log_probs + row * (count + 1), pieces + row * (count + 1));
  }
}
