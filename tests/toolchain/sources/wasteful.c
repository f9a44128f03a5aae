// A program with each kind of waste that the profile points out. An argument picks another ending.
#include <omp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

void __tgt_set_info_flag(unsigned mask);
void ompx_dump_mapping_tables(void);

int main(int argc, char** argv) {
  const char* ending = argc > 1 ? argv[1] : "";
  const int count = 100000;
  double* a = calloc(count, sizeof *a);
  for (int round = 0; round < 6; ++round) {
#pragma omp target teams distribute parallel for map(a[0 : count])
    for (int i = 0; i < count; ++i) a[i] += omp_is_initial_device() ? 0 : 1;
  }
  if (strcmp(ending, "kill") == 0) raise(SIGKILL);
  if (strcmp(ending, "fail") == 0) {
#pragma omp target update to(present : a[0 : count])
  }
  if (strcmp(ending, "log") == 0) __tgt_set_info_flag(0x20);

#pragma omp target data map(a[0 : count])
  {
#pragma omp target parallel for
    for (int i = 0; i < count; ++i) a[i] += 1;
#pragma omp target nowait
    a[0] += 1;
#pragma omp taskwait
#pragma omp target teams distribute
    for (int row = 0; row < 100; ++row) {
      omp_set_dynamic(0);
#pragma omp parallel for
      for (int i = 0; i < 1000; ++i) a[1000 * row + i] += 1;
    }
#pragma omp target update from(a[0 : count])
    if (strcmp(ending, "log") == 0) ompx_dump_mapping_tables();
  }
  void* spare = omp_target_alloc(64, 0);
  omp_target_memcpy(spare, a, 64, 0, 0, 0, omp_get_initial_device());
  omp_target_free(spare, 0);
  return a[0] == 9 && a[count - 1] == 8 ? 0 : 2;
}
