"""Writes the IR that numba-cuda hands to libnvvm into the current folder. Needs no GPU."""

import math
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

# Numba is installed only where this script runs.
cuda = import_module("numba.cuda")
types = import_module("numba.types")
CompilationUnit = import_module("numba.cuda.cudadrv.nvvm").CompilationUnit


def floats(x: Any, y: Any) -> None:
    i = cuda.grid(1)
    tile = cuda.shared.array(32, types.float32)
    tile[i % 32] = math.sin(x[i]) + abs(y[i]) + math.floor(x[i]) ** 2
    cuda.syncthreads()
    cuda.atomic.add(y, 0, tile[0])
    cuda.atomic.max(y, 1, tile[1])
    cuda.threadfence()
    print(i, "done")


def integers(n: Any, z: Any) -> None:
    cuda.atomic.cas(n, 0, 1, 2)
    cuda.atomic.add(n, 1, 1)
    z[0] = z[1] * z[2] / z[3]
    n[2] = round(abs(z[0])) + min(n[1], n[2]) // n[3] + cuda.popc(n[0])
    if n[0] < 0:
        raise ValueError("negative")


def halves(h: Any) -> None:
    h[0] = cuda.fp16.hadd(h[1], h[2])


def main() -> None:
    add_module, numbers = CompilationUnit.add_module, count()

    def record(unit: object, module: bytes) -> None:
        Path(f"{next(numbers)}.ll").write_bytes(module)
        add_module(unit, module)

    CompilationUnit.add_module = record
    kernels: list[tuple[object, tuple[object, ...]]] = [
        (floats, (types.float32[:], types.float32[:])),
        (integers, (types.int64[:], types.complex128[:])),
        (halves, (types.float16[:],)),
    ]
    for kernel, signature in kernels:
        for options in ({}, {"debug": True, "opt": False}, {"lineinfo": True, "fastmath": True}):
            try:
                cuda.compile_ptx(kernel, signature, cc=(8, 0), **options)
            except RuntimeError as error:
                # A debug build compiles its IR, and then needs a driver for its other parts.
                if "multiple PTX files" not in str(error):
                    raise


if __name__ == "__main__":
    main()
