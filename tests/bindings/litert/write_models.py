"""Writes each generated model into a folder, as seeds for the fuzzer."""

import sys
from pathlib import Path

from cases import all_cases
from models import serialize

for index, case in enumerate(all_cases()):
    Path(sys.argv[1], f"{case.op}-{index}.tflite").write_bytes(serialize(case))
