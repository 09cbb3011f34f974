"""Replays recorded launches on Mesa's Panfrost driver, for their machine code and the memory that it would run on."""

import os
import re
import signal
import subprocess
import sys
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np
from front_end import compile_program
from gpus import Gpu
from recording import Device, Launch, Program
from valhall import Array, Instruction, Job


class DriverError(Exception):
    """Panfrost refused a command or crashed. After a crash, that Panfrost object is of no more use."""

    def __init__(self, outcome: str, command: str, log: str) -> None:
        super().__init__(f"{log[-3000:]}\nPanfrost {outcome}: {command[:200]}")
        self.outcome, self.log = outcome, log


class Panfrost:
    """replay.c, running under QEMU. With the `arm` driver, front_end.py compiles the sources in place of Mesa."""

    def __init__(self, gpu: Gpu, driver: str, home: Path, uses_cache: bool) -> None:
        """Without Mesa's cache, build() gives statistics for every new program."""
        self.gpu, self.driver, self.home = gpu, driver, home
        root = home / "arm64"
        libraries = root / "usr/lib/aarch64-linux-gnu"
        environment = {
            "OCL_ICD_VENDORS": str(root / "etc/OpenCL/vendors"),
            "RUSTICL_ENABLE": "panfrost",
            "PAN_GPU_ID": gpu.id,
            "PAN_MESA_DEBUG": "trace",
            "PANDECODE_DUMP_FILE": "stderr",
            "BIFROST_MESA_DEBUG": "shaderdb,internal",
            "MESA_SHADER_CACHE_DIR": str(home / "cache"),
            "MESA_SHADER_CACHE_DISABLE": str(int(not uses_cache)),
            "QEMU_SET_ENV": f"LD_PRELOAD={libraries}/libpanfrost_noop_drm_shim.so,LD_LIBRARY_PATH={libraries}",
            "PATH": os.environ["PATH"],
        }
        self.process = subprocess.Popen(
            ["qemu-aarch64", "-cpu", "cortex-a72", "-L", root, home / "replay"],
            env=environment,
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        # Mesa prints statistics only when its cache misses, so they are kept.
        self.statistics_file = home / f"statistics-{gpu.id}"
        self.slots: dict[object, int] = {}  # replay.c's number for each program and memory object.
        self.contents: dict[int, str] = {}  # The recorded file that each buffer holds.
        self.maps = np.zeros((1, 2), np.int64)  # Rows of an address and its offset in the shim's file, in order.
        name, vendor, version, extensions, self.mesa_version = re.findall(r"@fact (.*)", self._answer("starting"))
        self.device = Device(name, vendor, version, extensions, self.mesa_version)

    def describe(self) -> str:
        return f"{self.device.name}, Mesa {self.mesa_version}, --driver {self.driver}"

    @cached_property
    def memory(self) -> Array:
        """The bytes of all the GPU's memory, which the shim keeps in one file."""
        files = Path(f"/proc/{self.process.pid}/fd").iterdir()
        return np.asarray(np.memmap(str(next(f for f in files if "shim" in os.readlink(f))), np.uint8, "r+"))

    def place(self, addresses: Array) -> Array:
        """Takes GPU addresses to offsets in `memory`."""
        rows = self.maps[self.maps[:, 0].searchsorted(addresses, "right") - 1]
        return np.asarray(addresses - rows[:, 0] + rows[:, 1])

    def build(self, program: Program) -> list[str]:
        """Gives a line of statistics for each shader that Mesa compiled, so none for a program built before."""
        slot, is_new = self._slot(program)
        if not is_new:
            return []
        if self.driver == "panfrost":
            log = self._tell("build", slot, program.source, program.options)
        else:
            spirv = compile_program(program.source.read_text(), program.options.read_text(), self.home)
            log = self._tell("load", slot, spirv)
        return re.findall(r"MESA_SHADER_KERNEL shader: (.*)", log)

    def launch(self, launch: Launch, folder: Path) -> Job:
        """Gives the job that the driver made. No GPU runs it, so `memory` holds the buffers as they were before."""
        self.build(launch.program)
        self._tell("kernel", self.slots[launch.program], launch.kernel)
        self._set_arguments(launch.before, folder)
        return read_job(self._tell("launch", len(launch.extents) // 3, *launch.extents))

    def load_results(self, launch: Launch, folder: Path) -> None:
        """Overwrites the launch's buffers with what the recording holds after it."""
        self.contents.clear()
        self._set_arguments(launch.after, folder)

    def statistics(self, code: list[Instruction]) -> dict[str, float]:
        """Mesa's statistics for this code. Finding them by our own counts checks valhall.py's table of pipes."""
        ours: dict[str, float] = {"instrs": len(code), "ls": sum(i.pipe == "ls" for i in code)}
        for pipe in ("fma", "cvt", "sfu"):
            ours[pipe] = sum(i.words for i in code if i.pipe == pipe) / getattr(self.gpu, pipe)
        for line in reversed(self.statistics_file.read_text().splitlines()):
            theirs = read_statistics(line)
            if all(abs(theirs[name] - value) < 1e-3 for name, value in ours.items()):
                return theirs
        print(f"warning: Mesa's statistics differ from ours: {ours}", file=sys.stderr)
        return defaultdict(lambda: -1.0)

    def _slot(self, key: object) -> tuple[int, bool]:
        is_new = key not in self.slots
        return self.slots.setdefault(key, len(self.slots)), is_new

    def _set_arguments(self, arguments: list[list[str]], folder: Path) -> None:
        for index, (kind, *rest) in enumerate(arguments):
            if kind not in ("buffer", "image"):
                self._tell(kind, index, *rest)
                continue
            slot, is_new = self._slot(tuple(rest[:2] if kind == "buffer" else rest))
            if kind == "image" and is_new:
                self._tell("image", slot, *rest[1:])
            if kind == "buffer" and self.contents.get(slot) != rest[2]:
                self._tell("fill", slot, folder / rest[2])
                self.contents[slot] = rest[2]
            self._tell("memory", index, slot)

    def _tell(self, *words: object) -> str:
        command = " ".join(map(str, words))
        print(command, file=self.process.stdin, flush=True)
        return self._answer(command)

    def _answer(self, command: str) -> str:
        assert self.process.stderr
        lines = []
        while (line := self.process.stderr.readline()) and not line.startswith("@done"):
            lines.append(line)
        text = "".join(lines)
        with self.statistics_file.open("a") as file:
            file.writelines(line for line in lines if line.startswith("MESA_SHADER_KERNEL"))
        if not line:
            status = self.process.wait()
            outcome = f"crashed with {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
            raise DriverError(outcome, command, text)
        if error := int(line.split()[1]):
            raise DriverError(f"failed with error {error}", command, text)
        for address, size, offset in (map(int, m) for m in re.findall(r"@map (\d+) (\d+) (\d+)", text)):
            kept = self.maps[(self.maps[:, 0] < address) | (self.maps[:, 0] >= address + size)]
            self.maps = np.insert(kept, kept[:, 0].searchsorted(address), [address, offset], axis=0)
        return text


def read_statistics(line: str) -> dict[str, float]:
    line = re.sub(r"(\d+):(\d+) spills:fills", r"\1 spills, \2 fills", line)
    return {name: float(value) for value, name in re.findall(r"([\d.]+) ([a-z][a-z ]*)", line)}


def read_job(trace: str) -> Job:
    """Parses the last job in the driver's trace. Any before it is the driver's own."""
    start = trace.rfind("Job Header" if "Job Header" in trace else "Resources resource table")  # The first is a G57's.
    trace = trace[start:]
    code = re.findall(r"(?m)^(?:\w\w ){8}   (\S.*)", trace)
    if not code:
        sys.exit("this Mesa prints its jobs in a form that read_job() does not know. Before 26.2, use --compile-only")

    def numbers(pattern: str) -> list[int]:
        return [int(n, 0) for n in re.findall(pattern, trace)]

    return Job(
        code=[Instruction.parse(text) for text in code],
        uniforms=[int(high + low, 16) for low, high in re.findall(r"(?m)^u\d+ +(\w{8}) (\w{8})", trace)],
        buffers=numbers(r"Buffer type: Simple\s+Size: \w+\s+Address: (\w+)"),
        stack_bytes=16 << numbers(r"TLS Size: (\d+)")[0],
        group=numbers(r"Workgroup size [XYZ]: (\d+)"),
        groups=numbers(r"(?:Job size|Workgroup count) [XYZ]: (\w+)"),
    )
