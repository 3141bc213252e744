#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

rm -rf built
# Line tables record the source's folder, which should not be the checkout's.
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cp src/scale.cu "$scratch/"

# tree NAME BUILD_TYPE OPTION
tree() {
    mkdir -p "built/$1"
    echo "CMAKE_BUILD_TYPE:STRING=$2" >"built/$1/CMakeCache.txt"
    (cd "$scratch" && nvcc 12.8 -gencode=arch=compute_90,code=sm_90 -fatbin "$3" scale.cu)
    mv "$scratch/scale.fatbin" "built/$1/"
}
tree release Release -G
tree debug Debug -G
tree lineinfo Release -lineinfo
wheel built/wheel solver 1.0
cp built/release/scale.fatbin built/wheel/
