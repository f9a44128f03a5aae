// RUN: %nvptx \
// RUN:   | %opt -passes=slipway-retire-openmp-opt,slipway-drop-vectorisation-demands,slipway-publish-traits \
// RUN:   | FileCheck %s --implicit-check-not='!"openmp",' --implicit-check-not=vectorize.enable
// RUN: %host | %opt -passes=slipway-retire-openmp-opt | FileCheck %s --check-prefix=HOST
// RUN: %nvptx | %opt -passes=slipway-translate-indirect-calls | FileCheck %s --check-prefix=LOOKUP
// RUN: %nvptx | %opt -passes=slipway-translate-indirect-calls,slipway-drop-needless-translations \
// RUN:   | FileCheck %s --implicit-check-not='call ptr @__llvm_omp_indirect' --check-prefix=KERNEL
// RUN: %nvptx -DINDIRECT | %opt -passes=slipway-translate-indirect-calls,slipway-drop-needless-translations \
// RUN:   | FileCheck %s --check-prefix=LOOKUP
// CHECK: _slipway_traits = protected constant
// HOST: !"openmp",
// LOOKUP: call ptr @__llvm_omp_indirect_call_lookup
// KERNEL: __kmpc_target_init
int twice(int value) { return 2 * value; }
#ifdef INDIRECT
#pragma omp declare target enter(twice) indirect
#endif

void kernel(int* out, int (*function)(int)) {
#pragma omp target simd
  for (int i = 0; i < 64; ++i) out[i] = function(i);
}
