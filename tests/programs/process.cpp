// A program's own threads, and its ends: exit, fork and pause.
//! gpu mock virtual cpu | | ok
//! gpu mock virtual cpu | exit_while_threads_offload | ok
//! gpu mock virtual cpu | exit_with_tasks_outstanding | ok: the last task ran
//! gpu mock virtual cpu | fork_after_use | ok: forked from one that had used a device.*remedy: fork before
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "check.h"

namespace {

void count_with_tasks(int rounds) {
  int count = 0;
  for (int round = 0; round < rounds; ++round) {
#pragma omp target nowait map(count)
    ++count;
#pragma omp taskwait
  }
#pragma omp target data map(count)
  {
    for (int round = 0; round < rounds; ++round) {
#pragma omp target nowait map(count) depend(inout : count)
      ++count;
    }
#pragma omp taskwait
  }
  CHECK(count == 2 * rounds);
}

void tasks_from_threads() {
  for (int generation = 0; generation < 3; ++generation) {
    std::vector<std::thread> threads;
    for (int thread = 0; thread < 5; ++thread) threads.emplace_back(count_with_tasks, 20);
    for (std::thread& thread : threads) thread.join();
  }
}

void slowly_set(int* flag) {
#pragma omp target nowait map(flag[ : 1])
  {
    volatile int spins = 0;
    while (spins < 100'000) spins = spins + 1;
    *flag = 1;
  }
}

void every_kind_of_wait_sees_the_end() {
  int flags[6] = {};
#pragma omp taskgroup
  slowly_set(&flags[0]);
  CHECK(flags[0] == 1);
#pragma omp parallel num_threads(2)
  {
#pragma omp single
#pragma omp task
    slowly_set(&flags[1]);
    CHECK(flags[1] == 1);
#pragma omp single nowait
#pragma omp task
    slowly_set(&flags[2]);
  }
  CHECK(flags[2] == 1);
  slowly_set(&flags[3]);
  for (const int threads : {1, 2}) {
#pragma omp parallel num_threads(threads)
    opaque(0);
  }
#pragma omp taskwait
  CHECK(flags[3] == 1);
#pragma omp task final(true) shared(flags)
  {
    slowly_set(&flags[4]);
    CHECK(flags[4] == 1);
  }
#pragma omp parallel num_threads(1)
  slowly_set(&flags[5]);
  CHECK(flags[5] == 1);
}

// No scheduling point comes between the constructs and the end of the last one.
void dependent_tasks_go_on_beside_the_host() {
  int value = 1, result = 0;
  for (int round = 0; round < 3; ++round) {
    std::atomic_ref(result).store(0);
#pragma omp target enter data map(to : value) nowait depend(out : value)
#pragma omp target map(value) nowait depend(inout : value)
    value *= 3;
#pragma omp target exit data map(from : value) nowait depend(inout : value)
#pragma omp target map(result) nowait depend(in : value) if (false)
    std::atomic_ref(result).store(1);
    while (std::atomic_ref(result).load() == 0) usleep(100);
#pragma omp taskwait
  }
  CHECK(value == 27);
}

void long_run_of_finished_tasks() {
  constexpr int tasks = 30'000;
  int count = 0;
  std::thread([&] {
    for (int task = 0; task < tasks; ++task) {
#pragma omp target map(count) nowait depend(inout : count) if (false)
      ++count;
    }
#pragma omp taskwait
  }).join();
  CHECK(count == tasks);
}

void task_reduction_from_target_tasks() {
  int sum = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskgroup task_reduction(+ : sum)
  for (int term = 1; term <= 10; ++term) {
#pragma omp target in_reduction(+ : sum) nowait if (false)
    sum += term;
  }
  CHECK(sum == 55);
}

// A function asks libomp for its thread's number once, and a hard pause makes that void.
[[gnu::noinline]] void use_host_and_device() {
#pragma omp parallel num_threads(2)
  count_with_tasks(2);
}

void pause_between_uses() {
  for (const omp_pause_resource_t kind : {omp_pause_soft, omp_pause_hard})
    for (const int device : {omp_get_initial_device(), -1, 0, INT32_MAX}) {
      CHECK((device == INT32_MAX ? omp_pause_resource_all(kind) : omp_pause_resource(kind, device)) == 0);
      use_host_and_device();
    }
}

// With no pause at exit, the process would usually be gone before a thread could notice anything.
bool lingers = false;
[[gnu::destructor]] void linger() {
  if (lingers) usleep(50'000);
}

void exit_while_threads_offload() {
  static std::atomic<int> rounds = 0;
  lingers = true;
  for (int thread = 0; thread < 4; ++thread)
    std::thread([thread] {
      for (;; ++rounds) {
        CHECK(runs_on_device());
        omp_target_free(omp_target_alloc(64, 0), 0);
        if (thread % 2 == 0) count_with_tasks(1);
      }
    }).detach();
  while (rounds < 20) usleep(100);
}

void exit_with_tasks_outstanding() {
  static int value;
#pragma omp target map(value) nowait depend(out : value)
  value = 7;
#pragma omp target map(value) nowait depend(in : value) if (false)
  if (value == 7) printf("the last task ran\n");
}

void fork_after_use() {
  count_with_tasks(2);
  for (const bool offloads : {false, true}) {
    const pid_t child = fork();
    if (child == 0) exit(offloads && runs_on_device() ? 3 : 0);
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == int{offloads});
  }
  count_with_tasks(2);
}

}  // namespace

TEST_MAIN(CASE(dependent_tasks_go_on_beside_the_host), CASE(tasks_from_threads),
          CASE(every_kind_of_wait_sees_the_end), CASE(long_run_of_finished_tasks),
          CASE(task_reduction_from_target_tasks), CASE(pause_between_uses),
          NAMED_CASE(exit_while_threads_offload), NAMED_CASE(exit_with_tasks_outstanding),
          NAMED_CASE(fork_after_use))
