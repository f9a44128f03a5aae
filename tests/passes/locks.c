// RUN: %amdgcn | %opt -passes=slipway-serialise-locked-code | FileCheck %s
// RUN: %nvptx | %opt -passes=slipway-serialise-locked-code | FileCheck %s --check-prefix=NVPTX
// NVPTX-NOT: __kmpc_syncwarp
#include <omp.h>

#pragma omp begin declare target
// CHECK-LABEL: define {{.*}} @plain(
// CHECK: __kmpc_warp_active_thread_mask
// CHECK: @omp_unset_lock
// CHECK: __kmpc_syncwarp
void plain(omp_lock_t* lock, int* count) {
  omp_set_lock(lock);
  ++*count;
  omp_unset_lock(lock);
}

// CHECK-LABEL: define {{.*}} @across_a_barrier(
// CHECK-NOT: __kmpc_syncwarp
// CHECK: ret void
void across_a_barrier(omp_lock_t* own) {
  omp_set_lock(own);
#pragma omp barrier
  omp_unset_lock(own);
}
#pragma omp end declare target
