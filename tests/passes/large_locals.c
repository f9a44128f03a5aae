// RUN: %nvptx | %opt -passes=%prepare,slipway-move-large-locals | FileCheck %s
#pragma omp begin declare target
void use(char*, char*);

// CHECK-LABEL: define {{.*}} @two_arrays(
// CHECK: alloca [60000 x i8]
// CHECK: call ptr @__kmpc_alloc_shared(i64 70000)
void two_arrays(void) {
  char small[60000];
  char large[70000];
  use(small, large);
}
#pragma omp end declare target
