; sample.bc is this file after LLVM 14's llvm-as.
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@table = internal addrspace(1) global [2 x i8] c";}"
@elsewhere = external addrspace(1) global i32

define void @annotated(float* %x) {
ptr:
  ret void ; define void @in_comment() {
}

define weak_odr ptx_kernel void @"by \22convention\22"() {
  ret void
}

define { i32, i32 } @helper() {
  ret { i32, i32 } zeroinitializer
}

declare extern_weak void @optional()

!llvm.ident = !{!0, !0}
!nvvmir.version = !{!1}
!nvvm.annotations = !{!2, !3}
!0 = !{!"sample 1.0"}
!1 = !{i32 2, i32 0, i32 3, i32 1}
!2 = !{void (float*)* @annotated, !"maxntidx", i32 64, !"kernel", i32 1}
!3 = !{{ i32, i32 } ()* @helper, !"kernel", i32 0}
