#!/bin/bash
# Rebuilds these fixtures. Needs corpus/install-toolkits.sh and llvm-ar.
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../../../../corpus/lib.sh"

echo '__global__ void empty() {}' >empty.cu
for build in 12.0-sm_80 12.8-sm_90 12.8-sm_90a 12.8-sm_100 12.8-sm_100a 13.2-sm_90 13.2-sm_90a 13.2-sm_100f; do
    nvcc "${build%-*}" -arch="${build#*-}" -cubin empty.cu -o "$build.cubin"
done
rm empty.cu

nvcc 12.8 -arch=sm_80 -rdc=true -cubin kernels.cu -o relocatable.cubin
nvcc 12.8 -arch=sm_80 -dlink -cubin relocatable.cubin -cudadevrt none -o linked.cubin
nvcc 13.2 -arch=sm_90 -cubin kernels.cu -o whole.cubin

gcc -fno-ident -fPIC -c host.c -o host.o
gcc -fno-ident -fPIC -flto -frandom-seed=0 -ffile-prefix-map="$PWD"=. -c host.c -o lto.o
gcc -shared -s -nostdlib -Wl,-z,noseparate-code,-z,norelro,-soname,libhost.so.1,--no-as-needed \
    -Wl,--enable-new-dtags,-rpath,/opt/lib host.o -lm -o libhost.so

cp host.o a-name-of-over-16-characters.o
members=(host.o a-name-of-over-16-characters.o)
rm -f ./*.a
ar rcsD gnu.a "${members[@]}"
ar rcsDT thin.a "${members[@]}"
ar rcsDT nested.a gnu.a lto.o
llvm-ar --format=bsd rcs bsd.a "${members[@]}"
rm a-name-of-over-16-characters.o
