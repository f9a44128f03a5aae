// Reverses an array through dynamic shared memory. The clause needs -fopenmp-extensions.
#include <omp.h>

#include <cstdio>

int main() {
  constexpr int count = 16 * 1024;
  static int values[count];
  for (int i = 0; i < count; ++i) values[i] = i;

#pragma omp target parallel ompx_dyn_cgroup_mem(sizeof(values)) map(values)
  {
    auto* tile = static_cast<int*>(llvm_omp_target_dynamic_shared_alloc());
#pragma omp for
    for (int i = 0; i < count; ++i) tile[i] = values[i];
#pragma omp for
    for (int i = 0; i < count; ++i) values[i] = tile[count - 1 - i];
  }
  std::printf("reversed through %zu bytes of shared memory: %d ... %d\n", sizeof(values), values[0],
              values[count - 1]);
  return values[0] == count - 1 && values[count - 1] == 0 ? 0 : 1;
}
