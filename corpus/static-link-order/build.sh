#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
for name in blas main unused; do
    gcc -c -Os -fPIC -fno-ident -ffunction-sections src/$name.c -o built/$name.o
done
nvcc 12.8 -c -arch=sm_80 -Xcompiler=-fPIC src/run.cu -o built/run.o
archive built/librun.a built/run.o

# These need NVIDIA's own libraries.
[ -n "$REAL" ] || exit 0
gcc -shared built/run.o -o built/libbare.so
gcc -c src/sparse.c -o built/sparse.o
nvcc 12.8 -dc -arch=sm_80 src/nested.cu -o built/nested.o
nvcc 12.8 -dlink -arch=sm_80 built/nested.o -o built/nested.dlink.o
gcc -shared built/run.o -L../toolkit/12.8/lib -lcudart -o built/libwhole.so
