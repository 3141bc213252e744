#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
# shellcheck disable=SC2016
source "$(dirname "$0")/../lib.sh"

rm -rf built
# runtime FOLDER VERSION...: a libstdc++ with those versions, and a function in the last.
runtime() {
    local script='' version
    for version in "${@:2:$#-2}"; do script+="GLIBCXX_$version {}; "; done
    shared "built/$1/libstdc++.so.6" 'void wait_for(void) {}' -Wl,--version-script,<(echo "$script GLIBCXX_${*: -1} { wait_for; };")
}
runtime old/lib 3.4 3.4.29
runtime new/lib 3.4 3.4.29 3.4.30
shared built/old/lib/libcudart.so.12 ''
cp built/old/lib/libcudart.so.12 built/new/lib/
for case in old new; do
    shared built/$case/libsolver.so 'void wait_for(void); void run(void) { wait_for(); }' \
        built/new/lib/{libstdc++.so.6,libcudart.so.12} -Wl,-rpath,'$ORIGIN/lib'
done
