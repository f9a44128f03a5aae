// Only the link shows that `fill` is harmless, and so that the kernel can be SPMD.
#include <stdio.h>

void fill(int* cells, int value);
#pragma omp declare target enter(fill)

#ifdef CALLEE

void fill(int* cells, int value) {
#pragma omp parallel for
  for (int i = 0; i < 128; ++i) cells[i] += value;
}

#else

int main(void) {
  int cells[128] = {}, step = 0, sum = 0;
#pragma omp target teams num_teams(1) map(cells, step)
  for (int round = 0; round < 5; ++round) {
    // A thread that read `step` late would see the next round's.
    const int seen = step;
    step = seen + 5;
    fill(cells, seen);
  }
  for (int i = 0; i < 128; ++i) sum += cells[i];
  printf("sum %d\n", sum);
}

#endif
