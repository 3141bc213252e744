#!/usr/bin/env python3
"""Compiles an empty kernel with the NVRTC library given, and prints its log."""

import ctypes
import sys

nvrtc = ctypes.CDLL(sys.argv[1])
program, log = ctypes.c_void_p(), ctypes.create_string_buffer(1 << 16)
nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void k() {}", None, 0, None, None)
status = nvrtc.nvrtcCompileProgram(program, 0, None)
nvrtc.nvrtcGetProgramLog(program, log)
print(log.value.decode())
sys.exit(status)
