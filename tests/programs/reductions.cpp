//! gpus | | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=1 | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=2 team_counts | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=3 generic_kernels | ok
//! gpu | every_team_size | ok
#include "check.h"

namespace {

#if defined(__OPTIMIZE__) && !defined(WITHOUT_SPEED_PASSES)
constexpr bool may_need_many_registers = false;
#else
constexpr bool may_need_many_registers = true;
#endif

long sum_below(long n) { return n * (n - 1) / 2; }

void check_grid(int teams, int threads) {
  const int n = 2 * teams * threads + 3;
  long sum = 5;
  int size = 0;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(threads) reduction(+ : sum) \
    reduction(max : size)
  for (int i = 0; i < n; ++i) sum += i, size = omp_get_num_threads();
  CHECK(sum == 5 + sum_below(n) && size <= threads);
  // Without the speed passes, the kernel can have too many registers for the largest teams.
  CHECK(size == threads || may_need_many_registers);
}

void team_sizes() {
  for (const int threads : {1, 2, 7, 31, 32, 33, 63, 64, 65, 100, 128, 1000, 1024}) check_grid(3, threads);
}

void every_team_size() {
  for (int threads = 1; threads <= 1024; ++threads) check_grid(threads % 50 + 1, threads);
  check_grid(1'000'000, 3);
}

// With one thread in a team, these make trees of one to four levels.
void team_counts() {
  for (const int teams : {1, 2, 16, 17, 256, 257, 4100}) check_grid(teams, 1);
  check_grid(70, 4);
}

// Lanes leave such a loop at different times, and the hardware need not bring them together again.
void after_a_divergent_loop() {
  constexpr long n = 2024;
  for (const int threads : {7, 33, 64, 95}) {
    long sum = 0, steps = 0;
#pragma omp target teams distribute parallel for thread_limit(threads) dist_schedule(static, 128) \
    schedule(guided) reduction(+ : sum) map(steps)
    for (long i = 0; i < n; ++i) {
      for (long step = 0; step < i % 4; ++step) {
#pragma omp atomic
        ++steps;
      }
      sum += i;
    }
    CHECK(sum == n * (n - 1) / 2 && steps == n / 4 * 6);
  }
}

void mixed_types() {
  char parity = 0;
  short bits = 0;
  float least = 1e9F;
  double product = 1;
  bool all = true;
  long count = 0;
#pragma omp target teams distribute parallel for reduction(^ : parity) reduction(| : bits) \
    reduction(min : least) reduction(* : product) reduction(&& : all) reduction(+ : count)
  for (int i = 0; i < 3001; ++i) {
    parity ^= 1;
    bits = static_cast<short>(bits | 1 << i % 13);
    least = least < static_cast<float>(i + 2) ? least : static_cast<float>(i + 2);
    product *= i % 500 == 0 ? 2 : 1;
    all = all && i != 3000;
    ++count;
  }
  CHECK(parity == 1 && bits == 0x1fff && least == 2 && product == 128 && !all && count == 3001);
}

void arrays_and_sections() {
  int bins[16] = {}, large[70] = {};
  double wider[10] = {};
  double* section = wider;
#pragma omp target teams distribute parallel for reduction(+ : bins)
  for (int i = 0; i < 1600; ++i) ++bins[i * 7 % 16];
#pragma omp target teams distribute parallel for reduction(+ : large, section[2 : 3]) num_teams(3) \
    thread_limit(70)
  for (int i = 0; i < 2100; ++i) ++large[i % 70], ++section[2 + i % 3];
  CHECK_EACH(i, 16, bins[i] == 100);
  CHECK_EACH(i, 70, large[i] == 30);
  CHECK_EACH(i, 10, wider[i] == (i >= 2 && i < 5 ? 700 : 0));
}

struct Best {
  double value;
  int place;
};
#pragma omp declare reduction(best:Best : omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = Best{-1, -1})

void user_defined() {
  Best best{0, 0};
#pragma omp target teams distribute parallel for reduction(best : best)
  for (int i = 0; i < 5000; ++i)
    if (const double value = i * 37 % 5003; value > best.value) best = {value, i};
  CHECK(best.value == 5002 && best.place * 37 % 5003 == 5002);
}

void variables_on_the_device() {
  long sum = 1, other = 2;
  const long* alias = &other;
#pragma omp target data map(sum)
  {
#pragma omp target teams distribute parallel for reduction(+ : sum, other)
    for (int i = 0; i < 1000; ++i) sum += i, other += i;
    CHECK(sum == 1 && *alias == 2 + sum_below(1000));
  }
  CHECK(sum == 1 + sum_below(1000));
}

template <bool Converted>
void check_nested(int teams, int threads) {
  long total = 0, shared_total = 0;
#pragma omp target teams distribute num_teams(teams) thread_limit(threads) reduction(+ : total, shared_total)
  for (int row = 0; row < 100; ++row) {
    if (!Converted) omp_set_dynamic(0);
    long sum = row;
#pragma omp parallel for reduction(+ : sum, shared_total)
    for (int i = 0; i < 90; ++i) sum += i, ++shared_total;
    total += sum;
  }
  CHECK(total == sum_below(100) + 100 * sum_below(90) && shared_total == 9000);
}

void generic_kernels() {
  for (const int threads : {1, 33, 96}) {
    check_nested<false>(40, threads);
    check_nested<true>(40, threads);
  }
}

void other_constructs() {
  long alone = 0, simd = 0, team = 0, atomic = 0;
#pragma omp target teams distribute reduction(+ : alone)
  for (int i = 0; i < 5000; ++i) alone += i;
#pragma omp target teams distribute simd reduction(+ : simd)
  for (int i = 0; i < 5000; ++i) simd += i;
#pragma omp target parallel for reduction(+ : team)
  for (int i = 0; i < 5000; ++i) team += i;
#pragma omp target teams num_teams(3) thread_limit(50) reduction(+ : atomic)
#pragma omp parallel
  {
#pragma omp atomic
    ++atomic;
  }
  CHECK(alone == sum_below(5000) && simd == alone && team == alone && atomic == 150);
}

void results_repeat() {
  double first = 0;
  for (int round = 0; round < 4; ++round) {
    double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 1; i <= 20'000; ++i) sum += 1.0 / i;
    if (round == 0) first = sum;
    CHECK(sum == first && sum > 10.48 && sum < 10.49);
  }
}

}  // namespace

TEST_MAIN(CASE(team_sizes), NAMED_CASE(every_team_size), CASE(team_counts), CASE(after_a_divergent_loop),
          CASE(mixed_types), CASE(arrays_and_sections), CASE(user_defined), CASE(variables_on_the_device),
          CASE(generic_kernels), CASE(other_constructs), CASE(results_repeat))
