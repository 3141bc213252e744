#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
# shellcheck disable=SC2016
source "$(dirname "$0")/../lib.sh"

rm -rf built
lib=../toolkit/12.8/lib
# pair FOLDER COMPILE_OPTION LINK_OPTION...: two libraries, and a third that loads both.
pair() {
    for name in first second; do
        nvcc 12.8 -c -gencode=arch=compute_90,code=sm_90 -Xcompiler=-fPIC -DLAUNCH=$name "$2" src/library.cu -o $name.o
        shared "built/$1/lib$name.so" 'void *__dso_handle;' $name.o "${@:3}" $lib/libcudart_static.a -Wl,--exclude-libs,ALL
        rm $name.o
    done
    shared "built/$1/libapp.so" '' "built/$1"/lib{first,second}.so -Wl,-rpath,'$ORIGIN'
}
pair failing -O0
pair inlined -O3
pair symbolic -O0 -Wl,-Bsymbolic
