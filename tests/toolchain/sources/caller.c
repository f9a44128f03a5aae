#include <omp.h>
#include <stdio.h>

long sum_on_device(int count);
int scaled(int value);
#pragma omp declare target enter(scaled)

int main(void) {
  int on_host = 1;
  int value = 21;
#pragma omp target map(on_host, value)
  {
    on_host = omp_is_initial_device();
#ifdef CALL_ON_DEVICE
    value = scaled(7);
#endif
  }
  printf("%s %d %ld\n", on_host ? "host" : "device", value, sum_on_device(1000));
}
