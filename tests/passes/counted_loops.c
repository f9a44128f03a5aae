// RUN: %nvptx | %opt -passes=%prepare,slipway-count-worksharing-loops | FileCheck %s
#pragma omp begin declare target
// CHECK-LABEL: define {{.*}} @plain(
// CHECK: for_static_init_4({{.*}}, i32 0, i32 1)
// CHECK: %round = phi
void plain(int* out, int n) {
#pragma omp for
  for (int i = 0; i < n; ++i) out[i] = i;
}

// CHECK-LABEL: define {{.*}} @in_chunks(
// CHECK: for_static_init_4({{.*}}, i32 1, i32 5)
// CHECK-NOT: %round
void in_chunks(int* out, int n) {
#pragma omp for schedule(static, 5)
  for (int i = 0; i < n; ++i) out[i] = i;
}
#pragma omp end declare target
