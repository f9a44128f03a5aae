#include <omp.h>

#include "bench/openmp/cases.h"

int main(int argc, char** argv) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  if (on_host != 0) {
    std::puts("target regions run on the host");
    return 1;
  }
  bench::Cases cases;
  bench::add_launch_cases(cases);
  bench::add_loop_cases(cases);
  bench::add_team_cases(cases);
  bench::add_data_cases(cases);
  return bench::run(cases, argc, argv);
}
