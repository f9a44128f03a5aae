; RUN: %opt -passes=slipway-use-native-atomics %s | FileCheck %s --check-prefix=ATOMIC
; RUN: %opt -passes=slipway-merge-adjacent-barriers %s | FileCheck %s --check-prefix=BARRIER
; RUN: %opt -passes=slipway-speed-up-divisions %s | FileCheck %s --check-prefix=DIVIDE
; RUN: %opt -passes=slipway-registerise-small-arrays %s | FileCheck %s --check-prefix=ARRAY
target triple = "nvptx64-nvidia-cuda"

@tile = addrspace(3) global i32 undef
@arrays_kernel_environment = constant { { i8, i8, i8, i32, i32 } } zeroinitializer
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
declare void @keep(ptr)

; ATOMIC-LABEL: @atomics(
; ATOMIC: red.global.add.f64
; ATOMIC: atomicrmw fmax ptr %place
; ATOMIC: atomicrmw add ptr %place, i32 1 seq_cst
; ATOMIC: atomicrmw add ptr addrspace(3)
define double @atomics(ptr %place, double %value) "kernel" {
  atomicrmw fsub ptr %place, double %value monotonic
  %old = atomicrmw fmax ptr %place, double %value monotonic
  atomicrmw add ptr %place, i32 1 seq_cst
  atomicrmw add ptr addrspace(3) @tile, i32 1 monotonic
  ret double %old
}

; BARRIER-LABEL: @barriers(
; BARRIER-NEXT: barrier.cta
; BARRIER-NEXT: store
; BARRIER-NEXT: barrier.cta
; BARRIER-NEXT: ret
define void @barriers(ptr %place) {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  store i32 1, ptr %place
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

; DIVIDE-LABEL: @divisions(
; DIVIDE: udiv i32 -1,
; DIVIDE-NOT: udiv i32
; DIVIDE: udiv i64 %fixed, %index
; DIVIDE-NOT: udiv i32
define i64 @divisions(i64 %fixed) "slipway-program" {
start:
  br label %loop
loop:
  %index = phi i64 [ 1, %start ], [ %next, %loop ]
  %by_varying = udiv i64 %fixed, %index
  %by_fixed = udiv i64 %index, %fixed
  %next = add i64 %by_fixed, %by_varying
  %goes_on = icmp ult i64 %next, 100
  br i1 %goes_on, label %loop, label %end
end:
  ret i64 %next
}

; ARRAY-LABEL: @arrays(
; ARRAY-COUNT-2: select
; ARRAY-NOT: select
; ARRAY: store i32 2, ptr %of_kept
define void @arrays(i64 %index) "kernel" "slipway-winner-signals" {
  %own = alloca [2 x i32]
  %kept = alloca [2 x i32]
  %of_own = getelementptr i32, ptr %own, i64 %index
  store i32 1, ptr %of_own
  %of_kept = getelementptr i32, ptr %kept, i64 %index
  store i32 2, ptr %of_kept
  call void @keep(ptr %kept)
  ret void
}
