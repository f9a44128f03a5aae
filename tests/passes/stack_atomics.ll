; RUN: %opt -passes=slipway-suit-back-end %s | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: define void @count(
; CHECK-NOT: cmpxchg ptr %own
; CHECK: store i32 {{.*}}, ptr %own
; CHECK: cmpxchg ptr %unknown
define void @count(ptr %unknown) {
  %own = alloca i32
  cmpxchg ptr %own, i32 0, i32 1 monotonic monotonic
  cmpxchg ptr %unknown, i32 0, i32 1 monotonic monotonic
  ret void
}
