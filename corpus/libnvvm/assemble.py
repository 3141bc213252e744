#!/usr/bin/env python3
"""Turns textual IR on stdin into bitcode on stdout, with an llvm-as from conda-forge."""

import subprocess
import sys
from functools import cache

from libnvvm import CACHE

# LLVM 14 is the last that writes typed pointers by default.
ASSEMBLERS = (14, 19, 20, 21, 22)


@cache
def assemble(text: str) -> bytes:
    """Bitcode from the oldest assembler that takes `text`, or nothing."""
    for version in ASSEMBLERS:
        prefix = CACHE.parent / "llvm" / str(version)
        if not prefix.exists():
            create = ["micromamba", "create", "-q", "-y", "-c", "conda-forge", "-p", str(prefix)]
            subprocess.run([*create, f"llvm-tools={version}"], check=True)
        command = [prefix / "bin/llvm-as"]
        result = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
        if result.returncode == 0:
            return result.stdout
    return b""


if __name__ == "__main__":
    if not (bitcode := assemble(sys.stdin.read())):
        sys.exit("no assembler takes this module")
    sys.stdout.buffer.write(bitcode)
