// Valid programs that an over-eager pass gets wrong: each resembles one that may be transformed.
//! gpus | | ok
#include <math.h>

#include "check.h"

namespace {

constexpr int rows = 3, columns = 37;

void assign(long* place, long value) { *place = value; }

// Only the second kernel may leave the store to one thread.
void helper_of_two_kernels() {
  long squares[200]{}, grid[rows][columns]{};
#pragma omp target teams distribute parallel for
  for (long i = 0; i < 200; ++i) assign(squares + i, i * i);
#pragma omp target teams distribute
  for (int row = 0; row < rows; ++row) {
    assign(grid[row], row + 1);
#pragma omp parallel for
    for (int j = 1; j < columns; ++j) grid[row][j] = grid[row][0] * (j + 1);
  }
  CHECK_EACH(i, 200, squares[i] == i * i);
  CHECK_EACH(row, rows, grid[row][columns - 1] == (row + 1) * columns);
}

void count_once(int* counts) {
#pragma omp distribute
  for (int i = 0; i < columns; ++i) {
#pragma omp atomic
    counts[i] += 1;
  }
}

void orphaned_distribute() {
  int counts[columns]{}, marks[columns]{};
#pragma omp target teams
  {
#pragma omp distribute
    for (int i = 0; i < columns; ++i) marks[i] = 1;
    count_once(counts);
  }
  CHECK_EACH(i, columns, counts[i] == 1 && marks[i] == 1);
}

void factorial_out(int n, int& result) {
  int rest = 1;
  if (n > 1) factorial_out(n - 1, rest);
  result = n * rest;
}

int factorial_in(int n, const int& so_far) {
  if (n == 0) return so_far;
  const int product = so_far * n;
  return factorial_in(n - 1, product);
}

// Each level has its own local, though all come from one declaration.
void recursion_through_locals() {
  const int n = opaque(5);
  int out = 0, in = 1;
#pragma omp target map(out)
  factorial_out(n, out);
#pragma omp target map(in)
  in = factorial_in(n, in);
  CHECK(out == 120 && in == 120);
}

void two_reduction_operators() {
  int bits = 0, teams = 0;
#pragma omp target teams num_teams(3) reduction(+ : bits) map(teams)
#pragma omp distribute parallel for dist_schedule(static, 8) reduction(| : bits)
  for (int i = 0; i < 24; ++i) {
    bits |= 1 << i % 2;
    if (i == 0) teams = omp_get_num_teams();
  }
  CHECK(teams > 0 && bits == 3 * teams);
}

// `simd` keeps dependences that run lexically forward.
void simd_forward_dependence() {
  int ahead[rows][columns + 2]{}, behind[rows][columns]{};
#pragma omp target teams distribute
  for (int row = 0; row < rows; ++row) {
#pragma omp simd
    for (int j = 0; j < columns; ++j) {
      ahead[row][j + 2] = j + 2;
      behind[row][j] = ahead[row][j];
    }
  }
  for (const auto& line : behind) CHECK_EACH(j, columns, line[j] == (j < 2 ? 0 : j));
}

// A second call of modf on the same place would find no fraction.
void math_that_stores() {
  double values[rows]{0.5, 1.5, 2.5}, out[rows][columns], joined[rows][columns];
#pragma omp target teams distribute map(from : out)
  for (int row = 0; row < rows; ++row) {
    const double fraction = modf(values[row], values + row);
#pragma omp simd
    for (int j = 0; j < columns; ++j) out[row][j] = fraction + j;
  }
#pragma omp target teams distribute map(from : joined)
  for (int row = 0; row < rows; ++row) {
#pragma omp simd
    for (int j = 0; j < columns; ++j) {
      double whole = 0;
      const double fraction = modf(out[row][j], &whole);
      joined[row][j] = whole - fraction;
    }
  }
  CHECK_EACH(row, rows, values[row] == row);
  for (const auto& line : joined) CHECK_EACH(j, columns, line[j] == j - 0.5);
}

// C linkage keeps the end of the name, which is that of __kmpc_free_shared.
extern "C" void arena_free_shared(const int* slot, bool* is_free) { is_free[*slot] = true; }

void function_named_like_the_runtime() {
  bool is_free[columns]{};
#pragma omp target teams distribute
  for (int i = 0; i < columns; ++i) {
    const int slot = columns - 1 - i;
    arena_free_shared(&slot, is_free);
  }
  CHECK_EACH(i, columns, is_free[i]);
}

// A firstprivate of `teams` is one object for all threads of a team.
void firstprivate_of_a_team() {
  int next = 0, taken[columns]{}, box[2]{}, seen = 0;
#pragma omp target teams num_teams(1) firstprivate(next)
#pragma omp distribute parallel for num_threads(5)
  for (int i = 0; i < columns; ++i) {
    int ticket;
#pragma omp atomic capture
    ticket = next++;
    taken[ticket] = 1;
  }
  CHECK_EACH(i, columns, taken[i] == 1);
#pragma omp target teams distribute num_teams(rows) firstprivate(next, box) map(seen)
  for (int row = 0; row < rows; ++row) {
#pragma omp parallel num_threads(5)
    {
      if (omp_get_thread_num() == 4) next = box[1] = row + 1;
#pragma omp barrier
#pragma omp atomic
      seen += next == row + 1 && box[1] == row + 1;
    }
  }
  CHECK(seen == 5 * rows);
}

struct Ramp {
  double steps[5];

  void fill() {
#pragma omp parallel for
    for (int i = 0; i < 5; ++i) steps[i] = i;
  }
};

Ramp doubled(Ramp given) {
  Ramp result = given;
#pragma omp parallel for
  for (int i = 0; i < 5; ++i) result.steps[i] += given.steps[i];
  return result;
}

// Workers reach these locals as `this`, as an argument by value and as a returned object.
void objects_reach_workers() {
  double sum = 0;
  size_t address = 1;
#pragma omp target map(sum, address)
  {
    Ramp ramp;
    ramp.fill();
    const Ramp twice = doubled(ramp);
    alignas(64) double ones[3];
#pragma omp parallel for
    for (int i = 0; i < 3; ++i) ones[i] = 1;
    sum = twice.steps[4] + ones[2];
    address = reinterpret_cast<size_t>(ones);
  }
  CHECK(sum == 9 && address % 64 == 0);
}

void threads_publish_locals() {
  int seen[8]{};
#pragma omp target
  {
    int* places[8];
#pragma omp parallel num_threads(8)
    {
      int own = omp_get_thread_num();
      places[own] = &own;
#pragma omp barrier
      seen[own] = *places[7 - own];
#pragma omp barrier
    }
  }
  CHECK_EACH(i, 8, seen[i] == 7 - i);
}

void ordered_loops() {
  int turns[columns], chain[columns]{}, turn = 0;
#pragma omp target teams num_teams(1) map(turn)
#pragma omp parallel for ordered schedule(static, 1)
  for (int i = 0; i < columns; ++i) {
#pragma omp ordered
    turns[i] = turn++;
  }
#pragma omp target parallel for ordered(1)
  for (int i = 1; i < columns; ++i) {
#pragma omp ordered doacross(sink : i - 1)
    chain[i] = chain[i - 1] + 1;
#pragma omp ordered doacross(source:)
  }
  CHECK_EACH(i, columns, turns[i] == i && chain[i] == i);
}

}  // namespace

TEST_MAIN(CASE(helper_of_two_kernels), CASE(orphaned_distribute), CASE(recursion_through_locals),
          CASE(two_reduction_operators), CASE(simd_forward_dependence), CASE(math_that_stores),
          CASE(function_named_like_the_runtime), CASE(firstprivate_of_a_team), CASE(objects_reach_workers),
          CASE(threads_publish_locals), CASE(ordered_loops))
