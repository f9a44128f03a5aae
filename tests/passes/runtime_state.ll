; RUN: %opt -passes=slipway-call-regions-directly %s | FileCheck %s --check-prefix=DIRECT
; RUN: %opt -passes=slipway-promote-slots %s | FileCheck %s --check-prefix=SLOTS
; RUN: %opt -passes=slipway-settle-shared-locals %s | FileCheck %s --check-prefix=LOCALS
; RUN: %opt -passes=slipway-expose-runtime %s | FileCheck %s --check-prefix=EXPOSE
target triple = "nvptx64-nvidia-cuda"

%Environment = type { { i8, i8, i8, i32, i32 } }
@forks_kernel_environment = constant %Environment { { i8, i8, i8, i32, i32 } { i8 1, i8 1, i8 1, i32 1, i32 128 } }
; DIRECT: @alone_kernel_environment = {{.*}} { i8 0, i8 1, i8 1,
@alone_kernel_environment = constant %Environment { { i8, i8, i8, i32, i32 } { i8 1, i8 1, i8 1, i32 1, i32 128 } }
@work = global ptr null

declare void @__slipway_run_region(ptr, i32)
declare void @__kmpc_parallel_60(ptr, i32, i32, i32, i32, ptr, ptr, ptr, i64, i32)
declare ptr @__slipway_slot(i32)
declare ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_free_shared(ptr, i64)
declare void @body(ptr, ptr)
declare void @entry(i16, i32)

; EXPOSE: Function Attrs: alwaysinline
; EXPOSE-NEXT: define i32 @__kmpc_target_init
define i32 @__kmpc_target_init(ptr %environment, ptr %launch) {
  %region = load ptr, ptr @work
  call void @__slipway_run_region(ptr %region, i32 7)
  ret i32 -1
}

; With another signature it is the program's own.
; EXPOSE-NOT: alwaysinline
; EXPOSE: define i32 @omp_get_team_num
define i32 @omp_get_team_num(i32 %own) {
  ret i32 %own
}

; DIRECT-LABEL: define void @forks(
; DIRECT-NOT: __slipway_run_region
; DIRECT: call void @entry(i16 0, i32 7)
define void @forks(ptr %launch) "kernel" {
  call i32 @__kmpc_target_init(ptr @forks_kernel_environment, ptr %launch)
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @body, ptr @entry, ptr null, i64 0, i32 0)
  ret void
}

define void @reads_slot_1() {
  call ptr @__slipway_slot(i32 1)
  ret void
}

; SLOTS-LABEL: define void @alone(
; SLOTS: alloca i64
; SLOTS-NOT: @__slipway_slot(i32 0)
; SLOTS: @__slipway_slot(i32 1)
define void @alone(ptr %launch) "kernel" {
  call i32 @__kmpc_target_init(ptr @alone_kernel_environment, ptr %launch)
  call ptr @__slipway_slot(i32 0)
  call ptr @__slipway_slot(i32 1)
  call void @reads_slot_1()
  ret void
}

; LOCALS-LABEL: define void @locals(
; LOCALS: alloca [8 x i8]
; LOCALS-NEXT: call ptr @__kmpc_alloc_shared(i64 24)
define void @locals() "slipway-program" {
  %kept = call ptr @__kmpc_alloc_shared(i64 8)
  %published = call ptr @__kmpc_alloc_shared(i64 24)
  store i64 1, ptr %kept
  store ptr %published, ptr @work
  call void @__kmpc_free_shared(ptr %published, i64 24)
  call void @__kmpc_free_shared(ptr %kept, i64 8)
  ret void
}
