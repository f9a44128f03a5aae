// RUN: %nvptx | %opt -passes=slipway-rebuild-reductions | FileCheck %s
typedef struct {
  char parts[7];
} Odd;
#pragma omp declare reduction(merge:Odd : omp_out.parts[6] += omp_in.parts[6])

// CHECK-LABEL: define {{.*}} @_omp_reduction_shuffle_and_reduce_func(
// CHECK: load i32, {{.*}} align 1
// CHECK: load i24, {{.*}} align 1
// CHECK: reduction_func"(
// CHECK-LABEL: define {{.*}} @_omp_reduction_inter_warp_copy_func(
// CHECK: @llvm.memcpy{{.*}} align 1 {{.*}} align 1 {{.*}} i64 7,
void odd(Odd total) {
#pragma omp target parallel reduction(merge : total)
  ++total.parts[6];
}
