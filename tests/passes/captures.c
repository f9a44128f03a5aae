// RUN: %nvptx | %opt -passes=%prepare,slipway-pass-captures-by-value | FileCheck %s
#pragma omp begin declare target
void keep(int*);

// CHECK-LABEL: define {{.*}} @only_read(
// CHECK-NOT: alloca i32
// CHECK: __kmpc_parallel_60
void only_read(int* out, int value) {
#pragma omp parallel
  *out = value;
}

// CHECK-LABEL: define {{.*}} @written(
// CHECK: alloca i32
// CHECK: __kmpc_parallel_60
int written(int value) {
#pragma omp parallel
  value = 1;
  return value;
}

// CHECK-LABEL: define {{.*}} @escaped(
// CHECK: [[VALUE:%.*]] = alloca i32
// CHECK: store ptr [[VALUE]],
void escaped(int* out, int value) {
  keep(&value);
#pragma omp parallel
  *out = value;
}
#pragma omp end declare target
