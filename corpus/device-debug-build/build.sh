#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

rm -rf built
# tree NAME BUILD_TYPE OPTION
tree() {
    mkdir -p "built/$1"
    echo "CMAKE_BUILD_TYPE:STRING=$2" >"built/$1/CMakeCache.txt"
    nvcc 12.8 -gencode=arch=compute_90,code=sm_90 -fatbin "$3" src/scale.cu -o "built/$1/scale.fatbin"
}
tree release Release -G
tree debug Debug -G
tree lineinfo Release -lineinfo
wheel built/wheel solver 1.0
cp built/release/scale.fatbin built/wheel/
