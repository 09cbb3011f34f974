"""Models the Mali shader-core cycles of an OpenCL program, without a Mali.

The command runs on a CPU driver that poses as a Mali and records its launches. Mesa's Panfrost compiles them for the
real GPU, and valhall.py runs that code for a sample of work-items. Let the command run two or three inferences: the
launches that repeat at the end are the ones measured.
"""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
from gpus import GPUS
from measurement import measure
from panfrost import DriverError, Panfrost, read_statistics
from recording import Launch, last_inference, read_launches, record
from table import Totals, print_table
from valhall import Unsupported

EPILOGUE = "`mali-cycles --setup [SUITE]` fills $MALI_CYCLES_HOME once, with the Mesa of Debian's SUITE, or of sid."


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("mali-cycles", description=__doc__, epilog=EPILOGUE)
    add = parser.add_argument
    add("--gpu", choices=GPUS, default="g610")
    add(
        "--driver",
        choices=("panfrost", "arm"),
        help="panfrost is exactly Mesa; arm has Arm's name and dot products, and optimises with LLVM first. "
        "The default is arm, or with --compile-only panfrost",
    )
    add("--cores", type=int, default=4, help="how many the command is told of")
    add("--last", type=int, metavar="N", help="measure the last N launches, or with 0 all of them")
    add("--sample", type=int, default=1024, metavar="N", help="work-items to run of each launch")
    add("--each", action="store_true", help="print a row for each launch")
    add("--output", type=Path, metavar="DIR", help="write launches.json, totals.json and each launch's counted code")
    add("--record", type=Path, metavar="DIR", help="keep the recording; without a command, use it again")
    add("--compile-only", action="store_true", help="only compile each program, and fail if Mesa crashes or refuses")
    add("command", nargs="*")
    args = parser.parse_args()
    if not args.command and not args.record:
        parser.error("give a command after --")
    args.driver = args.driver or ("panfrost" if args.compile_only else "arm")
    return args


def compile_programs(panfrost: Panfrost, launches: list[Launch]) -> None:
    """Prints each program's outcome, and exits with an error if any is bad."""
    kernels = {launch.program: launch.kernel for launch in launches}
    failures = 0
    for program, kernel in kernels.items():
        name = f"{kernel} {program.options.read_text()}"
        try:
            spills = max((read_statistics(line)["spills"] for line in panfrost.build(program)), default=0)
            print(f"compiled{f' with {spills:.0f} SPILLS' if spills else ''}: {name}", flush=True)
        except DriverError as error:
            failures += 1
            print(f"{error.outcome.upper()}: {name}\n    source {program.source.name}, options {program.options.name}")
            last_words = [line for line in error.log.splitlines() if line and not line.startswith("@")][-5:]
            print("".join(f"    {line}\n" for line in last_words), end="", flush=True)
            panfrost = Panfrost(panfrost.gpu, panfrost.driver, panfrost.home, uses_cache=False)
    if failures:
        sys.exit(f"{failures} of {len(kernels)} programs did not compile")


def print_static_figures(panfrost: Panfrost, launches: list[Launch]) -> None:
    for launch in launches:
        if figures := panfrost.build(launch.program):
            print(launch.kernel, launch.program.options.read_text(), "\n   ", figures[-1])


def print_cycles(
    panfrost: Panfrost, launches: list[Launch], programs: int, folder: Path, args: argparse.Namespace
) -> None:
    rows = []
    for n, launch in enumerate(launches):
        try:
            row, listing = measure(panfrost, launch, folder, args.sample)
        except Unsupported as error:
            sys.exit(f"valhall.py cannot run this instruction of {launch.kernel}: {error}")
        rows.append(row)
        if args.output:
            (args.output / f"{n}.txt").write_text(listing)
    totals = Totals.of(rows, programs)
    print_table(rows, totals, args.each)
    if args.output:
        (args.output / "launches.json").write_text(json.dumps(rows, indent=1))
        (args.output / "totals.json").write_text(json.dumps({"mesa": panfrost.mesa_version, **asdict(totals)}))


def run(args: argparse.Namespace, folder: Path, home: Path) -> None:
    gpu = GPUS[args.gpu]
    panfrost = Panfrost(gpu, args.driver, home, uses_cache=gpu.has_rates and not args.compile_only)
    if args.command:
        device = panfrost.device.under_arm_driver(args.gpu) if args.driver == "arm" else panfrost.device
        record(args.command, device, args.cores, folder, home)
    launches = read_launches(folder)
    if not launches:
        sys.exit("the command launched no kernel through the system's libOpenCL.so.1")
    print(panfrost.describe())
    if args.compile_only:
        compile_programs(panfrost, launches)
        return
    measured = last_inference(launches) if args.last is None else launches[-args.last :]
    if gpu.has_rates:
        print_cycles(panfrost, measured, len({launch.program for launch in launches}), folder, args)
    else:
        print_static_figures(panfrost, measured)


def main() -> None:
    args = parse_arguments()
    np.seterr(all="ignore")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.record or Path(scratch)).resolve()
        for needed in filter(None, (folder, args.output)):
            needed.mkdir(parents=True, exist_ok=True)
        try:
            run(args, folder, Path(os.environ["MALI_CYCLES_HOME"]))
        except DriverError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
