"""Run seeded truncations and byte flips of each case's model. Each must end with status 0 or 1, within the caps."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MEMORY_BYTES, SECONDS = 2 << 30, 20
# Most of a large file is weights, and the tables that describe them lie at its ends.
END_BYTES = 1 << 15


def damaged(model: bytes, seed: str) -> bytes:
    draw = random.Random(seed)
    if draw.randrange(4) == 0:
        return model[: draw.randrange(len(model))]
    flipped = bytearray(model)
    for _ in range(draw.choice([1, 1, 2, 4, 8])):
        near_end = draw.randrange(min(len(model), END_BYTES))
        place = draw.choice([near_end, -1 - near_end, draw.randrange(len(model))])
        flipped[place] ^= draw.choice([1 << draw.randrange(8), draw.randrange(1, 256)])
    return bytes(flipped)


def outcome(command: list[str]) -> str:
    try:
        capped = ["prlimit", f"--as={MEMORY_BYTES}", *command]
        status = subprocess.run(capped, capture_output=True, timeout=SECONDS, check=False).returncode
    except subprocess.TimeoutExpired:
        return "timeout"
    return f"signal {-status}" if status < 0 else f"status {status}"


def check_case(case: Path, args: argparse.Namespace) -> Counter[str]:
    model = (case / "model.tflite").read_bytes()
    inputs = sorted(case.glob("input_*.npy"), key=lambda path: (len(path.name), path.name))
    outcomes: Counter[str] = Counter()
    with tempfile.NamedTemporaryFile(suffix=".tflite") as file:
        command = [args.tandem, "run", file.name, "--backend", "cpu", *(f"--input={path}" for path in inputs)]
        if (intact := outcome([*command[:2], str(case / "model.tflite"), *command[3:]])) != "status 0":
            print(f"FAIL {case}: {intact} before any damage", flush=True)
            return Counter(["broken case"])
        for number in range(args.count):
            contents = damaged(model, f"{case.name} {number}")
            Path(file.name).write_bytes(contents)
            outcomes[result := outcome(command)] += 1
            if result not in ("status 0", "status 1"):
                kept = Path(tempfile.gettempdir(), f"{case.name}-{number}.tflite")
                kept.write_bytes(contents)
                print(f"FAIL {kept}: {result}", flush=True)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tandem", default="build/release/tandem")
    parser.add_argument("--count", type=int, default=200, help="damaged copies of each model")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("folders", nargs="+", type=Path, help="searched for model.tflite")
    args = parser.parse_args()
    cases = sorted(model.parent for folder in args.folders for model in folder.rglob("model.tflite"))
    with ThreadPoolExecutor(args.jobs) as pool:
        outcomes = sum(pool.map(lambda case: check_case(case, args), cases), Counter[str]())
    print(f"{len(cases)} models:", ", ".join(f"{count} with {name}" for name, count in sorted(outcomes.items())))
    sys.exit(not outcomes or not set(outcomes) <= {"status 0", "status 1"})


if __name__ == "__main__":
    main()
