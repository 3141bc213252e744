#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
# shellcheck disable=SC2016
source "$(dirname "$0")/../lib.sh"

rm -rf built
# runtime FOLDER VERSION SOURCE
runtime() {
    shared "built/$1/libcudart.so.12" "$3"
    [ ! "$REAL" ] || cp -L "$CACHE/toolkits/$2/targets/x86_64-linux/lib/libcudart.so.12" "built/$1/"
}
runtime cuda-12.0 12.0 'int cudaMalloc(void) { return 0; }'
runtime venv/nvidia 12.8 'int cudaMalloc(void) { return 0; } int cudaFuncGetParamInfo(void) { return 0; }'
echo 'home = /usr/bin' >built/venv/pyvenv.cfg

# user NAME FUNCTION
user() {
    shared "built/venv/solver/$1.so" "int $2(void); int run(void) { return $2(); }" \
        built/venv/nvidia/libcudart.so.12 -Wl,-rpath,'$ORIGIN/../nvidia'
}
user new cudaFuncGetParamInfo
user plain cudaMalloc

# The first library's runtime serves the second too.
shared built/libboth.so '' built/cuda-12.0/libcudart.so.12 built/venv/solver/new.so \
    -Wl,-rpath,'$ORIGIN/cuda-12.0:$ORIGIN/venv/solver'
