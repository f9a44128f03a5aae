// `simd` inside `teams distribute` or a combined loop, which the speed passes spread over lanes, and clauses
// stated at their defaults, which they must keep.
//! gpus | | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=1 | ok
#include "check.h"

namespace {

constexpr int rows = 70;

// Row i has i columns, so every short count and remainder occurs.
void reductions_of_each_kind() {
  double sums[rows];
  int counts[rows], masks[rows];
  float products[rows];
  for (double& sum : sums) sum = 1000;
#pragma omp target teams distribute map(sums) map(from : counts, masks, products)
  for (int i = 0; i < rows; ++i) {
    double sum = i;
    int count = 100, mask = 0;
    float product = 3;
#pragma omp simd reduction(+ : sum, count) reduction(^ : mask) reduction(* : product)
    for (int j = 0; j < i; ++j) {
      sum += 2.0 * j;
      if (j % 3 == 0) count -= 1;
      mask ^= 1 << j % 20;
      product *= j % 16 == 0 ? 2.0F : 1.0F;
    }
    sums[i] += sum;
    counts[i] = count, masks[i] = mask, products[i] = product;
  }
  for (int i = 0, mask = 0; i < rows; mask ^= 1 << i++ % 20)
    CHECK(sums[i] == 1000 + i * i && counts[i] == 100 - (i + 2) / 3 && masks[i] == mask &&
          products[i] == 3 << (i + 15) / 16);
}

void lanes_see_each_others_writes(int teams) {
  static int grid[rows][rows], reversed[rows][rows];
  const size_t columns = opaque(rows);
#pragma omp target teams distribute map(from : grid, reversed) num_teams(teams)
  for (int i = 0; i < rows; ++i) {
#pragma omp simd
    for (size_t j = 0; j < columns; ++j) grid[i][j] = i + static_cast<int>(j);
    grid[i][0] += grid[i][rows - 1];
#pragma omp simd
    for (size_t j = 0; j < columns; ++j) reversed[i][j] = grid[i][rows - 1 - j];
  }
  CHECK_EACH(k, rows * rows,
             reversed[k / rows][k % rows] ==
                 k / rows + rows - 1 - k % rows + (k % rows == rows - 1 ? k / rows + rows - 1 : 0));
}

void stated_team_counts() {
  for (const int teams : {1, 3, 100}) lanes_see_each_others_writes(teams);
}

void loops_that_must_stay_on_one_thread() {
  int from_array[rows], lasts[rows], running[rows], grid_of_ones[rows][20], visits = 0;
  const int columns = opaque(20);
#pragma omp target teams distribute map(from : from_array)
  for (int i = 0; i < rows; ++i) {
    int local[20];
#pragma omp simd
    for (int j = 0; j < columns; ++j) local[j] = i + j;
    from_array[i] = local[columns - 1] + local[1];
  }
#pragma omp target teams distribute map(from : lasts, running)
  for (int i = 0; i < rows; ++i) {
    int last = 0;
#pragma omp simd lastprivate(last)
    for (int j = 0; j < columns; ++j) last = i * j;
    running[i] = 0;
#pragma omp simd safelen(1)
    for (int j = 0; j < columns; ++j) running[i] += j;
    lasts[i] = last;
  }
#pragma omp target teams distribute map(visits) map(from : grid_of_ones)
  for (int i = 0; i < rows; ++i) {
#pragma omp atomic
    ++visits;
#pragma omp simd
    for (int j = 0; j < columns; ++j) grid_of_ones[i][j] = 1;
  }
  CHECK_EACH(
      i, rows,
      from_array[i] == 2 * i + 20 && lasts[i] == 19 * i && running[i] == 190 && grid_of_ones[i][19] == 1);
  CHECK(visits == rows);

  // These lack their reduction clauses.
  const auto add = [](int& total, int value) { total += value; };
#pragma omp target teams distribute parallel for map(running) map(to : grid_of_ones)
  for (int i = 0; i < rows; ++i) {
#pragma omp simd
    for (int j = 0; j < columns; ++j) running[i] += grid_of_ones[i][j];
  }
#pragma omp target teams distribute map(running) map(to : grid_of_ones)
  for (int i = 0; i < rows; ++i) {
#pragma omp simd
    for (int j = 0; j < columns; ++j) add(running[i], grid_of_ones[i][j]);
  }
  CHECK_EACH(i, rows, running[i] == 190 + 2 * 20);
}

// Here a group of lanes stands in for one thread of the combined loop, whatever the limit.
void check_rows_of_a_combined_loop(int teams, int limit) {
  static int grid[rows][rows];
  int sums[rows];
#pragma omp target teams distribute parallel for map(from : grid, sums) num_teams(teams) thread_limit(limit)
  for (int i = 0; i < rows; ++i) {
#pragma omp simd
    for (int j = 0; j < rows; ++j) grid[i][j] = i + j;
    int sum = grid[i][rows - 1];
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < i; ++j) sum += grid[i][j];
    sums[i] = sum;
  }
  CHECK_EACH(i, rows, sums[i] == i + rows - 1 + i * i + i * (i - 1) / 2);
}

void rows_of_combined_loops() {
  for (const int teams : {1, 3, 100})
    for (const int limit : {1, 5, 1000}) check_rows_of_a_combined_loop(teams, limit);

  static int cube[5][rows][rows];
  const int planes = opaque(5), columns = opaque(rows);
#pragma omp target teams loop collapse(2) map(cube)
  for (int k = 0; k < planes; ++k)
    for (int i = 0; i < columns; ++i) {
      cube[k][i][0] += 1000;
#pragma omp loop
      for (int j = 0; j < columns; ++j) cube[k][i][j] += (k * rows + i) * rows + j;
    }
  CHECK_EACH(n, 5 * rows * rows,
             cube[n / rows / rows][n / rows % rows][n % rows] == n + (n % rows == 0 ? 1000 : 0));
}

// The size of a group follows the length of its loop, once there are enough rows to fill the device.
void rows_of_each_length() {
  constexpr int many = 20'000, longest = 130;
  static int cells[many * longest], sums[many];
  for (const int length : {0, 1, 3, 9, 17, 33, 70, longest}) {
#pragma omp target teams distribute parallel for map(alloc : cells) map(from : sums)
    for (int i = 0; i < many; ++i) {
      int sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int j = 0; j < length; ++j) sum += cells[i * length + j] = i + j;
      sums[i] = sum;
    }
    CHECK_EACH(i, many, sums[i] == i * length + length * (length - 1) / 2);
  }
}

// Each states what Clang would have chosen anyway, and then looks at who ran each iteration.
void clauses_at_their_defaults() {
  constexpr int n = 3000;
  int team[n], thread[n], size[n], teams = 0;
#define RECORD team[i] = omp_get_team_num(), thread[i] = omp_get_thread_num(), size[i] = omp_get_num_threads()
#pragma omp target teams distribute parallel for thread_limit(128)
  for (int i = 0; i < n; ++i) RECORD;
  CHECK_EACH(i, n, size[i] <= 128);
#pragma omp target teams distribute parallel for num_threads(128) thread_limit(256)
  for (int i = 0; i < n; ++i) RECORD;
  CHECK_EACH(i, n, size[i] == 128);
#pragma omp target teams distribute parallel for schedule(static, 1)
  for (int i = 0; i < n; ++i) RECORD;
  CHECK_EACH(i, n, thread[i] == i % size[i]);
#pragma omp target teams distribute parallel for dist_schedule(static, 128) map(teams)
  for (int i = 0; i < n; ++i) {
    RECORD;
    if (i == 0) teams = omp_get_num_teams();
  }
  CHECK_EACH(i, n, team[i] == i / 128 % teams);
#undef RECORD
}

}  // namespace

TEST_MAIN(CASE(reductions_of_each_kind), CASE(stated_team_counts), CASE(rows_of_each_length),
          CASE(rows_of_combined_loops), CASE(loops_that_must_stay_on_one_thread),
          CASE(clauses_at_their_defaults))
