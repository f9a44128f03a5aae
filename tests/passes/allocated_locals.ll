; RUN: %opt -passes=slipway-keep-allocated-locals-private %s | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

@constant = internal addrspace(4) global i32 poison
@large = internal global i32 poison
@team = internal addrspace(3) global i32 poison
@uninitialised = internal global i32 undef

; CHECK-LABEL: @kernel
; CHECK: store i32 1, ptr %
; CHECK: store i32 2, ptr %
; CHECK: store i32 3, ptr addrspace(3) @team
; CHECK: store i32 4, ptr @uninitialised
define void @kernel() {
  store i32 1, ptr addrspacecast (ptr addrspace(4) @constant to ptr)
  store i32 2, ptr @large
  store i32 3, ptr addrspace(3) @team
  store i32 4, ptr @uninitialised
  ret void
}
