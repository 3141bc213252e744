#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
for name in main run; do
    nvcc 12.8 -c -arch=sm_80 -Xcompiler=-flto,-ffat-lto-objects src/$name.cu -o built/$name.lto.o
    nvcc 12.8 -c -arch=sm_80 src/$name.cu -o built/$name.o
done
nvcc 12.8 -dc -arch=sm_80 -Xcompiler=-flto src/run.cu -o built/run.rdc.o
