#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
[ -n "$REAL" ] || exit 0
nvcc 12.8 -c -arch=sm_80 src/main.cu -o built/main.o
gcc -c src/ballast.c -o built/0.o

# Hard links make 2 GiB of inputs from 16 MiB of disk.
for number in {1..128}; do ln -f built/0.o "built/$number.o"; done
printf 'built/%s.o\n' {1..128} >built/2048.rsp
printf 'built/%s.o\n' {1..120} >built/1920.rsp
ar rcT built/libunused.a built/{1..128}.o
