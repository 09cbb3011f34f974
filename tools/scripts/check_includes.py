"""Fail if a file includes a header that its folder may not see. docs/architecture.md gives the reasons."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')

PUBLIC = {"include"}
CORE = PUBLIC | {"core"}
BACKEND = CORE | {"runtime"}
GRAPH = BACKEND | {"graph"}
# Each backend has one way in. The command also reports on the cores.
ENTRANCES = {"runtime/cpu", "runtime/opencl/opencl_backend.h", "runtime/reference/reference_backend.h"}
LIBRARY = GRAPH | ENTRANCES | {"graph/tflite"}
EVERYTHING = LIBRARY | {"neon", "x86", "cl_kernels", "runtime/opencl", "runtime/reference", "tools"}

# What each part may include besides itself. A file belongs to the longest entry that its path starts with.
MAY_INCLUDE: dict[str, set[str]] = {
    "include": set(),
    "core": PUBLIC,
    "neon": CORE,
    "x86": CORE,
    "cl_kernels": CORE,
    "runtime": CORE,
    "runtime/context.cpp": BACKEND | ENTRANCES,
    "runtime/cpu": BACKEND | {"neon", "x86"},
    "runtime/opencl": BACKEND | {"cl_kernels"},
    "runtime/reference": BACKEND,
    "graph": BACKEND | {"graph/tflite/importer.h"},
    "graph/tflite": GRAPH,
    "graph/c_api": GRAPH,
    "bindings": PUBLIC,
    "delegate": LIBRARY,
    "tools": EVERYTHING,
    "tests": EVERYTHING | {"delegate", "graph/c_api"},
    "tests/consumer": PUBLIC,
    "examples": PUBLIC,
}
# Within the parts that they may see: a backend does not know its context, and the reference shares no kernel code.
MUST_NOT_INCLUDE = {
    "runtime/cpu": ("runtime/context.h",),
    "runtime/opencl": ("runtime/context.h",),
    "runtime/reference": ("runtime/context.h", "core/kernels/"),
}


def part_of(path: str) -> str | None:
    return max((part for part in MAY_INCLUDE if Path(path).is_relative_to(part)), key=len, default=None)


def resolve(name: str, file: Path) -> str | None:
    """The project's file that an include names, or None for a generated header or another project's."""
    found = (path for path in (file.parent / name, Path(name), Path("include", name)) if path.is_file())
    return next(map(os.path.relpath, found), None)


def is_allowed(part: str, header: str) -> bool:
    if header.startswith(MUST_NOT_INCLUDE.get(part, ())):
        return False
    return part_of(header) == part or bool({header, part_of(header)} & MAY_INCLUDE[part])


def faults(file: Path) -> Iterator[str]:
    part = part_of(str(file))
    if part is None:
        yield f"{file}: its folder has no row in {os.path.relpath(__file__)}"
        return
    for number, line in enumerate(file.read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        header = resolve(include[1], file) if include else None
        if header and not is_allowed(part, header):
            yield f"{file}:{number}: {part} may not include {header}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="relative to the repository's root, which is current")
    found = [fault for file in parser.parse_args().files for fault in faults(file)]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
