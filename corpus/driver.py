#!/usr/bin/env python3
"""Hands every fatbin in a file to the real driver, and fails with its first error."""

import ctypes
import re
import sys
from pathlib import Path

driver = ctypes.CDLL("libcuda.so.1")


def call(function: str, *arguments: object) -> None:
    if error := driver[function](*arguments):
        name = ctypes.c_char_p()
        driver.cuGetErrorName(error, ctypes.byref(name))
        sys.exit(f"{function}: {name.value!r}")


context, module = ctypes.c_void_p(), ctypes.c_void_p()
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
call("cuCtxSetCurrent", context)
content = Path(sys.argv[1]).read_bytes()
starts = [found.start() for found in re.finditer(b"\x50\xed\x55\xba\x01\0\x10\0", content)]
if not starts:
    sys.exit("no fatbin")
for start in starts:
    call("cuModuleLoadData", ctypes.byref(module), content[start:])
