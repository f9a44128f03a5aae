// RUN: %nvptx | %opt -passes=%prepare,slipway-hand-results-to-host | FileCheck %s

// CHECK-LABEL: define {{.*}}_scalar_l{{[0-9]+}}(
// CHECK: __slipway_inline_results
// CHECK: __slipway_signal_as_winner
void scalar(int sum) {
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 64; ++i) sum += i;
}

// CHECK-LABEL: define {{.*}}_generic_l{{[0-9]+}}(
// CHECK-NOT: call {{.*}}__slipway_signal_as_winner
void generic(int sum) {
#pragma omp target teams reduction(+ : sum)
  ++sum;
}
