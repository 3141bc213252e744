#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
for version in 12.0 12.8 13.2; do
    nvcc $version -dc -arch=sm_80 src/fill.cu -o built/$version.o
done
nvcc 12.8 -dc -gencode=arch=compute_80,code=compute_80 src/fill.cu -o built/ptx12.8.o
nvcc 12.8 -dc -gencode=arch=compute_80,code=lto_80 src/fill.cu -o built/lto12.8.o
nvcc 13.2 -dc -gencode=arch=compute_80,code=lto_80 src/fill.cu -o built/lto13.2.o
nvcc 13.2 -c -arch=sm_80 src/fill.cu -o built/whole13.2.o
nvcc 13.2 -ptx -arch=sm_80 src/fill.cu -o built/fill.ptx
