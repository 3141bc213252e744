#!/usr/bin/env python3
"""Hands libraries to the real loader, in order: load.py LIBRARY... [FUNCTION]."""

import ctypes
import sys

for argument in sys.argv[1:]:
    if "/" in argument:
        library = ctypes.CDLL(argument)
    else:
        print(f"{argument} returned {library[argument]()}")
