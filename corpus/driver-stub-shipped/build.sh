#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
# shellcheck disable=SC2016
source "$(dirname "$0")/../lib.sh"

rm -rf tree wheel copied
stub() {
    shared "$1" 'int cuInit(unsigned flags) { return 34; }'
    [ ! "$REAL" ] || cp "$CACHE/toolkits/12.8/targets/x86_64-linux/lib/stubs/libcuda.so" "$1"
}
user='int cuInit(unsigned); int start(void) { return cuInit(0); }'

stub tree/stubs/libcuda.so.1
shared tree/libfailing.so "$user" tree/stubs/libcuda.so.1 -Wl,-rpath,'$ORIGIN/stubs'
shared tree/libhealthy.so "$user" tree/stubs/libcuda.so.1

# What a repair tool makes of it.
wheel wheel solver 1.0
shared wheel/solver.libs/libcuda-0a1b2c3d.so.1 'int cuInit(unsigned flags) { return 34; }'
shared wheel/solver/native.so "$user" wheel/solver.libs/libcuda-0a1b2c3d.so.1 -Wl,-rpath,'$ORIGIN/../solver.libs'

# The same on a machine that has a driver.
wheel copied solver 1.0
shared copied/solver.libs/libcuda-0a1b2c3d.so.1 'int cuInit(unsigned flags) { return flags; }'
shared copied/solver/native.so "$user" copied/solver.libs/libcuda-0a1b2c3d.so.1 -Wl,-rpath,'$ORIGIN/../solver.libs'
