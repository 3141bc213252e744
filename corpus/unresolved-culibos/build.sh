#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

lib=../../toolkit/12.8/lib
link() {
    record "$1" solver link.txt "c++ CMakeFiles/solver.dir/solver.c.o -o solver $lib/$2 $lib/$3 $lib/libcudart_static.a"
    gcc -c -Os -fPIC -fno-ident src/solver.c -o "$1/CMakeFiles/solver.dir/solver.c.o"
}
link failing libculibos.a libcurand_static.a
link healthy libcurand_static.a libculibos.a
