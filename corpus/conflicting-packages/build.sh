#!/usr/bin/env bash
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

rm -rf built
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
mkdir -p built/wheels

# package NAME VERSION FILE SOURCE REQUIREMENT...: a wheel with one library.
package() {
    local folder=$scratch/$1-$2
    wheel "$folder" "$1" "$2" "${@:5}"
    shared "$folder/$3" "$4"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n' >"$folder/$1-$2.dist-info/WHEEL"
    (cd "$folder" && "$OLDPWD/pack.py" "$OLDPWD/built/wheels/$1-$2-py3-none-any.whl")
}
nccl=nvidia/nccl/lib/libnccl.so.2
package nvidia_nccl_cu12 2.18.1 $nccl 'int version(void) { return 18; }'
package nvidia_nccl_cu12 2.27.3 $nccl 'int version(void) { return 27; }'
package nvidia_nccl_cu13 2.28.9 $nccl 'char padding[4096] = {1}; int version(void) { return 28; }'
package solver 1.0 solver/native.so '' nvidia-nccl-cu12==2.27.3

# environment NAME PACKAGE...: pip installs them in this order, after the solver.
environment() {
    python3 -m venv --without-pip "built/$1"
    printf '[global]\nno-index = true\nfind-links = built/wheels\n' >"built/$1/pip.conf"
    for package in solver "${@:2}"; do
        python3 -m pip --python "built/$1/bin/python" install --quiet --no-index --find-links built/wheels --no-deps "$package" 2>/dev/null
    done
    if [ "$REAL" ]; then
        "built/$1/bin/python" -m ensurepip >/dev/null
    else
        rm -r "built/$1"/{bin,include,lib64,pip.conf}
        echo 'home = /usr/bin' >"built/$1/pyvenv.cfg"
    fi
}
environment healthy nvidia-nccl-cu12==2.27.3
environment older nvidia-nccl-cu12==2.18.1
environment overwritten nvidia-nccl-cu12==2.27.3 nvidia-nccl-cu13
[ "$REAL" ] || rm -r built/wheels
