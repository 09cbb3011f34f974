"""Runs a command under record.c, which poses as a Mali, and reads the launches that it recorded."""

import os
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

ARM_EXTENSIONS = "cl_arm_integer_dot_product_int8 cl_arm_integer_dot_product_accumulate_int8"


@dataclass(frozen=True)
class Device:
    """What the command is told of its GPU."""

    name: str
    vendor: str
    version: str
    extensions: str
    driver: str
    prelude: str = "\n"  # Goes before each program's source.

    def under_arm_driver(self, gpu: str) -> "Device":
        return replace(
            self,
            name=f"Mali-{gpu.upper()} r0p0",
            vendor="ARM",
            version="OpenCL 3.0 v1.r44p0-01eac0",
            extensions=f"{self.extensions} {ARM_EXTENSIONS}",
            driver="3.0",
            prelude=Path(__file__).with_name("arm_dot.clh").read_text(),
        )


@dataclass(frozen=True)
class Program:
    """Two files of a recording."""

    source: Path
    options: Path


@dataclass(frozen=True)
class Launch:
    kernel: str
    program: Program
    extents: list[str]  # Offset, global size and local size for each axis.
    # The words that record.c wrote for each argument, before the launch and after it.
    before: list[list[str]] = field(default_factory=list)
    after: list[list[str]] = field(default_factory=list)

    def identity(self) -> object:
        """Equal for launches that differ only in their memory."""
        return self.kernel, self.program, self.extents, [a for a in self.before if a[0] == "value"]


def record(command: list[str], device: Device, cores: int, folder: Path, home: Path) -> None:
    settings = {"record": folder, "cores": cores, **vars(device)}
    environment = {
        **os.environ,
        **{f"MALI_CYCLES_{key.upper()}": str(value) for key, value in settings.items()},
        "OPENCL_LAYERS": str(home / "record.so"),
        "OCL_ICD_VENDORS": str(home / "vendors"),
    }
    (folder / "launches").write_text("")
    try:
        status = subprocess.run(command, env=environment, stdout=sys.stderr, check=False).returncode
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
    if status:
        sys.exit(f"{command[0]} ended with status {status}")


def read_launches(folder: Path) -> list[Launch]:
    """Leaves out the launches that the driver refused."""
    if not (folder / "launches").exists():
        sys.exit(f"{folder} holds no recording: give a command after --")
    launches = []
    arguments: dict[str, list[list[str]]] = {}
    for line in (folder / "launches").read_text().splitlines():
        what, *words = line.split()
        if what in ("before", "after"):
            arguments.setdefault(what, []).append(words)
            continue
        if what == "launch":
            kernel, source, options, *extents = words
            launches.append(Launch(kernel, Program(folder / source, folder / options), extents, **arguments))
        arguments = {}
    return launches


def last_inference(launches: list[Launch]) -> list[Launch]:
    """The shortest run whose repeats cover the most launches at the end, or everything if nothing repeats."""
    backwards = [launch.identity() for launch in reversed(launches)]

    def covered(period: int) -> int:
        pairs = len(backwards) - period
        same = next((n for n in range(pairs) if backwards[n] != backwards[n + period]), pairs)
        return same + period if same >= period else 0

    period = max(range(1, len(launches) + 1), key=covered)
    if not covered(period):
        print("warning: no launches repeat, so all are measured. Run more inferences, or give --last", file=sys.stderr)
    return launches[-period:] if covered(period) else launches
