// RUN: %nvptx | %opt -passes=%prepare,slipway-fuse-combined-loops \
// RUN:   | %opt -passes='function(sroa,simplifycfg,loop(loop-rotate),loop-mssa(licm),simplifycfg)' > %t
// RUN: %opt -passes=slipway-specialise-for-disjoint-arrays %t | FileCheck %s --check-prefix=DISJOINT
// RUN: %opt -passes=slipway-make-room-for-loads %t | FileCheck %s --check-prefix=ROOM
// RUN: %opt -passes='loop(slipway-unroll-over-private-arrays)' %t | FileCheck %s --check-prefix=UNROLL

// DISJOINT-LABEL: define {{.*}}_accumulates_l{{[0-9]+}}(
// DISJOINT: !alias.scope
// ROOM-LABEL: define {{.*}}_accumulates_l{{[0-9]+}}(
// ROOM: slipway.ballast
void accumulates(int* sums, const int* a, int n) {
#pragma omp target teams distribute parallel for
  for (long i = 0; i < n; ++i) {
    int* sum = &sums[i];
    for (long j = 0; j < n; ++j) *sum += a[j] * a[j + n] + a[j + 2] * a[j + 3];
  }
}

// DISJOINT-LABEL: define {{.*}}_fills_l{{[0-9]+}}(
// DISJOINT-NOT: .disjoint
// ROOM-LABEL: define {{.*}}_fills_l{{[0-9]+}}(
// ROOM-NOT: slipway.ballast
// UNROLL-LABEL: define {{.*}}_fills_l{{[0-9]+}}(
// UNROLL: store {{.*}} 11
// UNROLL: br {{.*}}!llvm.loop [[OWN:![0-9]+]]
// UNROLL: store {{.*}} 22
// UNROLL: br {{.*}}!llvm.loop [[MAPPED:![0-9]+]]
// UNROLL: [[OWN]] = distinct !{[[OWN]], {{.*}}[[FULL:![0-9]+]]}
// UNROLL: [[FULL]] = !{!"llvm.loop.unroll.full"}
// UNROLL-NOT: [[MAPPED]] = {{.*}}[[FULL]]}
void fills(int* out, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; ++i) {
    int own[24];
    for (long j = 0; j < 24; ++j) own[j] = 11;
    for (long j = 0; j < 24; ++j) out[j] = 22;
    out[i] = own[i % 24];
  }
}
