#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

rm -rf healthy damaged
mkdir healthy damaged
nvcc 12.8 -arch=sm_90 -c src/fill.cu -o healthy/fill.o
nvcc 12.8 -arch=sm_90 -ptx src/fill.cu -o healthy/fill.ptx
nvcc 12.8 -arch=sm_90 -cubin src/fill.cu -o healthy/fill.cubin
nvcc 12.8 -gencode=arch=compute_90,code=sm_90 -Xfatbin=-compress-all -fatbin src/fill.cu -o healthy/fill.fatbin
archive healthy/libfill.a healthy/fill.o
echo 'int answer = 42;' | gcc -x c -shared -s -nostdlib -Wl,-z,noseparate-code - -o healthy/libanswer.so
echo 'INPUT(libfill.a)' >healthy/libscript.so

for file in fill.o fill.cubin libfill.a; do
    head -c $(($(wc -c <healthy/$file) / 2)) healthy/$file >damaged/$file
done
sed '/^}/,$d' healthy/fill.ptx >damaged/fill.ptx

# overwrite FILE OFFSET BYTES
overwrite() {
    cp "healthy/$1" damaged/
    printf '%b' "$3" | dd of="damaged/$1" bs=1 seek="$2" conv=notrunc status=none
}
# The start of the compressed cubin, after the two headers.
overwrite fill.fatbin 80 '\x0f\xff\xff\xff'
# The low byte of the file offset in the second program header.
overwrite libanswer.so $((64 + 56 + 8)) '\x01'
