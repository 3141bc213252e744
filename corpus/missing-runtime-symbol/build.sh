#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
# shellcheck disable=SC2016
source "$(dirname "$0")/../lib.sh"

rm -rf built
# runtime FOLDER VERSION SOURCE
runtime() {
    shared "built/$1/nvidia/libcudart.so.12" "$3"
    [ ! "$REAL" ] || cp -L "$CACHE/toolkits/$2/targets/x86_64-linux/lib/libcudart.so.12" "built/$1/nvidia/"
}
runtime old 12.0 'int cudaMalloc(void) { return 0; }'
runtime new 12.8 'int cudaGetDriverEntryPointByVersion(void) { return 0; }'

user='int cudaGetDriverEntryPointByVersion(void); int run(void) { return cudaGetDriverEntryPointByVersion(); }'
for case in old new loose-pin tight-pin; do
    shared built/$case/solver/native.so "$user" built/new/nvidia/libcudart.so.12 -Wl,-rpath,'$ORIGIN/../nvidia'
done
wheel built/loose-pin solver 1.0 'nvidia-cuda-runtime-cu12>=12.0'
wheel built/tight-pin solver 1.0 'nvidia-cuda-runtime-cu12>=12.8'
gcc -x c -c -Os -fno-ident - -o built/main.o <<<"$user int main(void) { return run(); }"
