//! gpus | | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=2 | ok
//! gpu | bounds_near_the_limit | ok
#include <limits.h>

#include "check.h"

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

namespace {

constexpr int most = 1000;

struct Tally {
  int visits[most];
  int thread[most];
  int last;

  void visit(int i) {
#pragma omp atomic
    ++visits[i];
    thread[i] = omp_get_thread_num();
  }
  void check(int n) const {
    CHECK_EACH(i, most, visits[i] == (i < n));
    CHECK(n == 0 || last == n - 1);
  }
};

// Runs a loop as a combined construct, and in a region of 33 threads that a generic kernel starts.
#define CHECK_SCHEDULE(...)                                                                            \
  for (const int n : {0, 1, 33, most}) {                                                               \
    Tally combined{}, inner{};                                                                         \
    int last = -1;                                                                                     \
    PRAGMA(omp target teams distribute parallel for map(combined, last) lastprivate(last) __VA_ARGS__) \
    for (int i = 0; i < n; ++i) combined.visit(last = i);                                              \
    combined.last = last;                                                                              \
    combined.check(n);                                                                                 \
    PRAGMA(omp target map(inner)) {                                                                    \
      int own_last = -1;                                                                               \
      omp_set_schedule(omp_sched_static, 3);                                                           \
      PRAGMA(omp parallel for num_threads(33) lastprivate(own_last) __VA_ARGS__)                       \
      for (int i = 0; i < n; ++i) inner.visit(own_last = i);                                           \
      inner.last = own_last;                                                                           \
    }                                                                                                  \
    inner.check(n);                                                                                    \
  }

void static_schedules() {
  CHECK_SCHEDULE()
  CHECK_SCHEDULE(schedule(static))
  CHECK_SCHEDULE(schedule(static, 7))
}

void dynamic_schedules() {
  CHECK_SCHEDULE(schedule(dynamic))
  CHECK_SCHEDULE(schedule(monotonic : guided, 2))
  CHECK_SCHEDULE(schedule(runtime))
  CHECK_SCHEDULE(schedule(auto))
}

void stated_schedules_are_kept() {
  Tally tally{};
  int team[most];
#pragma omp target teams distribute parallel for map(tally, team) num_teams(3) thread_limit(8) \
    dist_schedule(static, 48) schedule(static, 2)
  for (int i = 0; i < most; ++i) tally.visit(i), team[i] = omp_get_team_num();
  CHECK_EACH(i, most, team[i] == i / 48 % 3 && tally.thread[i] == i / 2 % 8);
#pragma omp target teams distribute parallel for map(tally) thread_limit(128) schedule(static, 1)
  for (int i = 0; i < most; ++i) tally.visit(i);
  CHECK_EACH(i, most, tally.thread[i] == i % 128);

  // With one team, a distribute loop is sequential.
  int running[most] = {};
#pragma omp target teams distribute num_teams(1) map(running)
  for (int i = 1; i < most; ++i) running[i] = running[i - 1] + 1;
  CHECK(running[most - 1] == most - 1);
}

void ordered_loops() {
  int order[3][200], next[3] = {}, chain[200] = {};
#pragma omp target parallel num_threads(70) map(order, next, chain)
  {
#pragma omp for ordered nowait
    for (int i = 0; i < 200; ++i) {
#pragma omp ordered
      order[0][next[0]++] = i;
    }
#pragma omp for ordered schedule(dynamic, 3) nowait
    for (unsigned long i = 0; i < 200; ++i) {
#pragma omp ordered
      order[1][next[1]++] = static_cast<int>(i);
    }
#pragma omp for ordered schedule(guided)
    for (int i = 0; i < 200; ++i) {
#pragma omp ordered
      order[2][next[2]++] = i;
    }
#pragma omp for ordered(1)
    for (int i = 1; i < 200; ++i) {
#pragma omp ordered doacross(sink : i - 1)
      chain[i] = chain[i - 1] + 1;
#pragma omp ordered doacross(source:)
    }
  }
  CHECK_EACH(i, 200, order[0][i] == i && order[1][i] == i && order[2][i] == i && chain[i] == i);
}

void dynamic_loops_nest() {
  int sums[50] = {};
#pragma omp target parallel for schedule(dynamic) num_threads(8) map(sums)
  for (int i = 0; i < 50; ++i) {
#pragma omp parallel for schedule(dynamic, 2)
    for (int j = 0; j <= i; ++j) {
#pragma omp atomic
      sums[i] += j;
    }
  }
  CHECK_EACH(i, 50, sums[i] == i * (i + 1) / 2);
}

template <class T>
void check_top_of(T top) {
  long count = 0;
  T highest = 0;
#pragma omp target teams distribute parallel for reduction(+ : count) reduction(max : highest)
  for (T i = top - 100; i < top; ++i) ++count, highest = i > highest ? i : highest;
  CHECK(count == 100 && highest == top - 1);
}

void bounds_at_the_top_of_their_types() {
  check_top_of<int>(INT_MAX);
  check_top_of<unsigned>(UINT_MAX);
  check_top_of<unsigned long>(ULONG_MAX);
}

// The trip count itself is at the limit, so adding a stride to the last index overflows.
void bounds_near_the_limit() {
  const int n = opaque(INT_MAX);
  long count = 0;
#pragma omp target teams distribute parallel for reduction(+ : count)
  for (int i = 0; i < n; ++i) ++count;
#pragma omp target teams distribute parallel for reduction(+ : count) dist_schedule(static, 100'000) \
    schedule(static, 1000)
  for (int i = 0; i < n; ++i) ++count;
#pragma omp target teams distribute parallel for reduction(+ : count)
  for (unsigned i = 0; i < 2U * n + 1; ++i) ++count;
  CHECK(count == 4L * n + 1);
}

}  // namespace

TEST_MAIN(CASE(static_schedules), CASE(dynamic_schedules), CASE(stated_schedules_are_kept),
          CASE(ordered_loops), CASE(dynamic_loops_nest), CASE(bounds_at_the_top_of_their_types),
          NAMED_CASE(bounds_near_the_limit))
