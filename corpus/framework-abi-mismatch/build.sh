#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

rm -rf built
# environment NAME EXTENSION_ABI PYTORCH_OPTION...
environment() {
    local packages=built/$1/site-packages
    shared "$packages/torch/lib/libc10.so" '' src/c10.cpp "${@:3}"
    shared "$packages/attention/native.so" '' src/c10.cpp -DEXTENSION -D_GLIBCXX_USE_CXX11_ABI="$2" "$packages/torch/lib/libc10.so"
    echo 'home = /usr/bin' >"built/$1/pyvenv.cfg"
}
environment healthy 1
environment other-abi 0
environment other-version 1 -DOLD

wheel built/mistagged attention 1.0+cxx11abiTRUE torch
cp -r built/other-abi/site-packages/attention built/mistagged/

environment per-release 1
mv built/per-release/site-packages/attention/native{,_torch28}.so
cp built/other-abi/site-packages/attention/native.so built/per-release/site-packages/attention/native_torch24.so
