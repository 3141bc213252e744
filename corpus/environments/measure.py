#!/usr/bin/env python3
"""Breaks real environments as `environments.toml` says, and puts each to its own import and to nvscan.

usage: measure.py NVSCAN WORK [CASE...]

A CASE is a regular expression for names. WORK keeps the healthy environments, about 40 GB.
Needs uv, conda, and the toolkits of `install-toolkits.sh`; no GPU.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TABLE = tomllib.loads(Path(__file__).with_name("environments.toml").read_text())
CACHE = Path(os.environ.get("NVSCAN_CACHE", Path.home() / ".cache/nvscan"))
# Stands in for the driver, which several modules are linked to.
STUB = CACHE / "toolkits/12.8/lib/stubs/libcuda.so"


@dataclass
class Bench:
    nvscan: Path
    work: Path

    def shell(self, prefix: Path, *scripts: str) -> subprocess.CompletedProcess[str]:
        variables = {"ENV": str(prefix), "WORK": str(self.work), "CONDA_ALWAYS_YES": "true"}
        return subprocess.run(
            ["bash", "-ec", "\n".join([TABLE["helpers"], *scripts])],
            env=os.environ | variables | {"LD_LIBRARY_PATH": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    def load(self, prefix: Path, code: str, *setup: str) -> str | None:
        """The last line of the error, if the import fails."""
        code = f"import ctypes; ctypes.CDLL({str(STUB)!r})\n{code}"
        run = self.shell(prefix, *setup, f'"$ENV/bin/python" -I -c {shlex.quote(code)}')
        return run.stderr.strip().split("\n")[-1] if run.returncode else None

    def alarms(self, prefix: Path, *setup: str) -> list[Any]:
        run = self.shell(prefix, *setup, f'{self.nvscan} doctor "$ENV" --no-config --format=json')
        return [it for it in json.loads(run.stdout)["findings"] if it["level"] != "note"]

    def judge_healthy(self, name: str) -> str:
        base, prefix = TABLE["healthy"][name], self.work / name
        if not prefix.exists():
            self.shell(prefix, base["make"]).check_returncode()
        if error := self.load(prefix, base["load"]):
            return f"invalid\t{name}\t{error}"
        alarms = [it["message"] for it in self.alarms(prefix)]
        return f"{'false alarm' if alarms else 'quiet'}\t{name}\t{alarms}"

    def judge_broken(self, name: str) -> str:
        case, prefix = TABLE["broken"][name], self.work / f"broken-{name}"
        subprocess.run(["cp", "-al", self.work / case["from"], prefix], check=True)
        try:
            verdict, detail = self.verdict(case, prefix)
            return f"{verdict}\t{name}\t{detail}"
        finally:
            shutil.rmtree(prefix)

    def verdict(self, case: dict[str, str], prefix: Path) -> tuple[str, str]:
        code = case.get("load", TABLE["healthy"][case["from"]]["load"])
        setup = case.get("shell", "")
        if (damage := self.shell(prefix, case.get("do", ""), setup)).returncode:
            return "invalid", damage.stderr[-300:]
        error = self.load(prefix, code, setup)
        if not error:
            return "invalid", "it loads"
        alarms = self.alarms(prefix, setup)
        named = [it for it in alarms if re.search(case["cause"], f"{it['message']} {it['help']}")]
        if not named:
            return "missed", f"{error} {[it['message'] for it in alarms]}"
        fixes = [it["fix"]["commands"] for it in alarms if it.get("fix")]
        lines = list(dict.fromkeys(" && ".join(map(shlex.join, fix)) for fix in fixes))
        if still := self.load(prefix, code, setup, *lines):
            return "named", f"{named[0]['message']} {lines} {still}"
        return "fixed", str(lines)


def main() -> None:
    nvscan, work, *wanted = sys.argv[1:]
    bench = Bench(Path(nvscan).resolve(), Path(work).resolve())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for kind, judge in [("healthy", bench.judge_healthy), ("broken", bench.judge_broken)]:
            names = [it for it in TABLE[kind] if re.fullmatch("|".join(wanted) or ".*", it)]
            for line in pool.map(judge, names):
                print(line, flush=True)


if __name__ == "__main__":
    main()
