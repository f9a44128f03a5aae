// RUN: %nvptx | %opt -passes=slipway-track-conditional-lastprivates | FileCheck %s --implicit-check-not='ptr @pl_cond'
// RUN: %host | %opt -passes=slipway-track-conditional-lastprivates | FileCheck %s --check-prefix=HOST
#pragma omp begin declare target
// CHECK-LABEL: define {{.*}} @of_team(
// CHECK: @__kmpc_copyprivate(
// CHECK: atomicrmw umax
// HOST-LABEL: define {{.*}} @of_team(
// HOST: atomicrmw umax
void of_team(const int* marks) {
  static int last;
#pragma omp for lastprivate(conditional : last)
  for (int i = 0; i < 64; ++i)
    if (marks[i]) last = i;
}

// CHECK-LABEL: define {{.*}} @of_thread(
// CHECK-NOT: __kmpc_barrier
// CHECK: ret i32
// HOST-LABEL: define {{.*}} @of_thread(
// HOST: ptr @pl_cond
int of_thread(const int* marks, int last) {
#pragma omp simd lastprivate(conditional : last)
  for (int i = 0; i < 64; ++i)
    if (marks[i]) last = i;
  return last;
}
#pragma omp end declare target
