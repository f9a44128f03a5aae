// The team's sequential code has an effect that only one thread may have, so the kernel keeps its workers.
#include <stdio.h>

int main(void) {
  int arrivals = 0;
#pragma omp target map(arrivals)
  {
    printf("forks, ");
#pragma omp parallel num_threads(40)
#pragma omp atomic
    ++arrivals;
  }
  printf("%d arrive\n", arrivals);
}
