// All kernels. They take plain pointers and no torch headers, so one build serves every torch.
#include "interface.h"
#include "threads.h"
#include "translation/activation.h"
#include "translation/attention.h"
#include "translation/batch.h"
#include "translation/candidates.h"
#include "translation/linear.h"
#include "translation/quantize.h"
#include "translation/rows.h"
#include "translation/screen.h"

// Training is left to torch where these kernels have not been measured, or would have one thread.
#if defined(__x86_64__) && defined(_OPENMP)
#define WITH_TRAINING
#include "training/attention.h"
#include "training/fixed_point.h"
#include "training/loss.h"
#include "training/products.h"
#include "training/residual.h"
#include "training/weight_gradient.h"
#endif

extern "C" bool has_openmp() { return HAS_OPENMP; }
extern "C" void set_threads(int count) { limit_team(count); }

// All that Python may call. It reads this list when it opens the library.
extern "C" const char* describe_kernels() {
  static const std::string lines =
      DESCRIBE(has_openmp) + DESCRIBE(set_threads) +
#ifdef WITH_TRAINING
      // Training
      DESCRIBE(add_dropped) + DESCRIBE(add_weight_gradient) + DESCRIBE(attention_backward) +
      DESCRIBE(attention_forward) + DESCRIBE(drop) + DESCRIBE(logits_to_gradients) +
      DESCRIBE(norm_backward) + DESCRIBE(norm_forward) + DESCRIBE(pack_panels) +
      DESCRIBE(panels_bytes) + DESCRIBE(product) +
      // Training in int16
      DESCRIBE(fixed_add_weight_gradient) + DESCRIBE(fixed_panels) + DESCRIBE(fixed_panels_bytes) +
      DESCRIBE(fixed_product) +
#endif
      // Translation
      DESCRIBE(activate_gelu) + DESCRIBE(activate_gelu_tanh) + DESCRIBE(activate_relu) +
      DESCRIBE(activate_swish) + DESCRIBE(add_norm) + DESCRIBE(add_rows) + DESCRIBE(attend) +
      DESCRIBE(candidates) + DESCRIBE(fill_slots) + DESCRIBE(linear) + DESCRIBE(look_up) +
      DESCRIBE(pack) + DESCRIBE(packed_bytes) + DESCRIBE(quantized_row_bytes) +
      // The screen
      DESCRIBE(candidates_among) + DESCRIBE(sample_step) + DESCRIBE(shortlist) +
      DESCRIBE(shortlist_bytes) + DESCRIBE(unpack) +
      // The search
      DESCRIBE(batch_add) + DESCRIBE(batch_advance) + DESCRIBE(batch_delete) +
      DESCRIBE(batch_new) + DESCRIBE(batch_remove) + DESCRIBE(batch_take);
  return lines.c_str();
}
