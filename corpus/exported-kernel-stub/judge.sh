#!/usr/bin/env bash
# Builds both libraries with CUDA 12's visibility and the options given, and launches from each.
set -euo pipefail
build=$(mktemp -d)
trap 'rm -r "$build"' EXIT
for name in first second; do
    nvcc -arch=native -shared -Xcompiler=-fPIC -static-global-template-stub=false \
        -device-entity-has-hidden-visibility=false -DLAUNCH=$name "$@" src/library.cu -o "$build/lib$name.so"
done
nvcc -arch=native src/main.cu -L"$build" -lfirst -lsecond -Xlinker=-rpath="$build" -o "$build/app"
"$build/app"
