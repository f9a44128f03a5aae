// RUN: %nvptx | %opt -passes=%prepare,slipway-fuse-combined-loops,slipway-spread-teams-over-threads \
// RUN:   | %opt -passes=slipway-spread-threads-over-lanes | FileCheck %s
#include <math.h>

// CHECK-LABEL: define {{.*}}_forward_l{{[0-9]+}}(
// CHECK: store i32 {{.*}}llvm.access.group
// CHECK: call void @__slipway_group_sync(i32 %
// CHECK-NEXT: load i32
void forward(int* a, int* b, int n) {
#pragma omp target teams distribute
  for (int row = 0; row < n; ++row) {
#pragma omp simd
    for (int j = 1; j < n; ++j) {
      a[row * n + j] = j;
      b[row * n + j] = a[row * n + j - 1];
    }
  }
}

// CHECK-LABEL: define {{.*}}_in_place_l{{[0-9]+}}(
// CHECK: __slipway_group_lane
// CHECK-NOT: call void @__slipway_group_sync(i32 %
void in_place(int* a, int n) {
#pragma omp target teams distribute parallel for
  for (int row = 0; row < n; ++row) {
    // Two loads of the captured `a` are not known to be equal.
    int* line = a + row * n;
#pragma omp simd
    for (int j = 0; j < n; ++j) line[j] = 2 * line[j];
  }
}

// CHECK-LABEL: define {{.*}}_conditional_dependence_l{{[0-9]+}}(
// CHECK-NOT: call {{.*}}__slipway_group
void conditional_dependence(int* a, int n) {
#pragma omp target teams distribute
  for (int row = 0; row < n; ++row) {
#pragma omp simd
    for (int j = 0; j < n; ++j)
      if (j % 3 != 0) a[row * n + j] = a[row * n + j + 1];
  }
}

// CHECK-LABEL: define {{.*}}_math_that_stores_l{{[0-9]+}}(
// CHECK-NOT: call {{.*}}__slipway_group
void math_that_stores(double* x, double* out, int n) {
#pragma omp target teams distribute
  for (int row = 0; row < n; ++row) {
    const double part = modf(x[row], &x[row]);
#pragma omp simd
    for (int j = 0; j < n; ++j) out[row * n + j] = part;
  }
}

// CHECK-LABEL: define {{.*}}_down_columns_l{{[0-9]+}}(
// CHECK-NOT: call {{.*}}__slipway_group
void down_columns(int* a, int n) {
#pragma omp target teams distribute parallel for
  for (int row = 0; row < n; ++row) {
#pragma omp simd
    for (int j = 0; j < n; ++j) a[j * n + row] = j;
  }
}
