// RUN: %nvptx | %opt -passes=%prepare,slipway-lift-thread-limits | FileCheck %s
// RUN: %nvptx | %opt -passes=%prepare,slipway-drop-needless-launch-bounds | FileCheck %s --check-prefix=BOUND
// BOUND-NOT: "nvvm.maxntid"="128"
// BOUND: "nvvm.maxntid"="512"

// CHECK: _unstated_l{{.*}}_kernel_environment = {{.*}} i8 2, i32 1, i32 256,
void unstated(int* out) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 64; ++i) out[i] = i;
}

// CHECK: _stated_l{{.*}}_kernel_environment = {{.*}} i8 2, i32 1, i32 512,
void stated(int* out) {
#pragma omp target teams distribute parallel for thread_limit(512)
  for (int i = 0; i < 64; ++i) out[i] = i;
}
