//! gpus | | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=1 | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=2 | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=3 | ok
//! gpus | contended_locks | ok
//! gpu virtual | spin_on_a_flag | ok
//! virtual virtual64 | SLIPWAY_VIRTUAL_SEED=1 contended_locks | ok
//! virtual | SLIPWAY_VIRTUAL_SEED=2 contended_locks | ok
//! virtual64 | spin_on_a_flag | fails: deadlock: .*lock step
#include <algorithm>

#include "check.h"

namespace {

// Values go once round a ring, one barrier for each step.
void pass_round(int* ring, int& mistakes) {
  const int thread = omp_get_thread_num();
  const int threads = omp_get_num_threads();
  int value = thread;
  for (int step = 0; step < 5; ++step) {
    ring[thread] = value;
#pragma omp barrier
    value = ring[(thread + 1) % threads];
#pragma omp barrier
  }
  if (value != (thread + 5) % threads) mistakes = 1;
}

void barriers() {
  for (const int threads : {1, 7, 32, 65, 128}) {
    int ring[128], mistakes = 0;
#pragma omp target teams num_teams(1) thread_limit(128) map(ring, mistakes)
    {
      omp_set_dynamic(0);
#pragma omp parallel num_threads(threads)
      pass_round(ring, mistakes);
    }
#pragma omp target teams num_teams(1) thread_limit(128) map(ring, mistakes)
    {
      ring[0] = 0;
#pragma omp parallel num_threads(threads)
      pass_round(ring, mistakes);
    }
    CHECK(mistakes == 0);
  }
}

// The second region's spare lanes are the first one's members, and the block itself ends within a warp.
void barriers_in_uneven_teams() {
  for (const int threads : {33, 70, 98}) {
    int ring[100], mistakes = 0;
#pragma omp target teams num_teams(1) thread_limit(100) map(ring, mistakes)
    for (int fewer = 0; fewer < 3; ++fewer) {
#pragma omp parallel num_threads(threads - fewer)
      pass_round(ring, mistakes);
    }
    CHECK(mistakes == 0);
  }
}

struct Pair {
  int first;
  double second;
};

void one_thread_constructs() {
  int runs[5] = {}, mistakes = 0;
#pragma omp target parallel num_threads(70) map(runs) reduction(+ : mistakes)
  {
    int value = 0;
    Pair pair{};
#pragma omp single copyprivate(value, pair)
    ++runs[0], value = 42, pair = {1, 2.5};
    mistakes += value != 42 || pair.second != 2.5;
#pragma omp masked filter(65)
    runs[1] += omp_get_thread_num();
#pragma omp masked
    ++runs[2];
#pragma omp sections
    {
#pragma omp section
      ++runs[3];
#pragma omp section
      ++runs[4];
    }
  }
  CHECK(mistakes == 0 && runs[0] == 1 && runs[1] == 65 && runs[2] == 1 && runs[3] == 1 && runs[4] == 1);
}

void critical_sections() {
  int count = 0, odd = 0;
#pragma omp target teams num_teams(3) thread_limit(70) map(count, odd)
  {
#pragma omp parallel
    {
#pragma omp critical
      ++count;
      if (omp_get_thread_num() % 2 == 1) {
#pragma omp critical(odd) hint(omp_sync_hint_contended)
        ++odd;
      }
    }
  }
  CHECK(count == 210 && odd == 105);
}

// These forms work where lanes run in lock step too.
void locks() {
  int count = 0, depth = 0;
#pragma omp target map(count, depth)
  {
    omp_lock_t lock;
    omp_nest_lock_t nested;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nested);
#pragma omp parallel num_threads(100)
    {
      for (volatile bool is_done = false; !is_done;)
        if (omp_test_lock(&lock)) {
          ++count;
          is_done = true;
          omp_unset_lock(&lock);
        }
      if (omp_get_thread_num() % 64 == 0) {
        omp_set_nest_lock(&nested);
        depth += omp_test_nest_lock(&nested);
        omp_unset_nest_lock(&nested);
        omp_unset_nest_lock(&nested);
      }
    }
    omp_destroy_lock(&lock);
    omp_destroy_nest_lock(&nested);
  }
  CHECK(count == 100 && depth == 4);
}

void contended_locks() {
  omp_lock_t lock;
  int count = 0;
#pragma omp target data map(alloc : lock)
  {
#pragma omp target map(lock)
    omp_init_lock(&lock);
#pragma omp target teams distribute parallel for map(lock, count) num_teams(4) thread_limit(64)
    for (int i = 0; i < 256; ++i) {
      omp_set_lock(&lock);
      ++count;
      omp_unset_lock(&lock);
    }
  }
  CHECK(count == 256);
}

void spin_on_a_flag() {
  int turn = 31;
#pragma omp target parallel num_threads(32) map(turn)
  {
    for (int now = -1; now != omp_get_thread_num();) {
#pragma omp atomic read acquire
      now = turn;
    }
#pragma omp atomic write release
    turn = omp_get_thread_num() - 1;
  }
  CHECK(turn == -1);
}

void atomics() {
  int count = 0, largest = 0, tickets[500] = {};
  double sum = 0;
  char small = 0;
#pragma omp target teams distribute parallel for map(count, largest, tickets, sum, small)
  for (int i = 0; i < 500; ++i) {
    int ticket = 0;
#pragma omp atomic capture
    ticket = count++;
    tickets[ticket] = 1;
#pragma omp atomic
    sum += 0.5;
#pragma omp atomic
    small ^= 3;
#pragma omp atomic compare
    if (largest < i) {
      largest = i;
    }
  }
  CHECK(count == 500 && largest == 499 && sum == 250 && small == 0);
  CHECK_EACH(i, 500, tickets[i] == 1);
}

// Each becomes another instruction than the one that Clang asks for. The values cross zero.
template <class Real>
void check_real_atomics(Real shift) {
  Real left = 1000, highest = -1e9, lowest = 1e9;
#pragma omp target teams distribute parallel for map(left, highest, lowest)
  for (int i = 0; i < 500; ++i) {
    const Real value = i == 77 ? __builtin_nanf("") : static_cast<Real>(i * 7 % 500) + shift;
#pragma omp atomic
    left -= Real{0.25};
#pragma omp atomic compare
    if (highest < value) {
      highest = value;
    }
#pragma omp atomic compare
    if (lowest > value) {
      lowest = value;
    }
  }
  CHECK(left == 875 && highest == 499 + shift && lowest == shift);
}

// The counters are reached through a loaded pointer, so their kind of memory is unknown.
template <class Integer>
void check_integer_atomics() {
  Integer cells[6] = {1000, 0x7fff, 0, 0, 300, 300};
  struct {
    Integer* cells;
  } holder{cells};
#pragma omp target teams distribute parallel for map(to : holder) map(holder.cells[ : 6])
  for (int i = 0; i < 501; ++i) {
    Integer* const cell = holder.cells;
    const auto value = static_cast<Integer>(i - 1);
#pragma omp atomic
    cell[0] -= 1;
#pragma omp atomic
    cell[1] &= ~(Integer{1} << i % 4);
#pragma omp atomic
    cell[2] |= Integer{1} << i % 5;
#pragma omp atomic
    cell[3] ^= 6;
#pragma omp atomic compare
    cell[4] = cell[4] < value ? value : cell[4];
#pragma omp atomic compare
    cell[5] = cell[5] > value ? value : cell[5];
  }
  CHECK(cells[0] == 499 && cells[1] == 0x7ff0 && cells[2] == 31 && cells[3] == 6);
  CHECK(cells[4] == std::max<Integer>(499, -1) && cells[5] == std::min<Integer>(0, -1));
}

void atomics_of_each_type() {
  for (const int shift : {-1000, -250, 3}) {
    check_real_atomics<float>(static_cast<float>(shift));
    check_real_atomics<double>(shift);
  }
  check_integer_atomics<int>();
  check_integer_atomics<unsigned>();
  check_integer_atomics<long>();
  check_integer_atomics<unsigned long>();
}

}  // namespace

TEST_MAIN(CASE(barriers), CASE(barriers_in_uneven_teams), CASE(one_thread_constructs),
          CASE(critical_sections), CASE(locks), NAMED_CASE(contended_locks), NAMED_CASE(spin_on_a_flag),
          CASE(atomics), CASE(atomics_of_each_type))
