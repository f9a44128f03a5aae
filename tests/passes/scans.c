// RUN: %nvptx | %opt -passes=slipway-count-scan-rounds | FileCheck %s
// RUN: %nvptx -DALONE | not %opt -passes=slipway-count-scan-rounds 2>&1 | FileCheck %s --check-prefix=ALONE

// CHECK-NOT: call {{.*}} @llvm.log2
// CHECK: call {{.*}} @llvm.ctlz
// CHECK-NOT: call {{.*}} @llvm.log2
// ALONE: write 'parallel for'
void sums(int* through, int count) {
  int total = 0;
#pragma omp target
#ifdef ALONE
#pragma omp parallel
#pragma omp for reduction(inscan, + : total)
#else
#pragma omp parallel for reduction(inscan, + : total)
#endif
  for (int i = 0; i < count; ++i) {
    total += i;
#pragma omp scan inclusive(total)
    through[i] = total;
  }
}

// The program's own logarithm stays.
// CHECK-LABEL: define {{.*}} @bits(
// CHECK: call {{.*}} @llvm.log2
unsigned bits(double size) { return (unsigned)__builtin_ceil(__builtin_log2(size)); }
#pragma omp declare target enter(bits)
