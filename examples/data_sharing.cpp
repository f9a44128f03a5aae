// A team's threads share a local array that is too large for shared memory. It needs no setting.
#include <cstdio>

int main() {
  constexpr int teams = 8;
  constexpr long count = 128 * 1024;
  long sums[teams];
#pragma omp target teams distribute map(from : sums)
  for (int team = 0; team < teams; ++team) {
    long scratch[count];
#pragma omp parallel for
    for (long i = 0; i < count; ++i) scratch[i] = i * team;
    long sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (long i = 0; i < count; ++i) sum += scratch[count - 1 - i];
    sums[team] = sum;
  }
  std::printf("each team shared 1 MiB; the last sum is %ld\n", sums[teams - 1]);
  return sums[teams - 1] == (teams - 1) * count * (count - 1) / 2 ? 0 : 1;
}
