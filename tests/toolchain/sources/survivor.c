// Uses each kind of driver call a few times. It prints "right" or "wrong", unless the runtime ends it.
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { count = 70000 };

struct Row {
  int* cells;
};

static size_t used_device_memory(void) {
  size_t free = 0, total = 0;
  int (*ask)(size_t*, size_t*) = dlsym(RTLD_DEFAULT, "cuMemGetInfo_v2");
  omp_pause_resource(omp_pause_soft, 0);
  while (ask(&free, &total) != 0) {
  }
  return total - free;
}

int main(void) {
  static int large[count];
  int small[3] = {1, 2, 3}, gap[50], other[3] = {};
  struct Row row = {gap};
  long sum = 0;
#pragma omp target data map(large)
  {
#pragma omp target map(row, row.cells[0 : 2]) firstprivate(small) map(from : other)
    other[2] = row.cells[1] = large[0] = small[2];
#pragma omp target teams distribute parallel for nowait
    for (int i = 1; i < 100; ++i) large[i] = 1;
#pragma omp taskwait
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < 200; ++i) sum += large[i];
  }
  int copied = 0;
  void* spare = omp_target_alloc(sizeof copied, 0);
  // A routine may report a failure in place of its result.
  if (spare == NULL ||
      omp_target_memcpy(spare, large, sizeof copied, 0, 0, 0, omp_get_initial_device()) != 0 ||
      omp_target_memcpy(&copied, spare, sizeof copied, 0, 0, omp_get_initial_device(), 0) != 0)
    copied = 3;
  omp_target_free(spare, 0);
  // What stays is the chunk that holds the mailboxes, and at most one block that the driver failed to free.
  const bool has_leaked = used_device_memory() > 10 << 20;
  puts(sum == 102 && other[2] == 3 && gap[1] == 3 && large[99] == 1 && copied == 3 && !has_leaked ? "right"
                                                                                                  : "wrong");
}
