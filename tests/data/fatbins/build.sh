#!/usr/bin/env bash
# Rebuilds the fatbins from which tests assemble libraries.
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../../../corpus/lib.sh"

# fatbin FILE KERNEL VERSION CODE...
fatbin() {
    local codes=()
    for code in "${@:4}"; do codes+=("-gencode=arch=compute_${code#*_},code=$code"); done
    nvcc "$3" -fatbin -Xfatbin=-compress-all "${codes[@]}" -DNAME="$2" ../../../corpus/no-kernel-image/src/mark.cu -o "$1.fatbin"
}
for kernel in attention softmax cache; do fatbin $kernel $kernel 12.8 sm_75 sm_80 sm_90; done
fatbin cache-75-80 cache 12.8 sm_75 sm_80
fatbin cache-80-90 cache 12.8 sm_80 sm_90
fatbin cache-75-90 cache 12.8 sm_75 sm_90
fatbin marlin-80-90 marlin 12.8 sm_80 sm_90
fatbin fp8-89-90 fp8 12.8 sm_89 sm_90
fatbin flash-80 flash 12.8 sm_80
fatbin flash-90 flash 12.8 sm_90
fatbin flash-90a flash 12.8 sm_90a
fatbin flash-80-ptx flash 13.2 sm_80 compute_80
fatbin flash-120 flash 12.8 sm_120
fatbin flash-120-ptx flash 12.8 sm_120 compute_120
fatbin flash-70 flash 12.8 sm_70
fatbin named-sm80 gemm_sm80 12.8 sm_80
fatbin named-pascal pascal_t 12.8 sm_80
