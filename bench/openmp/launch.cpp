// What a target region costs when its data is already on the device.
#include <omp.h>

#include <ctime>
#include <thread>

#include "bench/openmp/cases.h"

namespace bench {
namespace {

constexpr int n = 1024;

// libomp's threads spin for 200 ms after the case that used them.
void let_idle_threads_sleep() { std::this_thread::sleep_for(std::chrono::milliseconds(300)); }

Outcome empty() {
  return {microseconds([] {
#pragma omp target
            {
            }
          }),
          true};
}

Outcome short_loop() {
  Triad<double> problem{n};
  const double time = time_with(
      [](double* a, const double* b, const double* c) {
#pragma omp target teams distribute parallel for
        for (int i = 0; i < n; ++i) a[i] = b[i] + 3 * c[i];
      },
      problem.a, problem.b, problem.c);
  return {time, problem.is_right()};
}

// The way of Kokkos, RAJA and the like: a lambda that carries the loop's data.
template <class Body>
void for_each_index(int count, Body body) {
#pragma omp target teams distribute parallel for firstprivate(body)
  for (int i = 0; i < count; ++i) body(i);
}

Outcome with_lambda() {
  Triad<double> problem{n};
  const double time = time_with(
      [](double* a, double* b, double* c) {
#pragma omp target data use_device_ptr(a, b, c)
        for_each_index(n, [=](int i) { a[i] = b[i] + 3 * c[i]; });
      },
      problem.a, problem.b, problem.c);
  return {time, problem.is_right()};
}

Outcome among_many_mappings() {
  std::vector<double> others(2'000'000);
  for (std::size_t index = 0; index < others.size(); index += 2) {
    [[maybe_unused]] const double* other = &others[index];
#pragma omp target enter data map(alloc : other[ : 1])
  }
  const Outcome outcome = short_loop();
  for (std::size_t index = 0; index < others.size(); index += 2) {
    [[maybe_unused]] const double* other = &others[index];
#pragma omp target exit data map(release : other[ : 1])
  }
  return outcome;
}

// Times `round`, which adds `launches` to each element, per launch.
template <class Round>
Outcome time_increments(int slices, int launches, Round round) {
  std::vector<double> values = pattern(std::size_t{n} * slices);
  const std::vector<double> before = values;
  int rounds = 0;
  const double time = time_with([&](double* a) { ++rounds, round(a); }, values);
  return {time / (launches * slices),
          for_all(values.size(), [&](std::size_t i) { return values[i] == before[i] + launches * rounds; })};
}

Outcome nowait_chain() {
  constexpr int launches = 1000;
  return time_increments(1, launches, [](double* a) {
    for (int launch = 0; launch < launches; ++launch) {
#pragma omp target teams distribute parallel for nowait depend(inout : a[0]) map(a[ : n])
      for (int i = 0; i < n; ++i) a[i] += 1;
    }
#pragma omp taskwait
  });
}

// The same chain with no device in it: what libomp charges for each of its tasks.
Outcome host_task_chain() {
  constexpr int tasks = 1000;
  int count = 0;
  int rounds = 0;
  const double time = microseconds([&] {
    ++rounds;
    for (int task = 0; task < tasks; ++task) {
#pragma omp target nowait depend(inout : count) map(count) if (false)
      ++count;
    }
#pragma omp taskwait
  });
  return {time / tasks, count == tasks * rounds};
}

Outcome from_threads(int threads) {
  constexpr int launches = 500;
  let_idle_threads_sleep();
  return time_increments(threads, launches, [=](double* a) {
#pragma omp parallel for num_threads(threads)
    for (int thread = 0; thread < threads; ++thread) {
      double* own = a + static_cast<std::size_t>(thread) * n;
      for (int launch = 0; launch < launches; ++launch) {
#pragma omp target teams distribute parallel for
        for (int i = 0; i < n; ++i) own[i] += 1;
      }
    }
  });
}

// The processor time that the host spends in waiting for a kernel of one second.
Outcome long_wait() {
  // The pool frees what earlier cases left after two seconds.
#pragma omp target
  {
  }
  std::this_thread::sleep_for(std::chrono::seconds(3));
  const std::clock_t start = std::clock();
  const double began = omp_get_wtime();
#pragma omp target
  for (const double end = omp_get_wtime() + 1; omp_get_wtime() < end;) {
  }
  return {1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC, omp_get_wtime() - began > 0.5};
}

}  // namespace

void add_launch_cases(Cases& cases) {
  cases.insert(cases.end(), {{"launch_empty", empty},
                             {"launch_loop", short_loop},
                             {"launch_lambda", with_lambda},
                             {"launch_1M_mappings", among_many_mappings},
                             {"wait_cpu_time", long_wait},
                             {"nowait_chain", nowait_chain},
                             {"nowait_host_tasks", host_task_chain},
                             {"launch_8threads", [] { return from_threads(8); }},
                             {"launch_16threads", [] { return from_threads(16); }}});
}

}  // namespace bench
