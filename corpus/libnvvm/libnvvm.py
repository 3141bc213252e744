"""Fetches libnvvm releases from PyPI, and asks them about modules."""

import ctypes
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

# The last wheel of each CUDA release.
WHEELS = {
    "11.8": "nvidia-cuda-nvcc-cu11==11.8.89",
    "12.0": "nvidia-cuda-nvcc-cu12==12.0.140",
    "12.1": "nvidia-cuda-nvcc-cu12==12.1.105",
    "12.2": "nvidia-cuda-nvcc-cu12==12.2.140",
    "12.3": "nvidia-cuda-nvcc-cu12==12.3.107",
    "12.4": "nvidia-cuda-nvcc-cu12==12.4.131",
    "12.5": "nvidia-cuda-nvcc-cu12==12.5.82",
    "12.6": "nvidia-cuda-nvcc-cu12==12.6.85",
    "12.8": "nvidia-cuda-nvcc-cu12==12.8.93",
    "12.9": "nvidia-cuda-nvcc-cu12==12.9.86",
    "13.0": "nvidia-nvvm==13.0.88",
    "13.1": "nvidia-nvvm==13.1.115",
    "13.2": "nvidia-nvvm==13.2.86",
    "13.3": "nvidia-nvvm==13.3.73",
    "13.4": "nvidia-nvvm==13.4.92",
    "13.5": "nvidia-nvvm==13.5.79",
}
CACHE = Path(os.environ.get("NVSCAN_CACHE", Path.home() / ".cache/nvscan")) / "libnvvm"
TIME_LIMIT_SECONDS = 30


def fetch(release: str) -> Path:
    """The folder that holds a release's libnvvm.so and libdevice.10.bc."""
    folder = CACHE / release
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "download"]
            subprocess.run([*pip, "-q", "--no-deps", "-d", scratch, WHEELS[release]], check=True)
            staged = Path(scratch, release)
            staged.mkdir()
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                for name in ("libnvvm.so", "libdevice.10.bc"):
                    member = next(path for path in wheel.namelist() if f"/{name}" in path)
                    (staged / name).write_bytes(wheel.read(member))
            staged.rename(folder)
    return folder


@dataclass(frozen=True)
class Answer:
    """What one libnvvm call did. A crash or a timeout is a refusal."""

    accepted: bool
    log: str


class Libnvvm:
    """One release of the library."""

    def __init__(self, release: str) -> None:
        self.library = ctypes.CDLL(str(fetch(release) / "libnvvm.so"))

    def versions(self) -> tuple[str, str]:
        """The newest IR version and debug metadata version that it says it reads."""
        numbers = [ctypes.c_int() for _ in range(4)]
        self.library.nvvmIRVersion(*map(ctypes.byref, numbers))
        major, minor, debug_major, debug_minor = (number.value for number in numbers)
        return f"{major}.{minor}", f"{debug_major}.{debug_minor}"

    def ask(self, function: str, module: bytes, sm: int) -> Answer:
        """Calls nvvmVerifyProgram or nvvmCompileProgram, in a child because either may crash."""
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            try:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                signal.alarm(TIME_LIMIT_SECONDS)
                os.write(writer, json.dumps(self._call(function, module, sm)).encode())
            finally:
                os._exit(0)
        os.close(writer)
        with os.fdopen(reader) as pipe:
            reply = pipe.read()
        os.waitpid(child, 0)
        return Answer(*json.loads(reply)) if reply else Answer(False, "libnvvm crashed")

    def _call(self, function: str, module: bytes, sm: int) -> tuple[bool, str]:
        nvvm, program, size = self.library, ctypes.c_void_p(), ctypes.c_size_t(len(module))
        nvvm.nvvmCreateProgram(ctypes.byref(program))
        options = (ctypes.c_char_p * 1)(f"-arch=compute_{sm}".encode())
        status = nvvm.nvvmAddModuleToProgram(program, module, size, b"module")
        status = status or getattr(nvvm, function)(program, len(options), options)
        nvvm.nvvmGetProgramLogSize(program, ctypes.byref(size))
        log = ctypes.create_string_buffer(size.value + 1)
        nvvm.nvvmGetProgramLog(program, log)
        return status == 0, log.value.decode(errors="replace")
