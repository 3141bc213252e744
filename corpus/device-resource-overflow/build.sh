#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
nvcc 12.8 -dc -arch=sm_80 src/bounded.cu -o built/bounded.o
nvcc 12.8 -dc -arch=sm_80 src/blend.cu -o built/blend.o
nvcc 12.8 -dc -arch=sm_80 -maxrregcount=32 src/blend.cu -o built/capped.o

targets=("-gencode=arch=compute_90,code=sm_90" "-gencode=arch=compute_100a,code=sm_100a")
nvcc 12.8 -dc "${targets[@]}" src/tile.cu -o built/tile.o
for bytes in 24576 24580; do
    nvcc 12.8 -dc "${targets[@]}" -DBYTES=$bytes src/stage.cu -o built/stage$bytes.o
done
nvcc 12.8 -dc -gencode=arch=compute_80,code=compute_80 -DBYTES=24580 src/stage.cu -o built/stage.ptx.o

for kernel in first second; do
    nvcc 12.8 -dc -w -arch=sm_80 -DKERNEL=$kernel src/constant.cu -o built/$kernel.o
    nvcc 12.0 -dc -arch=sm_80 -DKERNEL=$kernel -DWEAK src/constant.cu -o built/$kernel.weak.o
done
