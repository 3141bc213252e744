#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

# rlib FILE: what Rust-CUDA leaves of a crate, a tar of metadata and bitcode with no IR version.
rlib() {
    local members
    members=$(mktemp -d)
    echo rust >"$members/.metadata"
    grep -v '^!nvvmir.version' | ../libnvvm/assemble.py >"$members/kernels.0.rcgu.o"
    tar --create --file "$1" --directory "$members" --blocking-factor=1 --mtime=@0 --owner=0 --group=0 \
        --numeric-owner .metadata kernels.0.rcgu.o
    rm -r "$members"
}

mkdir -p failing healthy other-forms llvm-back-end
rlib healthy/libkernels.rlib <src/scale.ll

sed 's/-i128:128:128//' src/scale.ll >other-forms/scale.ll
rlib failing/libkernels.rlib <other-forms/scale.ll
../libnvvm/assemble.py <other-forms/scale.ll >other-forms/scale.o
archive other-forms/libscale.a other-forms/scale.o

sed '1s/".*"/"e-i64:64-i128:128-v16:16-v32:32-n16:32:64"/' src/scale.ll >llvm-back-end/unsigned.ll
printf '%s\n' '!llvm.ident = !{!2}' '!2 = !{!"clang version 14.0.6"}' |
    cat llvm-back-end/unsigned.ll - >llvm-back-end/clang.ll
