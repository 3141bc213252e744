#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
nvcc 12.8 -dc -arch=sm_90 -Xcompiler=-fPIC src/fill.cu -o built/sm90.o
nvcc 12.8 -c -arch=sm_90 src/fill.cu -o built/whole.o
nvcc 12.8 -dc -gencode=arch=compute_80,code=sm_80 src/fill.cu -o built/sm80.o
nvcc 12.8 -dc -gencode=arch=compute_80,code=lto_80 src/fill.cu -o built/lto.o
for arch in 80 90; do
    nvcc 12.8 -dlink -arch=sm_$arch -Xcompiler=-fPIC built/sm90.o -o dlink.o 2>/dev/null
    gcc -shared -s built/sm90.o dlink.o -o built/libfor$arch.so
done
rm dlink.o
