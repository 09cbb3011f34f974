#!/usr/bin/env python3
"""Print the table of modelled Arm cycles in docs/performance.md and draw its chart, or guard the instruction count.

MODELS is a folder with NAME/model.tflite under it for each model in the table. Build the aarch64 preset first.
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reporting import ROOT, bar_chart, find_model, markdown_table, three_digits

HERE = Path(__file__).resolve().parent
CORES = ("a76", "a710", "x3")

GUARDED_MODEL = "mobilenet_v2_224_i8"
# Lower these when the count falls, so that the guard stays tight.
GUARDED_INSTRUCTIONS = {"a53": 120_400_000, "a76": 40_600_000}
ALLOWED_GROWTH = 0.03


@dataclass(frozen=True)
class Row:
    model: str
    # The best other runtime's millions of cycles on each of CORES, and XNNPACK's millions of instructions as a53.
    peers: dict[str, float]
    precision: str = "f32"

    @property
    def label(self) -> str:
        return self.model + (", fp16 arithmetic" if self.precision == "f16" else "")


ROWS = (
    Row("mobilenet_v2_224_i8", {"a76": 21.97, "a710": 20.91, "x3": 12.25, "a53": 132.0}),
    Row("mobilenet_v2_224_u8", {"a76": 40.31, "a710": 35.90, "x3": 40.67, "a53": 135.1}),
    Row("mobilenet_v2_224_f16", {"a76": 46.13, "a710": 43.11, "x3": 22.56}),
    Row("mobilenet_v2_224_f16", {"a76": 23.74, "x3": 11.89}, "f16"),
    Row("face_landmark_f16", {"a76": 8.19, "a710": 7.24, "x3": 3.87}),
    Row("mlperf_resnet8_i8", {"a76": 0.561, "a710": 0.567, "x3": 0.369, "a53": 5.00}),
    Row("mlperf_vww_i8", {"a76": 0.780, "a710": 0.745, "x3": 0.438, "a53": 4.01}),
)


def measure(models: Path, row: Row, core: str, windows: int) -> dict[str, Any]:
    model = find_model(models, row.model)
    command = [sys.executable, str(HERE / "arm_cycles.py"), "--core", core, "--windows", str(windows), "--"]
    command += [str(ROOT / "build/aarch64/tandem"), "bench", str(model), "--backend", "cpu", "--threads", "1"]
    command += ["--precision", row.precision, "--warmup", "0", "--runs", "{N}"]
    result: dict[str, Any] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return result


def millions(models: Path, row: Row, core: str) -> float:
    """Of cycles, except as a53, whose model is too poor for anything but counting instructions."""
    if core == "a53":
        return float(measure(models, row, core, 4)["instructions"]) / 1e6
    return float(measure(models, row, core, 400)["modelled_cycles"]) / 1e6


def chart(ratios: dict[tuple[str, str], float]) -> str:
    """One bar for each model and core: our cycles as a fraction of the best peer's."""
    colours = dict(zip(CORES, ("#1f6fb2", "#5aa469", "#d08a2e"), strict=True))
    groups = {row.label: {core: ratios[row.label, core] for core in CORES if core in row.peers} for row in ROWS}
    return bar_chart(groups, colours, "modelled cycles; the best peer is 1", full_scale=1, has_rule=True)


def report(models: Path, jobs: int) -> None:
    cells = [(row, core) for row in ROWS for core in row.peers]
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda cell: millions(models, *cell), cells))
    ours = {(row.label, core): result for (row, core), result in zip(cells, results, strict=True)}
    lines = [["Model", *CORES, "a53, instructions"]]
    for row in ROWS:
        figures = {core: three_digits(ours[row.label, core]) for core in row.peers}
        texts = [f"{figures[core]} ({row.peers[core]:g})" if core in figures else "" for core in (*CORES, "a53")]
        lines.append([row.label, *texts])
    print(markdown_table(lines))
    ratios = {(row.label, core): ours[row.label, core] / row.peers[core] for row, core in cells}
    (ROOT / "docs/arm-cycles.svg").write_text(chart(ratios))


def guard(models: Path) -> None:
    for core, recorded in GUARDED_INSTRUCTIONS.items():
        count = measure(models, Row(GUARDED_MODEL, {}), core, 4)["instructions"]
        print(f"{GUARDED_MODEL} as {core}: {count} instructions, against {recorded}")
        if count > recorded * (1 + ALLOWED_GROWTH):
            sys.exit(f"the count has grown by more than {ALLOWED_GROWTH:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("--guard", action="store_true", help="only fail if the instruction count has grown")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    if args.guard:
        guard(args.models)
    else:
        report(args.models, args.jobs)


if __name__ == "__main__":
    main()
