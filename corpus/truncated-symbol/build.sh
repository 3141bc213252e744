#!/usr/bin/env bash
# These fixtures are written to the reported pattern; NVHPC did not build them.
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

# A source path of N characters.
path() {
    local long=/scratch/projects/ocean-circulation/releases/2025/solver/dependencies/finite-elements/source/kernels/structured/hexahedra
    echo "${long:0:$1-13}/assembly.cpp"
}

# kept FOLDER LENGTH REGIONS: what -gpu=keep leaves.
kept() {
    mkdir -p "$1"
    bash src/module.sh "$(path "$2")" "$3" >"$1/assembly.n001.gpu"
}

kept failing 124 5
g++ -c -Os -fno-ident -fkeep-inline-functions src/assembly.cpp -o failing/host.o
kept unique 124 1
kept close 100 5
kept healthy 79 5

# commands FOLDER LENGTH: a tree whose OpenACC compile left nothing.
commands() {
    mkdir -p "$1"
    cp failing/host.o "$1/"
    cat >"$1/compile_commands.json" <<JSON
[
  {"directory": ".", "file": "host.cpp", "command": "nvc++ -c host.cpp -o host.o"},
  {"directory": ".", "file": "$(path "$2")", "command": "nvc++ -acc -gpu=cc80 -c $(path "$2") -o assembly.o"}
]
JSON
}

commands long-command 124
commands short-command 79
