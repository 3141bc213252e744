#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p built
nvcc 12.8 -c -arch=sm_90 -DVALUE=1 src/main.cu -o built/main.o
nvcc 12.8 -c -arch=sm_90 -DVALUE=1 src/other.cu -o built/same.o
nvcc 12.8 -c -arch=sm_90 -DVALUE=2 src/other.cu -o built/other.o
nvcc 13.2 -c -arch=sm_90 -DVALUE=1 src/main.cu -o built/main.13.o
nvcc 13.2 -c -arch=sm_90 -DVALUE=2 src/other.cu -o built/other.13.o
