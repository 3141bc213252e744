#!/usr/bin/env bash
# Rebuilds the committed fixtures from their sources: all of them, or those of the rules named.
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/lib.sh"

[ $# -gt 0 ] || set -- toolkit *-*/
for folder; do
    [ ! -f "$folder/build.sh" ] || bash "$folder/build.sh"
done
