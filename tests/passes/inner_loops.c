// RUN: %nvptx -gline-tables-only \
// RUN:   | %opt -passes=%prepare,slipway-lift-thread-limits,slipway-describe-inner-loops \
// RUN:   -pass-remarks=slipway -disable-output 2>&1 | FileCheck %s --implicit-check-not=remark
#include <omp.h>

void unaware(int* out, int n) {
  // CHECK: remark: {{.*}}:[[@LINE+1]]:{{.*}} may fit the team
#pragma omp target teams distribute
  for (int row = 0; row < n; ++row) {
#pragma omp parallel for
    for (int j = 0; j < n; ++j) out[j] = row;
  }
}

void asks(int* out, int n) {
#pragma omp target teams distribute
  for (int row = 0; row < n; ++row) {
#pragma omp parallel for
    for (int j = 0; j < n; ++j) out[j] = omp_get_num_threads();
  }
}
