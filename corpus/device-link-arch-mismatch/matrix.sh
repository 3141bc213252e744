#!/usr/bin/env bash
# matrix.sh TOOLKIT...: prints matrix.tsv, whether each toolkit's nvlink takes machine code of one
# architecture into a link for another.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
echo '__global__ void marker(int* p) { *p = 1; }' >"$scratch/k.cu"

for toolkit; do
    release=$("$toolkit/bin/nvcc" --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
    mapfile -t targets < <("$toolkit/bin/nvcc" --list-gpu-code | sed 's/sm_//' | sort -n)
    for code in "${targets[@]}"; do
        "$toolkit/bin/nvcc" -w -Wno-deprecated-gpu-targets -dc "$scratch/k.cu" -o "$scratch/k.o" \
            -gencode "arch=compute_$code,code=sm_$code"
        for target in "${targets[@]}"; do
            rm -f "$scratch/linked"
            "$toolkit/bin/nvlink" -arch "sm_$target" "$scratch/k.o" -o "$scratch/linked" 2>/dev/null || true
            if grep -qs marker "$scratch/linked"; then printf '%s\t%s\t%s\n' "$release" "$code" "$target"; fi
        done
    done
done
