// RUN: %nvptx | %opt -passes=%prepare,slipway-spread-teams-over-threads | FileCheck %s
// Schedule 92 is Clang's. 65628 makes each thread a team.
#include <omp.h>

#pragma omp begin declare target
void unknown(void);
void own_free_shared(int* place) { *place = 1; }
void orphan(int* out) {
#pragma omp distribute
  for (int i = 0; i < 64; ++i) ++out[i];
}
#pragma omp end declare target

// CHECK-LABEL: define {{.*}}_plain_l{{[0-9]+}}(
// CHECK: distribute_static_init_4({{.*}} i32 65628,
// CHECK: call void @own_free_shared
void plain(int* out) {
#pragma omp target teams distribute
  for (int i = 0; i < 64; ++i) own_free_shared(&out[i]);
}

// CHECK-LABEL: define {{.*}}_asks_l{{[0-9]+}}(
// CHECK: distribute_static_init_4({{.*}} i32 92,
void asks(int* out) {
#pragma omp target teams distribute
  for (int i = 0; i < 64; ++i) out[i] = omp_get_team_num();
}

// CHECK-LABEL: define {{.*}}_calls_unknown_l{{[0-9]+}}(
// CHECK: distribute_static_init_4({{.*}} i32 92,
void calls_unknown(void) {
#pragma omp target teams distribute
  for (int i = 0; i < 64; ++i) unknown();
}

// CHECK-LABEL: define {{.*}}_calls_orphan_l{{[0-9]+}}(
// CHECK: distribute_static_init_4({{.*}} i32 92,
void calls_orphan(int* out) {
#pragma omp target teams
  {
#pragma omp distribute
    for (int i = 0; i < 64; ++i) out[64 + i] = i;
    orphan(out);
  }
}
