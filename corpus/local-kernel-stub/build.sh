#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
for name in main scale; do
    nvcc 13.2 -c -w -arch=sm_80 src/$name.cu -o built/$name.o
    nvcc 13.2 -dc -arch=sm_80 src/$name.cu -o built/$name.rdc.o
    nvcc 13.2 -c -arch=sm_80 -static-global-template-stub=false src/$name.cu -o built/$name.weak.o
    nvcc 12.8 -c -w -arch=sm_80 src/$name.cu -o built/$name.12.o
done

[ -n "$REAL" ] || exit 0
nvcc 13.2 -c -arch=sm_80 -static-global-template-stub=false -Xcompiler=-fPIC src/scale.cu -o pic.o
gcc -shared -s pic.o -o built/libscale.so
rm pic.o
