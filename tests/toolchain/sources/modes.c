#include <omp.h>

// Its sequential part has no side effects, so the optimiser can make it SPMD.
void convertible(int* out) {
#pragma omp target teams map(out[0 : 64])
  {
    const int offset = omp_get_team_num();
#pragma omp parallel for firstprivate(offset)
    for (int i = 0; i < 64; ++i) out[i] = i + offset;
  }
}

// What an assembly statement does is unknown, so this kernel stays generic.
[[gnu::noinline, omp::assume("omp_no_parallelism")]] static void unknown_effect(void) {
  __asm__ volatile("" ::: "memory");
}

void generic(int* out) {
#pragma omp target teams map(out[0 : 64])
  {
    unknown_effect();
#pragma omp parallel for
    for (int i = 0; i < 64; ++i) out[i] = i;
  }
}

int main(void) {}
