// The loss of each row of logits, whose place its gradient then takes.
#pragma once
#include <vector>

#include "../simd.h"

struct Softmax {
  std::vector<Floats> weights;  // exp(logit - the largest)
  float inverse;                // of their sum
  float normaliser;

  template <class Number>
  void of(const Number* logits, int size) {
    weights.resize(round_up(size, LANES) / LANES);
    Floats largest = splat(-INFINITY), sum = {}, *weight = weights.data();
    for (int i = 0; i < size; i += LANES)
      largest = max(largest, first_lanes(load(logits + i), size - i, -INFINITY));
    const float top = max_of(largest);
    for (int i = 0; i < size; i += LANES)
      sum += *weight++ = first_lanes(exponential(max(splat(-40), load(logits + i) - top)), size - i, 0);
    inverse = 1 / sum_of(sum), normaliser = top + std::log(sum_of(sum));
  }

  Floats at(int i) const { return weights[i / LANES] * inverse; }
};

// `logits` is [views, rows, stride], with `stride` in whole vectors. Each view's gradient is that of
// scale × (its smoothed loss + rdrop / 2 × the two KL divergences between the two views).
// `losses` gets each row's cross-entropy with its target, summed over the views.
template <class Number, int VIEWS>
static void differentiate(Number* logits, int64_t stride, int rows, int size, const int64_t* targets,
                          float smoothing, float rdrop, float scale, float* losses) {
#pragma omp parallel firstprivate(size, smoothing, rdrop, scale)
  {
    Softmax softmax[VIEWS];
#pragma omp for
    for (int64_t row = 0; row < rows; row++) {
      Number* view[VIEWS];
      const int target = targets[row];
      float loss = 0, mean_gap[VIEWS] = {};
      for (int n = 0; n < VIEWS; n++) {
        view[n] = logits + (n * rows + row) * stride;
        softmax[n].of(view[n], size);
        loss += softmax[n].normaliser - load(view[n] + target, 1)[0];
      }
      auto gap_at = [&](int i) { return load(view[0] + i) - load(view[VIEWS - 1] + i); };
      if (VIEWS == 2) {
        Floats sums[VIEWS] = {};
        for (int i = 0; i < size; i += LANES)
          UNROLLED for (int n = 0; n < VIEWS; n++) sums[n] += softmax[n].at(i) * gap_at(i);
        for (int n = 0; n < VIEWS; n++) mean_gap[n] = sum_of(sums[n]);
      }
      for (int i = 0; i < size; i += LANES) {
        const Floats wanted = smoothing / size + (lane_numbers() == target - i ? splat(1 - smoothing) : Floats{});
        const Floats gap = gap_at(i), shift = softmax[0].at(i) - softmax[VIEWS - 1].at(i);
        UNROLLED for (int n = 0; n < VIEWS; n++) {
          Floats p = softmax[n].at(i), gradient = p - wanted;
          if (VIEWS == 2) gradient += (n ? -rdrop : rdrop) / 2 * (p * (gap - mean_gap[n]) + shift);
          store(view[n] + i, first_lanes(gradient * scale, size - i, 0));
        }
      }
      losses[row] = loss;
    }
  }
}

extern "C" void logits_to_gradients(int bytes, void* logits, int64_t stride, int views, int rows,
                                    int size, const int64_t* targets, float smoothing,
                                    float rdrop, float scale, float* losses) {
  with_number(bytes, [&](auto number) {
    using Number = decltype(number);
    auto run = views == 2 ? differentiate<Number, 2> : differentiate<Number, 1>;
    run((Number*)logits, stride, rows, size, targets, smoothing, rdrop, scale, losses);
  });
}
