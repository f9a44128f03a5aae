// Valid as C99 and C++11, and in every later standard.
#include <math.h>
#include <omp.h>
#include <stdio.h>

int main(void) {
  double sum = 0;
  int on_host = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum, on_host)
  for (int i = 0; i < 100; ++i) {
    sum += fabs(-1.0 * i);
    on_host += omp_is_initial_device();
  }
  printf("%g on the %s\n", sum, on_host > 0 ? "host" : "device");
  return 0;
}
