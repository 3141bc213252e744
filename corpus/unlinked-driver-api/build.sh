#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

rm -rf built
user='int cuTensorMapEncodeTiled(void); int encode(void) { return cuTensorMapEncodeTiled(); }'
shared built/stubs/libcuda.so.1 'int cuTensorMapEncodeTiled(void) { return 34; }'
shared built/libfailing.so "$user"
shared built/libhealthy.so "$user" built/stubs/libcuda.so.1
shared built/libnamesake.so 'int cuMyOwnHelper(void); int help(void) { return cuMyOwnHelper(); }'
shared built/libhelper.so 'int cuMyOwnHelper(void) { return 0; }'
gcc -x c -c -Os -fno-ident - -o built/main.o <<<"$user int main(void) { return encode(); }"
