// All kernels. They take plain pointers and no torch headers, so one build serves every torch.
#include "training/attention.h"
#include "training/loss.h"
#include "training/products.h"
#include "training/residual.h"
#include "translation/attention.h"
#include "translation/candidates.h"
#include "translation/linear.h"
#include "translation/quantize.h"

extern "C" void set_threads(int count) { omp_set_num_threads(count); }
