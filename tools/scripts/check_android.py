"""Read the library, the delegate, the JNI binding and the command as Android's compiler would, without the NDK.

Clang's front end reads each unit of a configured build with libc++, musl's headers and the macros of <linux/limits.h>.
Like Android's C library, these have none of glibc's own functions, and define names that glibc leaves free.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy import Unit, units_by_file

# Micro-kernels are left out: they use nothing of the system, and are slow to read.
FOLDERS = ["api", "bindings", "cl_kernels", "core", "graph", "runtime", "tools/command"]
MACHINE = platform.machine()
KERNEL_HEADERS = ["/usr/include/linux", "/usr/include/asm-generic", f"/usr/include/{MACHINE}-linux-gnu/asm"]


def compiler(kernel_headers: Path) -> list[str]:
    resources = subprocess.check_output(["clang++-19", "-print-resource-dir"], text=True).strip()
    libraries = ["/usr/lib/llvm-19/include/c++/v1", f"/usr/include/{MACHINE}-linux-musl", f"{resources}/include"]
    return [
        *["clang++-19", "-fsyntax-only", "-w", "-nostdinc", "-D_LIBCPP_HAS_MUSL_LIBC", "-include", "linux/limits.h"],
        *[f"-isystem{folder}" for folder in [*libraries, kernel_headers]],
    ]


def errors(command: list[str], unit: Unit) -> str:
    done = subprocess.run([*command, *unit.flags, str(unit.source)], capture_output=True, text=True, check=False)
    return "" if done.returncode == 0 else f"{unit.source}: failed\n{done.stderr}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build for this machine, with the tests on")
    args = parser.parse_args()
    roots = [Path(folder).resolve() for folder in FOLDERS]
    units = {unit for file, unit in units_by_file([args.build]).items() if any(map(file.is_relative_to, roots))}
    if not units:
        sys.exit(f"{args.build} compiles none of this checkout's files; run ./test.sh first")
    with tempfile.TemporaryDirectory() as links, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        # /usr/include itself would bring glibc along.
        for folder in map(Path, KERNEL_HEADERS):
            Path(links, folder.name).symlink_to(folder)
        command = compiler(Path(links))
        faults = list(filter(None, pool.map(lambda unit: errors(command, unit), units)))
    print(*faults, sep="", end="")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
