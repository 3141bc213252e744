#!/usr/bin/env bash
# OptiX modules. The cases of duplicate-device-symbol that need a pipeline share these sources.
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

# modules FOLDER VERSION OPTION...: an option may hold @, which stands for the module's name.
modules() {
    mkdir -p "$1"
    local options=("${@:3}")
    for module in raygen miss; do
        nvcc "$2" -w -ptx -arch=compute_75 ${REAL:+-DWITH_THRUST} "${options[@]//@/$module}" src/$module.cu -o "$1/$module.ptx"
    done
}

apart=(-DWRAPPER=in_@ -DCUB_WRAPPED_NAMESPACE=in_@)
modules failing 12.8 -rdc=true -DWRAPPER=library
REAL='' modules own-kernel 12.8 -rdc=true -DWRAPPER=library
modules healthy 12.8 -rdc=true "${apart[@]}"
modules cuda-13 13.2 -rdc=true -DWRAPPER=library
modules strong-kernel 12.8 -DWRAPPER=library
modules strong-helper 12.8 -rdc=true "${apart[@]}" -DHELPER=
modules static-helper 12.8 -rdc=true "${apart[@]}" -DHELPER=static

# Each module defines the launch parameters.
modules same-parameters 12.8 -rdc=true "${apart[@]}" -DDEFINE_PARAMETERS
modules stale-parameters 12.8 -rdc=true "${apart[@]}" -DDEFINE_PARAMETERS
nvcc 12.8 -w -ptx -arch=compute_75 -rdc=true -DWRAPPER=stale -DDEFINE_PARAMETERS -DFRAMES=2 src/miss.cu -o stale-parameters/miss.ptx

# The same modules as generated C arrays, and in a program.
mkdir -p embedded program
for module in raygen miss; do
    "$CACHE/toolkits/12.8/bin/bin2c" --const --padd 0 --name ${module}_ptx failing/$module.ptx >embedded/$module.c
done
gcc -shared -s -nostdlib -Wl,-z,noseparate-code embedded/*.c -o program/librenderer.so

mkdir -p twice
{ cat healthy/miss.ptx; sed -n '/^\.visible \.entry __miss__/,/^}/p' healthy/miss.ptx; } >twice/miss.ptx
