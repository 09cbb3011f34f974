"""Run clang-tidy on each file, in parallel, in the first build's unit that compiles it."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

# The host's flags are GCC's, and the build has already judged the compiler's own warnings.
COMMAND = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-everything", "--extra-arg=-Wno-error"]
USING_DECLARATION = re.compile(r"^using [\w:]+::\w+;", re.MULTILINE)


class Unit(NamedTuple):
    """What one run of the compiler reads: a file of ours, or one of CMake's that includes several."""

    source: Path
    flags: tuple[str, ...]

    def files(self) -> list[Path]:
        if self.source.parent.name != "Unity":
            return [self.source]
        return [Path(name).resolve() for name in re.findall(r'#include "(.+)"', self.source.read_text())]


def units_by_file(builds: list[Path]) -> dict[Path, Unit]:
    found: dict[Path, Unit] = {}
    for build in builds:
        database = build / "compile_commands.json"
        for entry in json.loads(database.read_text()) if database.exists() else []:
            words = shlex.split(entry["command"])
            unit = Unit(Path(entry["directory"], entry["file"]).resolve(), tuple(words[1 : words.index("-o")]))
            for file in unit.files():
                found.setdefault(file, unit)
    return found


def run_tidy(source: Path, flags: tuple[str, ...], *options: str) -> str:
    command = [*COMMAND, *options, str(source), "--", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return "" if done.returncode == 0 else f"{source}: clang-tidy failed\n{done.stdout}{done.stderr}"


def findings(unit: Unit) -> str:
    # One check passes over included files, so those that it concerns are also read alone.
    included = [file for file in unit.files() if file != unit.source and USING_DECLARATION.search(file.read_text())]
    alone = [run_tidy(file, unit.flags, "--checks=-*,misc-unused-using-decls") for file in included]
    return "".join([run_tidy(unit.source, unit.flags), *alone])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", default="release", help="folders of build/, separated by commas")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("files", nargs="+", type=lambda name: Path(name).resolve())
    args = parser.parse_args()
    units = units_by_file([Path("build", name) for name in args.builds.split(",")])
    faults = [
        f"{file}: no build compiles this; run ./test.sh --full first\n" for file in args.files if file not in units
    ]
    with ThreadPoolExecutor(args.jobs) as pool:
        faults += filter(None, pool.map(findings, {units[file] for file in args.files if file in units}))
    print(*faults, sep="", end="")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
