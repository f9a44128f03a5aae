// Two reductions across teams in one loop. With a static schedule, every run gives the same bits.
#include <omp.h>

#include <cmath>
#include <cstdio>

int main() {
  constexpr int steps = 1'000'000;
  double pi = 0;
  int steps_on_device = 0;
#pragma omp target teams distribute parallel for reduction(+ : pi, steps_on_device)
  for (int i = 0; i < steps; ++i) {
    const double x = (i + 0.5) / steps;
    pi += 4 / (1 + x * x) / steps;
    steps_on_device += !omp_is_initial_device();
  }
  std::printf("pi is %.12f; %d of %d steps ran on the device\n", pi, steps_on_device, steps);
  return std::abs(pi - M_PI) < 1e-9 && steps_on_device == steps ? 0 : 1;
}
