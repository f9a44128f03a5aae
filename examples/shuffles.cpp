// Sums 32 lanes with shuffles in a bare kernel. The clause needs -fopenmp-extensions.
#include <ompx.h>

#include <cstdio>

int main() {
  constexpr int lanes = 32;
  int total = 0;
#pragma omp target teams ompx_bare num_teams(1) thread_limit(lanes) map(from : total)
  {
    int sum = ompx_thread_id_x();
    for (int distance = lanes / 2; distance > 0; distance /= 2)
      sum += ompx_shfl_down_sync_i(0xffffffff, sum, distance, lanes);
    if (ompx_thread_id_x() == 0) total = sum;
  }
  std::printf("the lane numbers add up to %d\n", total);
  return total == lanes * (lanes - 1) / 2 ? 0 : 1;
}
