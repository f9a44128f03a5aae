// RUN: %nvptx \
// RUN:   | %opt -passes=%link,slipway-inline-constructs,slipway-place-team-locals,slipway-convert-to-spmd \
// RUN:   | FileCheck %s
#include <omp.h>

#pragma omp begin declare target
void unknown(void);
void put(int* place, int value) { *place = value; }
void put_both(int* own, int* common) { *own = *common = 1; }
void recurse(int* out, int depth) {
#pragma omp parallel
  out[depth] = 1;
  if (depth > 0) recurse(out, depth - 1);
}
#pragma omp end declare target

// Mode 3 is converted, and 1 generic.
// CHECK: _guarded_l{{.*}}_kernel_environment = {{.*}} i8 3,
// CHECK: _calls_unknown_l{{.*}}_kernel_environment = {{.*}} i8 1, i32
// CHECK: _writes_both_l{{.*}}_kernel_environment = {{.*}} i8 1, i32
// CHECK: _recurses_l{{.*}}_kernel_environment = {{.*}} i8 1, i32
// CHECK: _too_large_l{{.*}}_kernel_environment = {{.*}} i8 1, i32
// CHECK: @team_local = internal addrspace(3) global

// CHECK-LABEL: define {{.*}}_guarded_l{{[0-9]+}}(
// CHECK: [[FIRST:%.*]] = icmp eq i32 %{{.*}}, 0
// CHECK: load i32
// CHECK: call void @__kmpc_barrier_simple_spmd
// CHECK-NEXT: br i1 [[FIRST]]
// CHECK: call void @put(
// CHECK: call void @__kmpc_parallel_60
void guarded(int* out) {
#pragma omp target teams
  if (out[1] > 0) {
    put(out, 1);
#pragma omp parallel
    out[2 + omp_get_thread_num()] = *out;
  }
}

// The helper may have other callers, so it stays as it is.
// CHECK-LABEL: define {{.*}} @put(
// CHECK-NEXT: store i32
// CHECK-NEXT: ret void

void calls_unknown(int* out) {
#pragma omp target teams
  {
    unknown();
#pragma omp parallel
    *out = 1;
  }
}

void writes_both(int* out) {
#pragma omp target teams
  {
    int own;
    put_both(&own, out);
#pragma omp parallel num_threads(own)
    *out = 1;
  }
}

void recurses(int* out) {
#pragma omp target teams
  {
    recurse(out, 3);
#pragma omp parallel
    *out = 1;
  }
}

void too_large(int* out) {
#pragma omp target teams
  {
    int tile[13000];
#pragma omp parallel
    *out = tile[omp_get_thread_num()];
  }
}
