#!/usr/bin/env bash
# Fills the folder given as an absolute path with healthy IR from other projects.
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../../lib.sh"

out=$1
tools=$CACHE/real-ir
mkdir -p "$out"/{clang,libdevice,nccl,numba} "$tools"

PYTHONPATH=.. python3 -c 'import libnvvm; [libnvvm.fetch(release) for release in libnvvm.WHEELS]'
for release in "$CACHE"/libnvvm/[0-9]*; do
    cp "$release/libdevice.10.bc" "$out/libdevice/${release##*/}.bc"
done

if [ ! -f "$tools/libnccl_device.bc" ]; then
    python3 -m pip install --quiet --no-deps --target "$tools/nccl" nvidia-nccl-cu12==2.32.7
    mv "$tools/nccl/nvidia/nccl/lib/libnccl_device.bc" "$tools"
    rm -r "$tools/nccl"
fi
cp "$tools/libnccl_device.bc" "$out/nccl"

[ -d "$tools/clang" ] || micromamba create --quiet --yes --prefix "$tools/clang" --channel conda-forge clang-19
device=("$tools/clang/bin/clang-19" -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib -emit-llvm -g)
for level in 0 2; do
    "${device[@]}" -O$level -S kernel.cu -o "$out/clang/$level.ll"
    "${device[@]}" -O$level -c kernel.cu -o "$out/clang/$level.bc"
done

[ -d "$tools/numba" ] || python3 -m venv "$tools/numba"
"$tools/numba/bin/pip" install --quiet 'numba-cuda[cu12]==0.30.4'
env --chdir="$out/numba" "$tools/numba/bin/python" "$PWD/numba_kernels.py"
