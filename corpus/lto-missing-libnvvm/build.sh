#!/usr/bin/env bash
# A toolkit laid out as Debian's is, under each case's own root.
# shellcheck source=corpus/lib.sh
# shellcheck disable=SC2016
source "$(dirname "$0")/../lib.sh"

# debian CASE FLAG [LAUNCHER]
debian() {
    local usr=$1/root/usr
    local home=$usr/lib/nvidia-cuda-toolkit
    local real=$CACHE/toolkits/12.8
    rm -rf "$1"
    mkdir -p "$usr/bin" "$home/bin" "$usr/lib/x86_64-linux-gnu"
    printf '#!/bin/sh\nexec "$(dirname "$0")/../lib/nvidia-cuda-toolkit/bin/nvcc" "$@"\n' >"$usr/bin/nvcc"
    chmod +x "$usr/bin/nvcc"
    cat >"$home/bin/nvcc.profile" <<'PROFILE'
NVVMIR_LIBRARY_DIR = $(_HERE_)/../libdevice
PATH += $(_HERE_):
INCLUDES += -I$(_HERE_)/../../../include
LIBRARIES =+ $(_SPACE_) -L$(_HERE_)/../../x86_64-linux-gnu
PROFILE
    if [ "$REAL" ]; then
        cp "$real"/bin/{nvcc,nvlink,fatbinary} "$home/bin/"
        ln -s "$real/bin/crt" "$home/bin/crt"
        ln -s "$real/nvvm/libdevice" "$home/libdevice"
        ln -s "$real/targets/x86_64-linux/include" "$usr/include"
        cp "$real/targets/x86_64-linux/lib/libcudadevrt.a" "$real/nvvm/lib64/libnvvm.so.4" "$usr/lib/x86_64-linux-gnu/"
    else
        cp ../toolkit/12.8/bin/nvcc "$home/bin/"
        cp ../toolkit/12.8/lib/libcudadevrt.a "$usr/lib/x86_64-linux-gnu/"
        cp ../toolkit/12.8/nvvm/lib64/libnvvm.so "$usr/lib/x86_64-linux-gnu/libnvvm.so.4"
    fi

    record "$1/build" app dlink.txt "${3:+$3 }../root/usr/bin/nvcc -arch=sm_80 $2 -dlink CMakeFiles/app.dir/scale.cu.o -o CMakeFiles/app.dir/cmake_device_link.o"
    # shellcheck disable=SC2086
    nvcc 12.8 -dc -arch=sm_80 $2 src/scale.cu -o "$1/build/CMakeFiles/app.dir/scale.cu.o"
}

debian failing -dlto
{
    echo "make: Entering directory 'build'"
    cat failing/build/CMakeFiles/app.dir/dlink.txt
    echo "nvlink fatal   : elfLink linker library load error"
} >failing/make.log
debian without-lto ""
debian healthy -dlto
mkdir healthy/root/usr/lib/nvidia-cuda-toolkit/lib64
ln -s ../../x86_64-linux-gnu/libnvvm.so.4 healthy/root/usr/lib/nvidia-cuda-toolkit/lib64/libnvvm.so

# Debian's own wrapper has an absolute path, which only a real run needs to exist.
debian wrapped -dlto ccache
printf '#!/bin/sh\nexec %s/usr/lib/nvidia-cuda-toolkit/bin/nvcc "$@"\n' "${REAL:+$PWD/wrapped/root}" >wrapped/root/usr/bin/nvcc

# Packaging tools refuse a link to nothing, so this case is not committed.
if [ "$REAL" ]; then
    debian dangling -dlto
    mkdir dangling/root/usr/lib/nvidia-cuda-toolkit/lib64
    ln -s ../../x86_64-linux-gnu/libnvvm.so dangling/root/usr/lib/nvidia-cuda-toolkit/lib64/
fi
