#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p failing
sed 's/i32 2, i32 0/i32 1, i32 6/' src/scale.ll | ../libnvvm/assemble.py >failing/old.bc
sed 's/i32 2, i32 0/&, i32 3, i32 2/' src/scale.ll >failing/new-debug.ll
grep -v '^!nvvmir.version' src/scale.ll >failing/unversioned.ll
