#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
for name in main step dead; do
    nvcc 12.8 -dc -arch=sm_80 -Xcompiler=-fPIC src/$name.cu -o built/$name.o
done
nvcc 12.8 -c -arch=sm_80 src/step.cu -o built/whole.o
nvcc 12.8 -dc -arch=sm_90 src/step.cu -o built/step90.o
nvcc 12.8 -dc -gencode=arch=compute_75,code=compute_75 src/step.cu -o built/ptx75.o
nvcc 12.8 -dlink -arch=sm_80 -Xcompiler=-fPIC built/step.o -o built/step.dlink.o
archive built/libstep.a built/step.o
archive built/libresolved.a built/step.o built/step.dlink.o
gcc -shared -s built/step.o built/step.dlink.o -o built/libshared.so

# Launches from a kernel inline code of NVIDIA's headers.
[ -z "$REAL" ] || nvcc 12.8 -dc -arch=sm_80 src/nested.cu -o built/nested.o
