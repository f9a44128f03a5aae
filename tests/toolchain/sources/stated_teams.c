// Compiling makes each thread of this kernel a team, which the launch must be told.
#include <stdio.h>

int main(void) {
  int teams = 0;
  int last = 0;
#pragma omp target teams num_teams(3) reduction(+ : teams) map(last)
  {
    teams = 1;
#pragma omp distribute lastprivate(last)
    for (int i = 0; i < 1000; ++i) last = i;
  }
  printf("%d teams, %d\n", teams, last);
}
