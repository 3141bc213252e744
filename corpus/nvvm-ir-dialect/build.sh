#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p failing healthy
sed 's/void (float\*)\*/ptr/; s/float\*/ptr/' src/scale.ll >failing/opaque.ll
../libnvvm/assemble.py <failing/opaque.ll >failing/opaque.bc
sed 's/float\* %x) {/float* noundef %x) {/' src/scale.ll | ../libnvvm/assemble.py >failing/noundef.bc
../libnvvm/assemble.py <src/scale.ll >healthy/typed.bc
