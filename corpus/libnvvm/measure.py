#!/usr/bin/env python3
"""Asks each libnvvm release about each case, and writes nvscan's table and the recorded verdicts.

Needs Linux on x86-64, pip and micromamba; no GPU. Downloads go to $NVSCAN_CACHE or ~/.cache/nvscan.
"""

import argparse
import io
import re
import sys
import tarfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from cases import HERE, Case, read_all
from libnvvm import WHEELS, Libnvvm

TABLE = HERE.parents[1] / "crates/model/data/libnvvm.tsv"
VERDICTS = HERE / "verdicts.tsv"
BITCODE = HERE / "bitcode.tar"
# libnvvm has one compiler for targets before Blackwell and another from Blackwell on.
TARGETS = (90, 100)
HEADER = """\
# Source: corpus/libnvvm/measure.py, which asks the libnvvm releases on PyPI. Do not edit.
# `release` rows: the CUDA release, its newest IR version, its newest debug version, the wheel.
# Other rows: a case, then one mark per release for compute_90, then the same for compute_100.
#   .  accepted                        V  nvvmVerifyProgram rejects it
#   -  the release lacks the target    C  nvvmCompileProgram rejects it    B  both reject it
"""


@dataclass(frozen=True)
class Column:
    """What one release said: a mark for each target, for each case."""

    release_row: str
    marks: list[str]


def measure(release: str) -> Column:
    """Asks one release about every case."""
    libnvvm = Libnvvm(release)
    empty = Case("text", "empty", "").module(release)
    targets = [sm for sm in TARGETS if libnvvm.ask("nvvmCompileProgram", empty, sm).accepted]

    def mark(module: bytes, sm: int) -> str:
        if sm not in targets:
            return "-"
        verified = libnvvm.ask("nvvmVerifyProgram", module, sm).accepted
        compiled = libnvvm.ask("nvvmCompileProgram", module, sm).accepted
        return "BCV."[verified + 2 * compiled]

    marks = ["".join(mark(case.module(release), sm) for sm in TARGETS) for case in read_all()]
    return Column("\t".join(["release", release, *libnvvm.versions(), WHEELS[release]]), marks)


def write(cases: list[Case], columns: list[Column]) -> None:
    """Records every verdict. The table takes the layouts, and one rejected form of the rest."""
    verdicts = [column.release_row for column in columns]
    table = verdicts.copy()
    for index, case in enumerate(cases):
        by_target = zip(*(column.marks[index] for column in columns), strict=True)
        marks = "\t".join(map("".join, by_target))
        verdicts.append(row := f"{case.group}\t{case.name}\t{marks}")
        is_model = case.group != "version" and "/" not in case.name and re.search("[VCB]", marks)
        if is_model or case.group == "layout":
            table.append(row)
    VERDICTS.write_text(HEADER + "\n".join(verdicts) + "\n")
    TABLE.write_text(HEADER + "\n".join(table) + "\n")
    with tarfile.open(BITCODE, "w") as archive:
        for case in (case for case in cases if case.group == "bitcode"):
            member, bitcode = tarfile.TarInfo(case.name), case.module("12.0")
            member.size = len(bitcode)
            archive.addfile(member, io.BytesIO(bitcode))


def differences(cases: list[Case], release: str, column: Column) -> list[str]:
    """The cases on which a release disagrees with the recorded verdicts."""
    rows = [line.split("\t") for line in VERDICTS.read_text().splitlines()]
    at = list(WHEELS).index(release)
    recorded = {(row[0], row[1]): row[2][at] + row[3][at] for row in rows if len(row) == 4}
    return [
        f"{release}: {case.group} {case.name}: recorded {expected}, measured {marks}"
        for case, marks in zip(cases, column.marks, strict=True)
        if marks != (expected := recorded.get((case.group, case.name)))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check",
        nargs="+",
        choices=WHEELS,
        metavar="RELEASE",
        help="write nothing; fail if these releases disagree with the recorded verdicts",
    )
    checked: list[str] | None = parser.parse_args().check
    cases = read_all()
    with ProcessPoolExecutor() as pool:
        columns = list(pool.map(measure, checked or WHEELS))
    if checked is None:
        write(cases, columns)
        return
    pairs = zip(checked, columns, strict=True)
    if found := [line for pair in pairs for line in differences(cases, *pair)]:
        sys.exit("\n".join(found))
    print(f"{len(cases)} cases agree with libnvvm {', '.join(checked)}")


if __name__ == "__main__":
    main()
