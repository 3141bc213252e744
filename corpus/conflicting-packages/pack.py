#!/usr/bin/env python3
"""Packs the current folder as the wheel that is named, with its RECORD."""

import base64
import hashlib
import sys
import zipfile
from pathlib import Path

files = {path: path.read_bytes() for path in sorted(Path().rglob("*")) if path.is_file()}
record = next(Path().glob("*.dist-info")) / "RECORD"
lines = [f"{record},,"]
with zipfile.ZipFile(sys.argv[1], "w") as wheel:
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        lines.append(f"{path},sha256={digest},{len(content)}")
        wheel.writestr(str(path), content)
    wheel.writestr(str(record), "\n".join(lines))
