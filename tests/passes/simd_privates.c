// RUN: %host | %opt -passes='function(sroa,loop-rotate,instcombine),slipway-protect-simd-privates' | FileCheck %s

// CHECK-LABEL: define {{.*}} @counts(
int counts(const int* bin, int count) {
  int bins[8] = {0};
#pragma omp simd reduction(+ : bins)
  for (int i = 0; i < count; ++i) bins[bin[i]] += 1;
  return bins[0];
}

// CHECK-LABEL: define {{.*}} @gathers(
int gathers(const int* values, int count) {
  int row[64];
#pragma omp simd
  for (long i = 0; i < count; ++i) row[i] = values[i];
  return row[count / 2];
}

// Only the second loop keeps its claim.
// CHECK: llvm.loop.parallel_accesses
// CHECK-NOT: llvm.loop.parallel_accesses
