#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir -p failing
sed 's/call void @llvm.nvvm.membar.gl()/fence acq_rel/' src/publish.ll >failing/fence.ll
../libnvvm/assemble.py <failing/fence.ll >failing/fence.bc
