target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define void @_Z7publishPi(i32* %flag) !dbg !5 {
  fence acq_rel, !dbg !6
  store volatile i32 1, i32* %flag
  ret void
}

declare void @llvm.nvvm.membar.gl()

!nvvm.annotations = !{!0}
!nvvmir.version = !{!1}
!llvm.module.flags = !{!2}
!llvm.dbg.cu = !{!3}
!0 = !{void (i32*)* @_Z7publishPi, !"kernel", i32 1}
!1 = !{i32 2, i32 0, i32 3, i32 1}
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !4, emissionKind: LineTablesOnly)
!4 = !DIFile(filename: "publish.cu", directory: ".")
!5 = distinct !DISubprogram(name: "publish", file: !4, line: 3, type: !DISubroutineType(types: !{null}), isDefinition: true, unit: !3)
!6 = !DILocation(line: 4, scope: !5)
