#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

void plain(double* values, int count) {
#pragma omp target teams distribute parallel for map(values[0 : count])
  for (int i = 0; i < count; ++i) values[i] *= 2;
}

#ifdef WITH_NEIGHBOUR
void neighbour(double* values, int count) {
  double sum = 0;
#pragma omp target teams map(values[0 : count]) reduction(+ : sum)
  {
    double* scratch = malloc(count * sizeof(double));
    printf("%p\n", llvm_omp_target_dynamic_shared_alloc());
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
    for (int i = 0; i < count; ++i) {
#pragma omp task
      scratch[i] = values[i];
#pragma omp critical
      sum += scratch[i];
    }
    free(scratch);
  }
}
#endif

int main(void) {}
