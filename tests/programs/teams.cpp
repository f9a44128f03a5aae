//! gpus | | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=1 | ok
//! gpus | OMP_NUM_TEAMS=5 OMP_TEAMS_THREAD_LIMIT=20 limits_from_settings | ok
#include "check.h"

namespace {

constexpr int sizes[] = {1, 2, 31, 32, 33, 64, 100, 128, 200};

// Every thread of a region adds its number, twice, with a barrier between.
struct Census {
  int size, limit, sum, mistakes;

  void take() {
#pragma omp atomic
    sum += omp_get_thread_num() + 1;
#pragma omp barrier
    const int threads = omp_get_num_threads();
    if (sum != threads * (threads + 1) / 2 || omp_get_level() != 1 || omp_in_parallel() != (threads > 1))
      mistakes = 1;
    if (omp_get_thread_num() != threads - 1) return;
    size = threads;
    limit = omp_get_thread_limit();
  }
};

void spmd_team_sizes() {
  for (const int size : sizes) {
    Census census{};
#pragma omp target parallel num_threads(size) map(census)
    census.take();
    CHECK(census.size == size && census.mistakes == 0);
  }
}

// With `converted` the optimiser may make the kernel SPMD; otherwise it stays generic.
template <bool Converted>
void team_sizes_after_sequential_code() {
  for (const int size : sizes) {
    Census whole{}, part{};
#pragma omp target teams num_teams(1) thread_limit(size) map(whole, part)
    {
      if (!Converted) omp_set_dynamic(0);
      whole.sum = 0;
#pragma omp parallel
      whole.take();
#pragma omp parallel num_threads((size + 1) / 2)
      part.take();
    }
    CHECK(whole.size == size && whole.limit == size && whole.mistakes == 0);
    CHECK(part.size == (size + 1) / 2 && part.mistakes == 0);
  }
}
void converted_team_sizes() { team_sizes_after_sequential_code<true>(); }
void generic_team_sizes() { team_sizes_after_sequential_code<false>(); }

void constant_thread_limit() {
  Census census{};
#pragma omp target teams num_teams(1) thread_limit(64) map(census)
  {
    omp_set_dynamic(0);
#pragma omp parallel
    census.take();
  }
  CHECK(census.size == 64 && census.mistakes == 0);
}

void team_numbers() {
  int seen[37] = {}, count = 0;
#pragma omp target teams num_teams(37) map(seen, count)
  {
    ++seen[omp_get_team_num()];
    if (omp_get_team_num() == 36)
      count = omp_get_num_teams() + 100 * (omp_get_num_threads() + omp_get_level());
  }
  CHECK(count == 137);
  CHECK_EACH(i, 37, seen[i] == 1);
}

int mistakes_in_nested_region(int outer_thread, int outer_size) {
  int mistakes = 0;
#pragma omp parallel num_threads(4) reduction(+ : mistakes)
  {
#pragma omp barrier
    mistakes += omp_get_level() != 2 || omp_get_active_level() != (outer_size > 1) ||
                omp_get_num_threads() != 1 || omp_get_thread_num() != 0;
    mistakes += omp_get_ancestor_thread_num(1) != outer_thread || omp_get_team_size(1) != outer_size ||
                omp_get_team_size(2) != 1;
    mistakes += omp_get_ancestor_thread_num(3) != -1 || omp_get_team_size(0) != 1;
    omp_set_num_threads(77);
  }
  return mistakes +
         (omp_get_level() != 1 || omp_get_thread_num() != outer_thread || omp_get_max_threads() == 77);
}

void nested_and_inactive_regions() {
  for (const int is_active : {0, 1}) {
    int mistakes = 0, runs = 0;
#pragma omp target parallel if (parallel : is_active) num_threads(40) reduction(+ : mistakes, runs)
    mistakes += mistakes_in_nested_region(omp_get_thread_num(), is_active ? 40 : 1), ++runs;
#pragma omp target map(mistakes, runs)
    {
      ++runs;
#pragma omp parallel if (is_active) num_threads(40) reduction(+ : mistakes, runs)
      mistakes += mistakes_in_nested_region(omp_get_thread_num(), is_active ? 40 : 1), ++runs;
    }
    CHECK(mistakes == 0 && runs == (is_active ? 81 : 3));
  }
}

void settings() {
  int found[8] = {};
#pragma omp target map(found)
  {
    omp_set_num_threads(7);
    omp_set_dynamic(1);
    omp_set_schedule(omp_sched_guided, 5);
#pragma omp parallel
    if (omp_get_thread_num() == 6) {
      omp_sched_t kind;
      omp_get_schedule(&kind, &found[0]);
      found[1] = kind;
      found[2] = omp_get_num_threads() + 10 * omp_get_dynamic();
      omp_set_schedule(omp_sched_static, 1);
    }
    omp_sched_t kind;
    omp_get_schedule(&kind, &found[3]);
    omp_set_max_active_levels(0);
#pragma omp parallel
    found[4] = omp_get_num_threads() + omp_get_max_active_levels();
    found[5] = omp_get_device_num() + 10 * omp_get_num_devices();
    found[6] = omp_get_num_procs() > 0 && omp_get_wtick() > 0 && omp_get_place_num() == -1;
    const double start = omp_get_wtime();
    while (omp_get_wtime() < start + 0.002) found[7] = 1;
  }
  CHECK(found[0] == 5 && found[1] == omp_sched_guided && found[2] == 17 && found[3] == 5 && found[4] == 1);
  CHECK(found[5] == 10 * omp_get_num_devices() && found[6] == 1 && found[7] == 1);
}

void limits_from_settings() {
  int teams = 0, threads = 0;
#pragma omp target teams distribute parallel for reduction(max : teams, threads)
  for (int i = 0; i < 10'000; ++i) teams = omp_get_num_teams(), threads = omp_get_num_threads();
  CHECK(teams == 5 && threads == 20);
  teams = threads = 0;
#pragma omp target teams distribute parallel for reduction(max : teams, threads) num_teams(7) \
    thread_limit(128)
  for (int i = 0; i < 10'000; ++i) teams = omp_get_num_teams(), threads = omp_get_num_threads();
  CHECK(teams == 7 && threads == 128);
}

}  // namespace

TEST_MAIN(CASE(spmd_team_sizes), CASE(converted_team_sizes), CASE(generic_team_sizes),
          CASE(constant_thread_limit), CASE(team_numbers), CASE(nested_and_inactive_regions), CASE(settings),
          NAMED_CASE(limits_from_settings))
