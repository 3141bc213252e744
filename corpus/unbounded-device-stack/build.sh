#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
for case in recursive flat; do
    nvcc 12.8 -arch=sm_90 -rdc=true -cubin -D${case^^} src/depth.cu -o $case.cubin
    "$CACHE/toolkits/12.8/bin/nvlink" -w -arch=sm_90 $case.cubin -o built/$case.cubin
    rm $case.cubin
done
