"""Runs one launch's machine code, checks what it stores, and gives its costs."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from panfrost import Panfrost
from recording import Launch
from valhall import Array, Machine

Row = dict[str, Any]  # An entry of launches.json. README.md lists the keys.


def agreement(ours: Array, theirs: Array) -> str:
    """How the bytes that the Mali code stored compare with the CPU driver's."""
    if np.array_equal(ours, theirs):
        return "exact" if len(ours) else "unchecked"
    for kind, tolerance in ((np.float32, 1e-4), (np.float16, 2e-2)):
        if len(ours) % np.dtype(kind).itemsize == 0:
            a, b = ours.view(kind).astype(float), theirs.view(kind).astype(float)
            # NaNs may differ in their bits, and neither they nor infinities can be subtracted.
            finite = ~((np.isnan(a) & np.isnan(b)) | (np.isinf(b) & (a == b)))
            a, b = a[finite], b[finite]
            if np.linalg.norm(a - b) <= tolerance * np.linalg.norm(b):
                return "close"
    return "DIFFERS"


def check_stores(machine: Machine, panfrost: Panfrost, launch: Launch, folder: Path) -> str:
    stored = np.unique(np.concatenate([np.zeros(0, int), *machine.stored]))
    ours = panfrost.memory[stored]
    panfrost.memory[stored] = ~ours  # So that a store outside every buffer is noticed.
    panfrost.load_results(launch, folder)
    if machine.faults:
        return "FAULTS"
    return "unchecked" if machine.uses_images else agreement(ours, panfrost.memory[stored])


def measure(panfrost: Panfrost, launch: Launch, folder: Path, sample: int) -> tuple[Row, str]:
    """Also gives the disassembly, with how often a warp runs each line."""
    job = panfrost.launch(launch, folder)
    machine = Machine(job, panfrost.memory, panfrost.place, sample)
    counts = machine.run()
    pipes, statistics = panfrost.gpu.cycles(counts), panfrost.statistics(job.code)
    row = {
        "kernel": launch.kernel,
        "options": launch.program.options.read_text(),
        "group": job.group,
        "groups": job.groups,
        "work_items": math.prod(job.group) * math.prod(job.groups),
        "instructions": len(job.code),
        "registers": int(statistics["registers used"]),
        "spills": int(statistics["spills"]),
        "cycles": max(pipes.values()),
        "unshared": max(*pipes.values(), counts["ls_unshared"]),
        **pipes,
        "stack": counts["stack"],
        "lane_bytes": counts["lane_bytes"],
        "line_bytes": counts["line_bytes"],
        "counts": counts,
        "check": check_stores(machine, panfrost, launch, folder),
    }
    lines = zip(job.code, machine.runs / machine.warps, strict=True)
    return row, "".join(f"{runs:9.2f}  {i.pipe:4} {i.text}\n" for i, runs in lines)
