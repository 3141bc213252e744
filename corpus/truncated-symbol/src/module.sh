#!/usr/bin/env bash
# module.sh PATH REGIONS: NVVM IR with kernels named as NVHPC 25.5 is reported to name them.
set -euo pipefail
path=${1//[^a-zA-Z0-9]/_}
function=_ZN6solver8assembly13BlockAssemblyIdNS0_14HexahedronMeshEE24accumulate_contributionsERKNS_5FieldIdEERS5_

echo 'target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"'
echo 'target triple = "nvptx64-nvidia-cuda"'
for region in $(seq "$2"); do
    name=_${#path}${path}___nv_${function}_F1L$((100 + 20 * region))_${region}_gpu
    printf '\ndefine void @%s() {\n  ret void\n}\n' "${name:0:231}"
done
printf '\n!nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}\n'
