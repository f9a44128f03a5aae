; RUN: %opt -passes=slipway-expand-flang-constructs %s | FileCheck %s --check-prefix=EXPAND
; RUN: %opt -passes=slipway-expand-flang-constructs,slipway-fuse-flang-regions,slipway-count-flang-loops %s \
; RUN:   | FileCheck %s --check-prefix=FUSE
; RUN: %opt -passes=slipway-call-vendor-math %s | FileCheck %s --check-prefix=MATH
; RUN: not %opt -passes=slipway-name-missing-fortran-routines %s 2>&1 | FileCheck %s --check-prefix=MISSING
source_filename = "FIRModule"
target triple = "nvptx64-nvidia-cuda"

%Environment = type { { i8, i8, i8, i32, i32 } }
@combined_kernel_environment = constant %Environment { { i8, i8, i8, i32, i32 } { i8 0, i8 1, i8 2, i32 1, i32 128 } }
@in_team_kernel_environment = constant %Environment { { i8, i8, i8, i32, i32 } { i8 0, i8 1, i8 2, i32 1, i32 128 } }

declare void @__kmpc_parallel_60(ptr, i32, i32, i32, i32, ptr, ptr, ptr, i64, i32)
declare void @__kmpc_distribute_for_static_loop_4u(ptr, ptr, ptr, i32, i32, i32, i32, i8)
declare void @__kmpc_for_static_loop_4u(ptr, ptr, ptr, i32, i32, i32, i8)
declare void @iteration(i32, ptr)
declare double @tan(double)
declare double @llvm.sqrt.f64(double)
declare void @_FortranAUnknown()

; EXPAND-LABEL: @combined..omp_par(ptr
; EXPAND: __kmpc_for_static_init_4u({{.*}} i32 93,
; EXPAND: call void @iteration
define internal void @combined..omp_par(ptr %thread, ptr %bound) {
  call void @__kmpc_distribute_for_static_loop_4u(ptr null, ptr @iteration, ptr null, i32 99, i32 0, i32 0, i32 0, i8 0)
  ret void
}

define internal void @in_team..omp_par(ptr %thread, ptr %bound) {
  call void @__kmpc_for_static_loop_4u(ptr null, ptr @iteration, ptr null, i32 99, i32 0, i32 0, i8 0)
  ret void
}

; FUSE-LABEL: define void @combined(
; FUSE: call void @__slipway_loop_steps_4u
define void @combined() "kernel" {
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @combined..omp_par, ptr null, ptr null, i64 0, i32 0)
  ret void
}

; FUSE-LABEL: define void @in_team(
; FUSE-NEXT: call void @__kmpc_parallel_60
; MISSING: in_team needs _FortranAUnknown
define void @in_team() "kernel" {
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @in_team..omp_par, ptr null, ptr null, i64 0, i32 0)
  call void @_FortranAUnknown()
  ret void
}

; MATH: call double @__nv_tan(
; MATH-NEXT: call double @llvm.sqrt
define double @math(double %x) {
  %tangent = call double @tan(double %x)
  %root = call double @llvm.sqrt.f64(double %tangent)
  ret double %root
}
