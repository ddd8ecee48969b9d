// All kernels. They take plain pointers and no torch headers, so one build serves every torch.
#include "attention.h"
#include "candidates.h"
#include "linear.h"
#include "quantize.h"

extern "C" void set_threads(int count) { omp_set_num_threads(count); }
