// RUN: %nvptx | %opt -passes=%prepare,slipway-demote-spmd-kernels,slipway-add-worker-entries | FileCheck %s
// The environment starts with: has workers, unused, mode.

// CHECK: _tickets_l{{.*}}_kernel_environment = {{.*}} { i8 1, i8 1, i8 1,
void tickets(int* out, int next) {
#pragma omp target teams firstprivate(next)
#pragma omp distribute parallel for
  for (int i = 0; i < 64; ++i) {
#pragma omp atomic capture
    out[i] = next++;
  }
}

// CHECK: _no_region_l{{.*}}_kernel_environment = {{.*}} { i8 1, i8 1, i8 1,
void no_region(int* out) {
#pragma omp target
#pragma omp teams loop
  for (int i = 0; i < 64; ++i) ++out[i];
}

// CHECK: _only_read_l{{.*}}_kernel_environment = {{.*}} { i8 0, i8 1, i8 2,
void only_read(int* out, int value) {
#pragma omp target teams firstprivate(value)
#pragma omp parallel
  {
#pragma omp barrier
    out[0] = value;
  }
}

// CHECK: _closing_writes_l{{.*}}_kernel_environment = {{.*}} { i8 0, i8 1, i8 2,
int unknown(int);
void closing_writes(int sum, int last) {
#pragma omp target teams distribute parallel for reduction(+ : sum) lastprivate(last)
  for (int i = 0; i < 64; ++i) sum += last = unknown(i);
}

// CHECK-LABEL: define {{.*}}_tickets_l
// CHECK: call void @__kmpc_parallel_60({{.*}}_omp_outlined_wrapper,
