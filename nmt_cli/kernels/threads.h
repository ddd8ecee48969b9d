// All that the translation kernels ask of OpenMP, besides its pragmas. Without OpenMP the compiler
// skips the pragmas, and every team is the calling thread alone.
#pragma once
#include <cstdint>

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

// One copy of the code serves a team and a single thread, so both compute the same.
template <class Work>
static __attribute__((noinline)) void do_share(Work work) {
  work();
}

// Calls `work` on each thread of a team, or on this one alone. It stands for `omp parallel if`,
// which makes a system call even for one thread. That takes as long as a small kernel.
template <class Work>
static inline void in_parallel(bool is_worth_a_team, Work work) {
  if (!is_worth_a_team || largest_team() == 1) return do_share(work);
#pragma omp parallel
  do_share(work);
}

// Calls `work` with each row's number. Fewer rows than `least_for_team` stay on this thread.
template <class Work>
static inline void for_each_row(int rows, int least_for_team, Work work) {
  in_parallel(rows >= least_for_team, [=] {
#pragma omp for nowait
    for (int64_t row = 0; row < rows; row++) work(row);
  });
}
