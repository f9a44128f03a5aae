//! all | | ok
//! all | LIBOMP_USE_HIDDEN_HELPER_TASK=0 chain_of_dependences | ok
//! all | LIBOMP_USE_HIDDEN_HELPER_TASK=0 chains_in_a_parallel_region | ok
//! virtual | SLIPWAY_VIRTUAL_SEED=1 | ok
//! gpu virtual | regions_overlap | ok
//! gpu virtual | LIBOMP_USE_HIDDEN_HELPER_TASK=0 regions_overlap | ok
//! gpu virtual | regions_overlap_in_a_team | ok
//! gpu virtual | LIBOMP_USE_HIDDEN_HELPER_TASK=0 regions_overlap_in_a_team | ok
#include <pthread.h>

#include "check.h"

namespace {

template <class Work>
void on_threads(int count, Work work) {
  struct Start {
    Work* work;
    int number;
    pthread_t thread;
  } starts[32];
  for (int number = 0; number < count; ++number) {
    starts[number] = {&work, number, {}};
    const auto run = [](void* start) -> void* {
      return (*static_cast<Start*>(start)->work)(static_cast<Start*>(start)->number), nullptr;
    };
    CHECK(pthread_create(&starts[number].thread, nullptr, run, &starts[number]) == 0);
  }
  for (int number = 0; number < count; ++number) pthread_join(starts[number].thread, nullptr);
}

// Whichever thread's mapping comes first or goes last, every update reaches the host.
void threads_map_one_array() {
  constexpr int threads = 8, rounds = 25;
  int counts[threads] = {}, table[1000];
  for (int i = 0; i < 1000; ++i) table[i] = i;
  on_threads(threads, [&](int thread) {
    int* own = counts;
    const int* shared = table;
    for (int round = 0; round < rounds; ++round) {
#pragma omp target map(own[ : threads]) map(to : shared[ : 1000])
      own[thread] += shared[999];
    }
  });
  CHECK_EACH(thread, threads, counts[thread] == 999 * rounds);
  CHECK(!omp_target_is_present(counts, 0) && !omp_target_is_present(table, 0));
}

long sum_from(long start, int n) {
#pragma omp target teams distribute parallel for reduction(+ : start) num_teams(5) thread_limit(1)
  for (int i = 0; i < n; ++i) start += i;
  return start;
}

void threads_reduce_at_once() {
  on_threads(8, [](int thread) {
    for (int round = 0; round < 10; ++round)
      CHECK(sum_from(thread, 100 + round) == thread + (100 + round) * (99 + round) / 2);
  });
}

void chain_of_dependences() {
  int a[100] = {};
  long sums[10] = {};
#pragma omp target enter data map(to : a) depend(out : a) nowait
  for (int step = 0; step < 10; ++step) {
#pragma omp target teams distribute parallel for depend(inout : a) nowait map(a)
    for (int i = 0; i < 100; ++i) a[i] += i;
#pragma omp target teams distribute parallel for depend(in : a) nowait reduction(+ : sums[step : 1]) map(a)
    for (int i = 0; i < 100; ++i) sums[step] += a[i];
  }
#pragma omp target exit data map(from : a) depend(inout : a) nowait
#pragma omp task depend(inout : a) shared(a)
  ++a[99];
#pragma omp taskwait
  CHECK(a[99] == 991);
  CHECK_EACH(step, 10, sums[step] == (step + 1) * 4950);
}

void chains_in_a_parallel_region() {
#pragma omp parallel num_threads(3)
  chain_of_dependences();
}

// Each kernel ends only once it has seen the other start.
void meet(int* flags) {
  for (int side = 0; side < 2; ++side) {
#pragma omp target nowait map(flags[ : 2])
    {
#pragma omp atomic write
      flags[side] = 1;
      for (int other = 0; other == 0;) {
#pragma omp atomic read
        other = flags[1 - side];
      }
    }
  }
#pragma omp taskwait
  CHECK(flags[0] == 1 && flags[1] == 1);
}

void regions_overlap() {
  int flags[2] = {};
  meet(flags);
}

void regions_overlap_in_a_team() {
#pragma omp parallel num_threads(2)
#pragma omp single
  regions_overlap();
}

}  // namespace

int main(int argc, char** argv) {
  // The first use of the device comes from many threads at once.
  if (argc == 1) on_threads(32, [](int) { CHECK(runs_on_device()); });
  const Case cases[] = {CASE(threads_map_one_array), CASE(threads_reduce_at_once),
                        CASE(chain_of_dependences),  CASE(chains_in_a_parallel_region),
                        NAMED_CASE(regions_overlap), NAMED_CASE(regions_overlap_in_a_team)};
  return run_cases(cases, argc, argv);
}
