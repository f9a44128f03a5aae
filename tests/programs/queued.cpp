// Work that stays queued when its construct returns: in deferred mode, and in chains of dependent regions.
//! gpu mock virtual cpu | | ok
//! gpu mock virtual | SLIPWAY_DEFER=1 | ok
//! virtual mock | SLIPWAY_DEFER=1 SLIPWAY_VIRTUAL_SEED=1 | ok
//! virtual mock | SLIPWAY_VIRTUAL_SEED=2 | ok
//! mock | LIBOMP_USE_HIDDEN_HELPER_TASK=0 | ok
//! gpu mock | OMP_CANCELLATION=true | ok
//! mock | SLIPWAY_DEFER=1 deferred_constructs_do_not_wait | ok
//! mock | SLIPWAY_DEFER=1 exposed_memory_is_waited_for | ok
//! mock | MOCK_CUDA_FAIL_AT=1000000 chain_waits_once | ok
//! gpu mock virtual | SLIPWAY_DEFER=1 late_fault | fails: target region at .*queued.cpp:[0-9]+ .*kernel: [^ ]*faulty
//! gpu mock virtual | SLIPWAY_DEFER=1 fault_at_exit | fails: kernel: [^ ]*faulty
//! gpu mock virtual | fault_in_a_chain | fails: kernel: [^ ]*faulty
#include <unistd.h>

#include "driver.h"

extern "C" void* llvm_omp_target_alloc_host(size_t, int);

namespace {

constexpr int n = 300;

void add(int* a, int amount) {
#pragma omp target teams distribute parallel for map(a[ : n])
  for (int i = 0; i < n; ++i) a[i] += amount;
}

void add_later(int* a, int amount, bool on_device = true) {
#pragma omp target teams distribute parallel for map(a[ : n]) nowait depend( \
        inout : a[0]) if (target : on_device)
  for (int i = 0; i < n; ++i) a[i] += amount;
}

// Each table has left the device, and changed on the host, by the time that its kernel runs.
void add_tables(int* a, int rounds) {
  int table[n], weights[4];
  for (int round = 1; round <= rounds; ++round) {
    for (int& each : table) each = round;
    weights[3] = 2 * round;
#pragma omp target teams distribute parallel for map(a[ : n]) map(to : table) firstprivate(weights)
    for (int i = 0; i < n; ++i) a[i] += table[i] + weights[3];
  }
}

void host_data_is_read_at_once() {
  int a[n] = {};
#pragma omp target data map(a)
  add_tables(a, 250);
  CHECK_EACH(i, n, a[i] == 3 * 250 * 251 / 2);
}

void other_threads_are_ordered() {
  int a[n] = {};
#pragma omp target data map(a)
#pragma omp parallel for ordered schedule(static, 1) num_threads(4)
  for (int step = 0; step < 20; ++step) {
#pragma omp ordered
    {
#pragma omp target teams distribute parallel for
      for (int i = 0; i < n; ++i) a[i] = 2 * a[i] + step % 2;
    }
  }
  CHECK_EACH(i, n, a[i] == 0x55555);
}

void host_visible_memory_is_waited_for() {
  auto* pinned = static_cast<int*>(llvm_omp_target_alloc_host(sizeof(int), 0));
  const struct {
    int* inner;
  } holder{pinned};
  for (int round = 0; round < 10; ++round) {
#pragma omp target is_device_ptr(pinned)
    *pinned = round;
    CHECK(*pinned == round);
#pragma omp target firstprivate(holder)
    *holder.inner = -round;
    CHECK(*pinned == -round);
  }
  // A region that runs on the host must see what the one before it wrote.
  *pinned = 0;
  for (int round = 0; round < 40; ++round) {
#pragma omp target is_device_ptr(pinned) nowait depend(inout : pinned[0]) if (round % 3 != 0)
    *pinned = 3 * *pinned % 1000 + round;
  }
#pragma omp taskwait
  int expected = 0;
  for (int round = 0; round < 40; ++round) expected = 3 * expected % 1000 + round;
  CHECK(*pinned == expected);

  // So must one that sends it to the device.
  int sums[n] = {};
#pragma omp target data map(sums) map(alloc : pinned[ : 1])
  {
    int* direct = opaque(pinned);
    for (int round = 1; round <= 20; ++round) {
#pragma omp target is_device_ptr(direct) nowait depend(inout : sums[0])
      *direct = round;
#pragma omp target map(always, to : pinned[ : 1]) map(sums) nowait depend(inout : sums[0])
      sums[0] += *pinned;
    }
#pragma omp taskwait
  }
  CHECK(sums[0] == 210);
}

void chains_side_by_side() {
  int a[n] = {}, b[n] = {}, seen[5] = {};
#pragma omp target data map(a, b)
  {
    for (int round = 0; round < 50; ++round) {
      add_later(a, 1);
      add_later(b, 2, round % 7 != 0);
      if (round % 10 != 9) continue;
#pragma omp task depend(in : a[0]) shared(a, seen)
      omp_target_memcpy(&seen[round / 10], omp_get_mapped_ptr(a, 0), sizeof(int), 0, 0,
                        omp_get_initial_device(), 0);
    }
#pragma omp taskwait
  }
  CHECK_EACH(i, n, a[i] == 50 && b[i] == 2 * 42);
  CHECK_EACH(i, 5, seen[i] == 10 * (i + 1));
}

// Tasks are made while helper threads are inside the parallel regions of those that run on the host.
void host_regions_among_tasks() {
  constexpr int tasks = 200;
  int a[tasks] = {};
  for (int task = 0; task < tasks; ++task) {
    const int device = task % 4 == 1 ? omp_get_initial_device() : 0;
#pragma omp target parallel num_threads(1) map(a[task : 1]) nowait device(device) if (target : task % 2 != 0)
    {
      if (omp_is_initial_device())
        for (const double end = omp_get_wtime() + 5e-4; omp_get_wtime() < end;) opaque(0);
      a[task] = 1 + omp_is_initial_device();
    }
    usleep(200);
  }
#pragma omp taskwait
  CHECK_EACH(i, tasks, a[i] == (i % 4 == 3 ? 1 : 2));
}

// Whoever drops the last reference copies back, be it the data construct or a region in mid-chain.
void data_ends_during_a_chain() {
  for (int round = 0; round < 10; ++round) {
    int a[n] = {};
#pragma omp target data map(a)
    {
      for (int step = 0; step < 20; ++step) add_later(a, 1);
      for (int pause = 0; pause < round * 20'000; ++pause) opaque(pause);
    }
#pragma omp taskwait
    CHECK(a[n - 1] == 20 && !omp_target_is_present(a, 0));
  }
}

void deferred_constructs_do_not_wait() {
  int a[n] = {};
  const auto work = [&] {
#pragma omp target update to(a)
    add(a, 1);
    add_tables(a, 10);
  };
#pragma omp target data map(a)
  {
    work();
    CHECK(calls_in("cuStream", work) == 0);
  }
  CHECK(a[0] == 1 + 3 * 55);
}

void exposed_memory_is_waited_for() {
  int a[n] = {};
#pragma omp target data map(a)
  {
    add(a, 1);
    // The mock's device memory can be read, as another library's stream could read it.
    const int* device = static_cast<int*>(omp_get_mapped_ptr(a, 0));
    CHECK(device[n - 1] == 1);
    add(a, 1);
    CHECK(device[n - 1] == 2);
  }
}

// The gate holds the chain back until all of it has been submitted.
template <class Submit>
void run_gated(int* a, Submit submit) {
  omp_event_handle_t gate{};
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : a[0]) detach(gate)
    opaque(0);
    submit();
    omp_fulfill_event(gate);
#pragma omp taskwait
  }
}

void chain_waits_once() {
  int a[n] = {};
  const int* device = nullptr;
#pragma omp target data map(a)
  {
    add_later(a, 0);
#pragma omp taskwait
    // While the mock may fail a call, each wait is one poll.
    const long polls = calls_in("cuStreamQuery", [&] {
      run_gated(a, [&] {
        for (int step = 0; step < 200; ++step) add_later(a, 1);
      });
    });
    CHECK(polls < 10);
    device = static_cast<int*>(omp_get_mapped_ptr(a, 0));
    CHECK(device[n - 1] == 200);
  }
}

void faulty(int* a, bool in_a_chain) {
  const int far = opaque(1 << 30);
#pragma omp target map(a[ : n]) nowait depend(inout : a[0])
  a[static_cast<long>(far) * 1000] = 1;
  if (in_a_chain) return;
#pragma omp taskwait
}

void fault_at_exit() {
  static int a[n];
#pragma omp target enter data map(to : a)
  add(a, 1);
  faulty(a, false);
}

void late_fault() {
  int a[n] = {};
#pragma omp target data map(a)
  {
    add(a, 1);
    faulty(a, false);
    add(a, 1);
  }
}

void fault_in_a_chain() {
  int a[n] = {};
#pragma omp target data map(a)
  run_gated(a, [&] {
    add_later(a, 1);
    faulty(a, true);
    add_later(a, 1);
    add_later(a, 1);
  });
}

}  // namespace

TEST_MAIN(CASE(host_data_is_read_at_once), CASE(other_threads_are_ordered), CASE(data_ends_during_a_chain),
          CASE(chains_side_by_side), CASE(host_regions_among_tasks), CASE(host_visible_memory_is_waited_for),
          NAMED_CASE(deferred_constructs_do_not_wait), NAMED_CASE(exposed_memory_is_waited_for),
          NAMED_CASE(chain_waits_once), NAMED_CASE(late_fault), NAMED_CASE(fault_at_exit),
          NAMED_CASE(fault_in_a_chain))
