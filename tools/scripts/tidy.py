"""Run clang-tidy once on each file, in parallel, with the flags of the first build that compiles it."""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The host's flags are GCC's, and the build has already judged the compiler's own warnings.
COMMAND = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-everything", "--extra-arg=-Wno-error"]


def builds_by_file(builds: list[Path]) -> dict[Path, Path]:
    found: dict[Path, Path] = {}
    for build in builds:
        database = build / "compile_commands.json"
        for entry in json.loads(database.read_text()) if database.exists() else []:
            found.setdefault(Path(entry["directory"], entry["file"]).resolve(), build)
    return found


def findings(file: Path, build: Path | None) -> str:
    if build is None:
        return f"{file}: no build compiles this file; run ./test.sh --full first\n"
    done = subprocess.run([*COMMAND, "-p", str(build), str(file)], capture_output=True, text=True, check=False)
    return "" if done.returncode == 0 else f"{file}: clang-tidy failed\n{done.stdout}{done.stderr}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", default="release", help="folders of build/, separated by commas")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("files", nargs="+", type=Path)
    args = parser.parse_args()
    builds = builds_by_file([Path("build", name) for name in args.builds.split(",")])
    failed = False
    with ThreadPoolExecutor(args.jobs) as pool:
        for text in pool.map(lambda file: findings(file, builds.get(file.resolve())), args.files):
            print(text, end="", flush=True)
            failed = failed or bool(text)
    sys.exit(failed)


if __name__ == "__main__":
    main()
