#!/usr/bin/env python3
"""Seeded fatbins and rdc programs, and what a real driver does with each.

combinations.py build DIR   builds them; needs the toolkits, and no GPU
combinations.py judge DIR   prints verdicts.tsv; needs an sm_90 GPU, and no toolkit
"""

import ctypes
import os
import random
import subprocess
import sys
from functools import cache
from pathlib import Path

TOOLKITS = Path(os.environ.get("NVSCAN_CACHE", "~/.cache/nvscan")).expanduser() / "toolkits"
SOURCES = Path(__file__).resolve().parent / "src"
COMMON = "sm_75 sm_80 sm_89 sm_90 sm_90a compute_75 compute_80 compute_90 compute_90a lto_80 lto_90"
CODES = {
    "12.0": COMMON.split(),
    "12.8": f"{COMMON} sm_100 compute_100 compute_100a".split(),
    "13.2": f"{COMMON} sm_100f sm_120 compute_100f".split(),
}
COMPRESSION = {
    "none": ["--compress=false"],
    "lz4": ["--compress-all", "--compress-mode=speed"],
    "zstd": ["--compress-all", "--compress-mode=size"],
}
FATBINS = 300
# Per program: the toolkit, the codes of its rdc objects, and the architecture of its device link.
PROGRAMS = [
    (toolkit, codes, linked)
    for toolkit in ("12.8", "13.2")
    for codes, linked in [
        ("sm_80", "sm_80"),
        ("sm_80+compute_80", "sm_80"),
        ("sm_90", "sm_90"),
        ("sm_90a", "sm_90a"),
        ("sm_90", "sm_75"),
        ("compute_80", "sm_90"),
        ("lto_80", "sm_80"),
        ("lto_80+compute_80", "sm_80"),
        ("lto_80", "sm_90"),
        ("sm_100+compute_100", "sm_100"),
    ]
]


def run(toolkit: str, tool: str, *arguments: str | Path) -> None:
    subprocess.run([TOOLKITS / toolkit / "bin" / tool, *arguments], check=True, capture_output=True)


def gencode(code: str) -> str:
    return f"-gencode=arch=compute_{code.split('_')[1]},code={code}"


@cache
def image(folder: Path, toolkit: str, code: str) -> str:
    """Compiles one image, and returns how fatbinary is told of it."""
    prefix, number = code.split("_")
    kind, phase = {"sm": ("elf", "-cubin"), "compute": ("ptx", "-ptx"), "lto": ("nvvm", "-dc")}[
        prefix
    ]
    path = folder / f"{toolkit}-{code}"
    path.mkdir(parents=True, exist_ok=True)
    keep = ["--keep", "--keep-dir", str(path)] if prefix == "lto" else []
    run(toolkit, "nvcc", phase, gencode(code), *keep, SOURCES / "mark.cu", "-o", path / "image")
    file = next(path.glob("*.ltoir")) if prefix == "lto" else path / "image"
    return f"--image3=kind={kind},sm={number},file={file}"


def build(folder: Path) -> None:
    chance = random.Random(580)
    names: set[str] = set()
    while len(names) < FATBINS:
        # Most fatbins come from one toolkit; a packager's tools can mix them.
        toolkits = chance.sample(list(CODES), chance.choice([1, 1, 2]))
        picks = (chance.choice(toolkits) for _ in range(chance.randint(1, 4)))
        images = {chance.choice(CODES[toolkit]): toolkit for toolkit in picks}
        compression = chance.choice(list(COMPRESSION))
        name = "+".join(f"{code}@{toolkit}" for code, toolkit in images.items()) + f"-{compression}"
        names.add(name)
        parts = [image(folder / "images", toolkit, code) for code, toolkit in images.items()]
        output = f"--create={folder / name}.fatbin"
        run("13.2", "fatbinary", "-64", *COMPRESSION[compression], output, *parts)

    for toolkit, codes, linked in PROGRAMS:
        objects = [folder / "images" / f"{name}.o" for name in ("mark", "main")]
        for path in objects:
            source = SOURCES / f"{path.stem}.cu"
            run(toolkit, "nvcc", "-dc", *map(gencode, codes.split("+")), source, "-o", path)
        lto = ["-dlto"] if "lto" in codes else []
        program = folder / f"{codes}@{toolkit}-for-{linked}.program"
        run(toolkit, "nvcc", *lto, gencode(linked), "-Xlinker=-s", *objects, "-o", program)


def judge(folder: Path) -> None:
    os.environ.update(CUDA_CACHE_DISABLE="1", CUDA_MODULE_LOADING="EAGER")
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    if driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0):
        sys.exit("there is no GPU")
    driver.cuCtxSetCurrent(context)
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    print(f"# {subprocess.check_output(query, text=True).splitlines()[0]}: each file's CUDA error")
    for path in sorted(folder.glob("*.fatbin")):
        module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
        error = driver.cuModuleLoadData(ctypes.byref(module), path.read_bytes())
        error = error or driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"mark")
        print(f"{path.name}\t{error}")
    del os.environ["CUDA_MODULE_LOADING"]
    for path in sorted(folder.glob("*.program")):
        print(f"{path.name}\t{subprocess.check_output([path], text=True).strip()}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["build", directory]:
            build(Path(directory).resolve())
        case ["judge", directory]:
            judge(Path(directory).resolve())
        case _:
            sys.exit(__doc__)
