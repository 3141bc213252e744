"""Reads the case files, and makes whole modules of their cases.

A line `;--- NAME` starts a case. `NAME/VARIANT` is another form of NAME, or its legal twin.
"""

from dataclasses import dataclass
from pathlib import Path

from assemble import assemble

HERE = Path(__file__).parent
LAYOUT = (
    "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128"
    "-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
)


@dataclass(frozen=True)
class Case:
    """A module, without the statements that every module needs."""

    group: str
    name: str
    body: str

    def module(self, release: str) -> bytes:
        """The whole module, with the IR version of `release` unless the case has its own."""
        text = f'target triple = "nvptx64-nvidia-cuda"\n{self.body}'
        if "datalayout" not in text:
            text = f'target datalayout = "{LAYOUT}"\n{text}'
        if "nvvmir.version" not in text:
            major = 1 if release.startswith("11.") else 2
            text += f"!nvvmir.version = !{{!99}}\n!99 = !{{i32 {major}, i32 0}}\n"
        return assemble(text) if self.group == "bitcode" else text.encode()


def read(group: str, file: str) -> list[Case]:
    """The cases of one file."""
    parts = (HERE / file).read_text().split(";--- ")[1:]
    return [Case(group, *part.split("\n", 1)) for part in parts]


def read_all() -> list[Case]:
    """Every case. Syntax that no assembler takes any more has no bitcode form."""
    return [
        *read("layout", "layouts.txt"),
        *read("version", "versions.txt"),
        *read("text", "syntax.txt"),
        *(case for case in read("bitcode", "syntax.txt") if case.module("12.0")),
        *read("construct", "constructs.txt"),
    ]
