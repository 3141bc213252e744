#!/bin/bash
# Rebuilds these fixtures. Needs corpus/install-toolkits.sh, and pip for CUDA 13.5.
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../../../../corpus/lib.sh"

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
python3 -m pip install -q --no-deps --target "$scratch" nvidia-{cuda-nvcc,nvvm,cuda-crt,cuda-runtime}==13.5.*
newest=$scratch/nvidia/cu13/bin

# Debug information names the directory of the source.
data=$PWD
cp fill.cu "$scratch"
cd "$scratch"

sm_90=(-gencode 'arch=compute_90,code=[sm_90,compute_90]' -fatbin fill.cu)
nvcc 12.8 "${sm_90[@]}" --compress-mode=none -o plain.fatbin
nvcc 12.8 "${sm_90[@]}" -Xfatbin=-compress-all -o lz4.fatbin
nvcc 12.8 "${sm_90[@]}" --compress-mode=size -o zstd.fatbin
nvcc 12.0 "${sm_90[@]}" -G -rdc=true -o debug.fatbin
nvcc 13.2 -gencode arch=compute_90a,code=sm_90a -gencode arch=compute_100f,code=sm_100f \
    --compress-mode=size -fatbin fill.cu -o suffixes.fatbin
nvcc 12.8 -gencode=arch=compute_90,code=lto_90 -rdc=true -fatbin fill.cu -o lto.fatbin

several=(-lineinfo -fatbin fill.cu)
for sm in 80 90 100 120; do several+=(-gencode "arch=compute_$sm,code=[sm_$sm,compute_$sm]"); done
"$newest/nvcc" "${several[@]}" --compress-mode=size -o apart.fatbin
"$newest/nvcc" "${several[@]}" --compress-mode=size -concat -o grouped-zstd.fatbin
"$newest/nvcc" "${several[@]}" --compress-mode=speed -concat -o grouped-lz4.fatbin

"$newest/nvcc" -gencode=arch=compute_90,code=compute_90 -dc fill.cu
"$newest/fatbinary" --64 --create=relocatable.fatbin --image2=kind=reloc,file=fill.o

echo '__tile_global__ void empty() {}' >tile.cu
"$newest/nvcc" -std=c++20 -enable-tile -gencode=arch=compute_100,code=compute_100 --tilefatbin tile.cu -o tile.fatbin
cp ./*.fatbin "$data"
