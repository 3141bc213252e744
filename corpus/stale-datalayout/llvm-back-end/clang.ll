target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define void @scale(float* %x) {
  %old = load float, float* %x
  %new = fmul float %old, 2.0
  store float %new, float* %x
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (float*)* @scale, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
!llvm.ident = !{!2}
!2 = !{!"clang version 14.0.6"}
