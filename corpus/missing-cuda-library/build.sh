#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
# shellcheck disable=SC2016
source "$(dirname "$0")/../lib.sh"

rm -rf built
runtime() {
    shared "$1/libcudart.so.$2" 'int cudaMalloc(void) { return 0; }'
}
# extension FILE MAJOR
extension() {
    shared "$1" 'int cudaMalloc(void); int run(void) { return cudaMalloc(); }' \
        "built/sdk/libcudart.so.$2" -Wl,-rpath,'$ORIGIN/../nvidia/lib'
}
# environment NAME INSTALLED_MAJOR
environment() {
    runtime "built/$1/site-packages/nvidia/lib" "$2"
    echo 'home = /usr/bin' >"built/$1/pyvenv.cfg"
}
runtime built/sdk 12
runtime built/sdk 13

environment other-major 12
extension built/other-major/site-packages/solver/native.so 13
environment same-major 13
extension built/same-major/site-packages/solver/native.so 13
environment back-ends 12
extension built/back-ends/site-packages/solver/native_cuda12.so 12
extension built/back-ends/site-packages/solver/native_cuda13.so 13

shared built/sdk/libcutensor.so.2 'int cutensorGetVersion(void) { return 2; }'
for module in native _cutensor; do
    environment "needs-$module" 13
    shared "built/needs-$module/site-packages/solver/$module.so" "void PyInit_$module(void) {}" built/sdk/libcutensor.so.2
done
environment extra 13
shared built/extra/site-packages/solver/libextra.so '' built/sdk/libcutensor.so.2
nvcc 13.2 -c -arch=sm_80 -Xcompiler=-fPIC -Xfatbin=-compress-all ../no-kernel-image/src/mark.cu -o built/mark.o
shared built/extra/site-packages/solver/libsolver.so '' built/mark.o
rm built/mark.o

for case in undeclared declared misdeclared; do extension built/$case/solver/native.so 13; done
wheel built/undeclared solver 1.0 numpy
wheel built/declared solver 1.0 'nvidia-cuda-runtime>=13.0,<14'
wheel built/misdeclared solver 1.0 nvidia-cuda-runtime-cu12

# NVRTC, with and without the library that it opens at run time.
for case in builtins no-builtins; do
    shared built/$case/libnvrtc.so.12 'const char *builtins = "libnvrtc-builtins.so.12.8";'
    [ ! "$REAL" ] || cp -L "$CACHE/toolkits/12.8/targets/x86_64-linux/lib/libnvrtc.so.12" built/$case/
done
shared built/builtins/libnvrtc-builtins.so.12.8 ''
[ ! "$REAL" ] || cp -L "$CACHE/toolkits/12.8/targets/x86_64-linux/lib/libnvrtc-builtins.so.12.8" built/builtins/
