#!/usr/bin/env python3
"""Time Tandem's CPU backend against LiteRT with XNNPACK on this machine, and print the table in docs/performance.md.

The two take turns, so that a noisy machine treats them alike, and each figure is the least of the rounds' medians.
Needs the release preset, and ai-edge-litert from PyPI.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

TANDEM = Path(__file__).resolve().parents[2] / "build/release/tandem"
ROUND_SECONDS = 0.1


def load_peer(model: Path, threads: int) -> Interpreter:
    interpreter = Interpreter(str(model), num_threads=threads)
    interpreter.allocate_tensors()
    for index, detail in enumerate(interpreter.get_input_details()):
        interpreter.set_tensor(detail["index"], np.load(model.with_name(f"input_{index}.npy")))
    interpreter.invoke()
    return interpreter


def time_peer(interpreter: Interpreter, runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        interpreter.invoke()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def time_tandem(model: Path, threads: int, runs: int) -> float:
    command = [str(TANDEM), "bench", str(model), "--backend", "cpu", "--threads", str(threads)]
    command += ["--warmup", str(1 + runs // 4), "--runs", str(runs), "--json"]
    return float(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["median_ms"])


def race(model: Path, threads: int, rounds: int) -> tuple[float, float]:
    """Tandem's milliseconds, and LiteRT's."""
    interpreter = load_peer(model, threads)
    runs = min(max(round(ROUND_SECONDS * 1e3 / time_peer(interpreter, 3)), 5), 2000)
    ours, theirs = [], []
    for _ in range(rounds):
        theirs.append(time_peer(interpreter, runs))
        # LiteRT's workers spin for a while after a run.
        time.sleep(0.03 if threads > 1 else 0)
        ours.append(time_tandem(model, threads, runs))
    return min(ours), min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", type=Path, help="folders with model.tflite and input_N.npy")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    print("| Model |" + "".join(f" {n} thread{'s' * (n > 1)}, ms | Ratio |" for n in args.threads))
    print("|---|" + "---|---|" * len(args.threads))
    ratios = []
    for case in args.cases:
        try:
            times = [race(case / "model.tflite", threads, args.rounds) for threads in args.threads]
        except (RuntimeError, ValueError):
            continue  # LiteRT refuses the model.
        ratios.append([ours / theirs for ours, theirs in times])
        print(f"| {case.name} |" + "".join(f" {a:#.3g} ({b:#.3g}) | {a / b:.2f} |" for a, b in times), flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
    print("| Geometric mean |" + "".join(f" | {mean:.2f} |" for mean in means))


if __name__ == "__main__":
    main()
