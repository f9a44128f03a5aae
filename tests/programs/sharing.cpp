//! gpus | | ok
//! gpus | SLIPWAY_SHARED_STACK_SIZE=0 | ok
//! gpus | SLIPWAY_SHARED_STACK_SIZE=40K recursion | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=1 recursion | ok
//! gpu | thousands_of_large_arrays | ok
//! gpus | SLIPWAY_SHARED_STACK_SIZE=1M recursion | fails: SLIPWAY_SHARED_STACK_SIZE asks for 1048576 bytes
//! gpus | LIBOMPTARGET_HEAP_SIZE=512K large_array | fails: no room for 1 MiB of locals.*raise LIBOMPTARGET_HEAP_SIZE
#include "check.h"

namespace {

#define TEN(X, prefix) \
  X(prefix##0)         \
  X(prefix##1)         \
  X(prefix##2) X(prefix##3) X(prefix##4) X(prefix##5) X(prefix##6) X(prefix##7) X(prefix##8) X(prefix##9)
#define SEVENTY(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5) TEN(X, 6) TEN(X, 7)
#define DECLARE(n) int v##n = (n) + offset;
#define ADD(n) +v##n  // NOLINT(bugprone-macro-parentheses)

template <bool Converted>
void check_captures() {
  const int offset = opaque(1);
  int sum = 0;
#pragma omp target map(sum)
  {
    if (!Converted) omp_set_dynamic(0);
    SEVENTY(DECLARE)
#pragma omp parallel num_threads(5) reduction(+ : sum)
    sum += 0 SEVENTY(ADD);
  }
  CHECK(sum == 5 * 70 * (11 + 80) / 2);
}

void seventy_captures() {
  check_captures<false>();
  check_captures<true>();
}

void check_large_arrays(int teams, int step) {
  int mistakes = 0;
#pragma omp target teams num_teams(teams) reduction(+ : mistakes)
  {
    constexpr int n = 1 << 18;
    int array[n];
    const int team = omp_get_team_num();
#pragma omp parallel for
    for (int i = 0; i < n; i += step) array[i] = i + team;
#pragma omp parallel for reduction(+ : mistakes)
    for (int i = step; i <= n; i += step) mistakes += array[n - i] != n - i + team;
  }
  CHECK(mistakes == 0);
}
void large_array() { check_large_arrays(5, 64); }
void thousands_of_large_arrays() { check_large_arrays(5000, 16); }

// Each level's array must survive the levels below it.
int descend(int depth, int seed) {
  if (depth == 0) return 0;
  int tile[100];
#pragma omp parallel for
  for (int i = 0; i < 100; ++i) tile[i] = seed + depth + i;
  const int below = descend(depth - 1, seed);
  return below + tile[0] + tile[99];
}

void recursion() {
  constexpr int rows = 40;
  const int depth = opaque(14);
  int sums[rows];
#pragma omp target teams distribute map(from : sums) thread_limit(32)
  for (int row = 0; row < rows; ++row) sums[row] = descend(depth, row);
  CHECK_EACH(row, rows, sums[row] == depth * (2 * row + 99) + depth * (depth + 1));
}

void thousands_of_teams() {
  constexpr int teams = 3000;
  static int sums[teams];
#pragma omp target teams distribute num_teams(teams) thread_limit(4) map(from : sums)
  for (int team = 0; team < teams; ++team) sums[team] = descend(1, team);
  CHECK_EACH(team, teams, sums[team] == 2 * team + 101);
}

// Each thread lends the others a local of its own.
template <bool Spmd>
void check_lending() {
  int* lent[48];
  int sum = 0;
  const auto lend = [](int** table) {
    int own = omp_get_thread_num();
    table[own] = &own;
#pragma omp barrier
    const int neighbour = *table[(omp_get_thread_num() + 1) % 48];
#pragma omp barrier
    return neighbour;
  };
  if (Spmd) {
#pragma omp target parallel num_threads(48) map(alloc : lent) reduction(+ : sum)
    sum += lend(lent);
  } else {
#pragma omp target map(alloc : lent) map(sum)
    {
      omp_set_dynamic(0);
#pragma omp parallel num_threads(48) reduction(+ : sum)
      sum += lend(lent);
    }
  }
  CHECK(sum == 47 * 48 / 2);
}

void locals_of_workers() {
  check_lending<true>();
  check_lending<false>();
}

// The teams region has no statement of its own, so Clang compiles it as SPMD.
void private_to_the_team() {
  int tile[64] = {}, counter = 100, mistakes = 0;
#pragma omp target teams num_teams(3) thread_limit(64) private(tile) firstprivate(counter) map(mistakes)
#pragma omp parallel
  {
    tile[omp_get_thread_num()] = omp_get_team_num() + omp_get_thread_num();
#pragma omp atomic
    ++counter;
#pragma omp barrier
    if (tile[63 - omp_get_thread_num()] != omp_get_team_num() + 63 - omp_get_thread_num() || counter != 164)
      mistakes = 1;
  }
  CHECK(mistakes == 0);
}

// Only the variables that no region writes, and that have no other name, may be passed by value.
template <bool Converted>
void check_scalars_of_a_team() {
  constexpr int rows = 20;
  double results[rows];
#pragma omp target teams distribute map(from : results) thread_limit(40)
  for (int row = 0; row < rows; ++row) {
    if (!Converted) omp_set_dynamic(0);
    const auto letter = static_cast<char>(-row);
    const float half = 0.5F * static_cast<float>(row);
    double* const result = &results[row];
    int in_clause = 1, written = 0, aliased = 0, passed_on = 0;
    int* const alias = &aliased;
#pragma omp parallel if (++in_clause > 0)
    {
#pragma omp single
      {
        *alias = written = 100;
#pragma omp parallel
        passed_on = 1000;
      }
#pragma omp single
      *result = letter + static_cast<double>(half) + in_clause + aliased;
    }
    in_clause = 7;
#pragma omp parallel
#pragma omp single
    *result += in_clause + written + passed_on;
  }
  CHECK_EACH(row, rows, results[row] == 1209 - 0.5 * row);
}

void scalars_of_a_team() {
  check_scalars_of_a_team<true>();
  check_scalars_of_a_team<false>();
}

int counter;
int cells[64];
#pragma omp declare target enter(counter, cells)

// Made SPMD, every thread reads the counter that thread 0 alone then writes.
void sequential_loop_over_a_global() {
  int sum = 0;
#pragma omp target map(sum)
  {
#pragma omp parallel for
    for (int i = 0; i < 64; ++i) cells[i] = 2;
    for (counter = 0; counter < 64; ++counter)
      if (cells[counter] == 2) cells[counter] = ++sum;
  }
  CHECK(sum == 64);
}

}  // namespace

TEST_MAIN(CASE(sequential_loop_over_a_global), CASE(seventy_captures), CASE(large_array),
          NAMED_CASE(thousands_of_large_arrays), CASE(recursion), CASE(thousands_of_teams),
          CASE(scalars_of_a_team), CASE(locals_of_workers), CASE(private_to_the_team))
