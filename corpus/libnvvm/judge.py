#!/usr/bin/env python3
"""Has one libnvvm release verify and compile a module, and fails with its log if it refuses."""

import argparse
import os
import sys

from libnvvm import WHEELS, Libnvvm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", choices=WHEELS)
    parser.add_argument("module", type=argparse.FileType("rb"), help="a file, or - for stdin")
    parser.add_argument("--sm", type=int, default=90, help="the target (default: 90)")
    parser.add_argument("--fragment", action="store_true", help="do not check !nvvmir.version")
    arguments = parser.parse_args()
    if arguments.fragment:
        os.environ["NVVM_IR_VER_CHK"] = "0"
    libnvvm, module = Libnvvm(arguments.release), arguments.module.read()
    for function in ("nvvmVerifyProgram", "nvvmCompileProgram"):
        answer = libnvvm.ask(function, module, arguments.sm)
        if not answer.accepted:
            sys.exit(f"{function}: {answer.log}")


if __name__ == "__main__":
    main()
