#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
# variant NAME SOURCE DEFINITION
variant() {
    nvcc 12.8 -dc -arch=sm_80 -DKERNEL="$1" -D"$3" "src/$2.cu" -o "built/$1.o"
}
variant first step QUALIFIER=
variant second step QUALIFIER=
for name in first second; do
    nvcc 12.8 -dc -arch=sm_80 -DKERNEL=$name -DQUALIFIER= -Xcompiler=-fPIC,-ffunction-sections src/step.cu -o built/${name}_split.o
done
variant first_inline step QUALIFIER=inline
variant second_inline step QUALIFIER=inline
variant declared table "DECLARATION=extern __device__ int table[4]"
variant defined table "DECLARATION=__device__ int table[4]"
variant larger table "DECLARATION=__device__ int table[8]"
variant constant table "DECLARATION=__constant__ int table[4]"
archive built/libsecond.a built/second.o

nvcc 12.8 -c -arch=sm_80 src/fill.cu -o built/fill.o
nvcc 12.8 -c -arch=sm_80 -Xcompiler=-flto src/fill.cu -o built/fill_lto.o
cp built/fill.o built/copy.o
archive built/libcopy.a built/copy.o
gcc -c -Os -fno-ident src/main.c -o built/main.o
archive built/libboth.a built/first.o built/second.o
