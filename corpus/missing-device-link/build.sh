#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
for name in main step extra; do
    nvcc 12.8 -dc -arch=sm_80 -Xcompiler=-fPIC src/$name.cu -o built/$name.o
done
nvcc 12.8 -dlink -arch=sm_80 built/{main,step}.o -o built/dlink.o
nvcc 12.8 -dlink -arch=sm_80 built/{main,step,extra}.o -o built/stale.o
nvcc 12.8 -dlink -arch=sm_80 built/step.o -o built/step.dlink.o
archive built/libextra.a built/extra.o
gcc -shared -s built/step.o -o built/libstep.so
record cmake app link.txt "c++ ../built/main.o ../built/step.o -o app ../../toolkit/12.8/lib/libcudart_static.a"
