#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
nvcc 12.8 -c -O2 ${REAL:+-DREAL} -arch=sm_80 src/main.cu -o built/main.o
g++ -c -O2 -fno-ident ${REAL:+-DREAL} -I"$CACHE/toolkits/12.8/targets/x86_64-linux/include" \
    -x c++ src/main.cu -o built/host.o
for arch in 80 90; do
    nvcc 12.8 -c -O2 ${REAL:+-DREAL} -arch=sm_$arch src/clear.cu -o built/clear$arch.o
done
archive built/libclear90.a built/clear90.o
