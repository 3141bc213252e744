#!/bin/bash
# Usage: fuzz/run.sh [SECONDS]. Runs every target at once, and prints how many inputs each tried.
# An input that fails is kept in fuzz/artifacts/<target>. Needs `cargo install --locked cargo-fuzz`.
set -euo pipefail
cd "$(dirname "$0")"
./seed.sh
# The parsers are safe Rust, so a sanitizer, which needs a nightly compiler, would add little.
options=(--sanitizer none --debug-assertions --codegen-units 16)
cargo fuzz build "${options[@]}"

mkdir -p artifacts
for target in $(cargo fuzz list); do
  nice -n 19 cargo fuzz run "${options[@]}" "$target" -- -max_total_time="${1:-600}" \
    -max_len=32768 -timeout=60 -rss_limit_mb=4096 -print_final_stats=1 &> "artifacts/$target.log" &
done
status=0
for job in $(jobs -p); do wait "$job" || status=1; done
grep -E 'number_of_executed_units|SUMMARY' artifacts/*.log
exit "$status"
