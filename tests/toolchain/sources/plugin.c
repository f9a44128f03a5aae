// A library that offloads, for programs that were built without Slipway.
#include <omp.h>
#include <stdio.h>

static void add_slowly(int* value) {
#pragma omp target teams num_teams(1) nowait depend(inout : value[0]) map(alloc : value[ : 1])
  {
    for (volatile int spins = 0; spins < 100000;) spins = spins + 1;
    *value += 1 - omp_is_initial_device();
  }
}

static int seen = 0;
static void look(int* value) {
  omp_target_memcpy(&seen, omp_get_mapped_ptr(value, 0), sizeof seen, 0, 0, omp_get_initial_device(), 0);
}

// `in_task` runs its function in a task that reads *place.
void work(void (*in_task)(void (*)(int*), int* place)) {
  int value = 0;
  int total = 0;
#pragma omp target data map(value)
  for (int round = 0; round < 3; ++round) {
    add_slowly(&value);
    add_slowly(&value);
    if (in_task != nullptr) in_task(look, &value);
    add_slowly(&value);
#pragma omp taskwait
    total += seen;
  }
  printf("%d device, host %d, value %d, seen %d\n", omp_get_num_devices(), omp_get_initial_device(), value,
         total);
}
