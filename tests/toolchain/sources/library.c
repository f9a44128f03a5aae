#include <omp.h>

int factor = 3;
#pragma omp declare target enter(factor)

int scaled(int value) { return factor * value; }
#pragma omp declare target enter(scaled)

// The sum of 0 to count - 1, counting only what ran on a device.
long sum_on_device(int count) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < count; ++i) sum += omp_is_initial_device() ? 0 : i;
  return sum;
}
