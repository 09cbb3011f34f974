"""Fail if an object that is built with extra instruction-set flags exports an inline function or template instance.

The linker keeps any one copy of such a weak symbol. If it kept this one, a processor without those instructions would
meet them in code that has checked nothing.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

EXTRA_FLAGS = re.compile(r" -m(arch=|cpu=|fpu=|avx|fma|f16c|bmi|sse[34]|ssse3)")
# Compilers emit this themselves, and it only calls into the C++ runtime.
HARMLESS = {"__clang_call_terminate"}


def weak_functions(path: Path) -> list[str]:
    listing = subprocess.run(["nm", "--defined-only", "--demangle", path], capture_output=True, text=True, check=True)
    symbols = (line.split(maxsplit=2) for line in listing.stdout.splitlines())
    return [name for _, kind, name in symbols if kind == "W" and name not in HARMLESS]


def special_objects(build: Path) -> list[Path]:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = [entry["command"] for entry in entries if EXTRA_FLAGS.search(entry["command"])]
    return [build / command.split(" -o ")[1].split()[0] for command in commands]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs="+", type=Path)
    objects = [path for build in parser.parse_args().builds for path in special_objects(build)]
    faults = [f"{path} exports {name}" for path in objects for name in weak_functions(path)]
    print(*faults, f"{len(objects)} objects have extra flags, and export {len(faults)} weak functions", sep="\n")
    sys.exit(bool(faults) or not objects)


if __name__ == "__main__":
    main()
