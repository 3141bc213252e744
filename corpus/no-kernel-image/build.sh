#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

rm -rf built
mkdir -p built
# object NAME CODE...
object() {
    local codes=()
    for code in "${@:2}"; do codes+=("-gencode=arch=compute_${code#*_},code=$code"); done
    nvcc 12.8 -c -Xcompiler=-fPIC -Xfatbin=-compress-all "${codes[@]}" -DNAME="$1" src/mark.cu -o "built/$1.o"
}
object ampere sm_80
object ampere_ptx sm_80 compute_80
object first sm_80 sm_90
object second sm_80 sm_90
object filtered sm_80
object special sm_90a
shared built/libampere.so '' built/ampere.o
shared built/libampere_ptx.so '' built/ampere_ptx.o
shared built/libboth.so '' built/first.o
shared built/libuneven.so '' built/{first,second,filtered}.o
shared built/libdispatched.so '' built/{first,special}.o
rm built/*.o
