// All that the translation kernels ask of OpenMP, besides its pragmas. Without OpenMP the compiler
// skips the pragmas, and every team is the calling thread alone.
#pragma once

#ifdef _OPENMP
#include <omp.h>

constexpr bool HAS_OPENMP = true;
static inline int thread_number() { return omp_get_thread_num(); }
static inline int team_size() { return omp_get_num_threads(); }
static inline int largest_team() { return omp_get_max_threads(); }
static inline void limit_team(int count) { omp_set_num_threads(count); }

#else

constexpr bool HAS_OPENMP = false;
static inline int thread_number() { return 0; }
static inline int team_size() { return 1; }
static inline int largest_team() { return 1; }
static inline void limit_team(int) {}

#endif
