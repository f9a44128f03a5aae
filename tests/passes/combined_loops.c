// RUN: %nvptx | %opt -passes=%prepare,slipway-fuse-combined-loops | FileCheck %s

// CHECK-LABEL: define {{.*}}_plain_l{{[0-9]+}}(
// CHECK-NOT: call {{.*}}{{static_init|__kmpc_parallel}}
// CHECK: call {{.*}}__slipway_loop_steps
void plain(int* out) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 64; ++i) out[i] = i;
}

// CHECK-LABEL: define {{.*}}_stated_l{{[0-9]+}}(
// CHECK: call {{.*}}__kmpc_distribute_static_init
// CHECK: call {{.*}}__slipway_enter_combined_loop
// CHECK: call {{.*}}__kmpc_for_static_init
void stated(int* out) {
#pragma omp target teams distribute parallel for dist_schedule(static, 128)
  for (int i = 0; i < 64; ++i) out[i] = i;
}

// CHECK-LABEL: define {{.*}}_with_sequential_code_l{{[0-9]+}}(
// CHECK: call {{.*}}__kmpc_parallel_60
void with_sequential_code(int* out) {
#pragma omp target teams
  {
    out[64] = 0;
#pragma omp distribute parallel for
    for (int i = 0; i < 64; ++i) out[i] = i;
  }
}
