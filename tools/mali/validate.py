#!/usr/bin/env python3
"""Checks mali-cycles on kernels whose counts are known: `validate.py [OPTION...]`, with mali-cycles' options."""

import array
import ctypes
import json
import subprocess
import sys
import tempfile
from ctypes import byref, c_char_p, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

ITEMS, GROUP, N = 4096, 64, 37  # N is an argument, and `counts` holds 0 to 15 over and over.
WARPS = ITEMS // 16
LOOP = (
    "{T} a = 1, b = 2, c = 3, d = 4, x = as_{T}(counts[id]);"
    "for (int i = 0; i < {n}; ++i) {{ a = a * x + b; b = b * x + c; c = c * x + d; d = d * x + a; }}"
    "out[id] = as_int(a);"
)


@dataclass(frozen=True)
class Case:
    body: str
    # For one warp: FMA-pipe instructions, load/store cycles, texture instructions, and what it loads from global
    # memory, as the bytes that its lanes ask for and as lines.
    expected: tuple[int, int, int, int, int]
    size: tuple[int, ...] = (ITEMS,)
    group: tuple[int, ...] = (GROUP,)


SUM = "int s = {start}; for (int i = 0; i < n; ++i) s += {term}; out[id] = s;"
# Depends on every index that the hardware gives a work-item, so the stores are exact only if each is right.
PLACES = "out[id] = counts[id] + " + " + ".join(
    f"(get_local_id({axis}) << {4 + 8 * axis}) + (get_group_id({axis}) << {8 + 8 * axis})" for axis in range(3)
)
CASES = {
    "floats": Case(LOOP.format(T="float", n="n"), (4 * N, 2, 0, 64, 1)),
    "halves": Case(LOOP.format(T="half2", n="n"), (4 * N, 2, 0, 64, 1)),
    "diverging": Case(LOOP.format(T="float", n="counts[id]"), (4 * 15, 2, 0, 64, 1)),
    "by_group": Case(LOOP.format(T="float", n="get_group_id(0) % 2 * n"), (2 * N, 2, 0, 64, 1)),
    "dots": Case(SUM.format(start="id", term="DOT(as_char4(s), as_char4(n))"), (N, 1, 0, 0, 0)),
    "broadcast": Case(SUM.format(start=0, term="counts[i]"), (0, N + 1, 0, 64 * N, N)),
    "vectors": Case("int4 v = ((global int4*)counts)[id]; out[id] = v.x + v.y + v.z + v.w;", (0, 4 + 1, 0, 256, 4)),
    "scattered": Case("out[id] = counts[id * 16];", (0, 16 + 1, 0, 64, 16)),
    "straddling": Case("out[id] = counts[id + 1];", (0, 2 + 1, 0, 64, 2)),
    "shared": Case(
        "local int t[64]; t[id % 64] = id; barrier(CLK_LOCAL_MEM_FENCE); out[id] = t[63 - id % 64];", (0, 3, 0, 0, 0)
    ),
    "texture": Case(SUM.format(start=0, term="read_imagei(image, (int2)(i, id % 64)).x"), (0, 1, N, 0, 0)),
    # A warp is 16 neighbours in its work-group, along the first axis first. These touch 2 and 4 lines.
    "two_axes": Case(f"{PLACES};", (0, 2 + 2, 0, 64, 2), size=(128, 32), group=(8, 8)),
    "three_axes": Case(f"{PLACES};", (0, 4 + 4, 0, 64, 4), size=(32, 8, 16), group=(4, 2, 8)),
}
ID = "(get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0)"
DOT = """
#ifdef __opencl_c_integer_dot_product_input_4x8bit
#define DOT dot
#else
#define DOT(a, b) (a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w)
#endif
"""


def launch_all() -> None:
    cl = ctypes.CDLL("libOpenCL.so.1")

    def make(name: str, *arguments: object) -> c_void_p:
        function = getattr(cl, f"clCreate{name}")
        function.restype = c_void_p
        return c_void_p(function(*arguments, None))

    platform, device = c_void_p(), c_void_p()
    cl.clGetPlatformIDs(1, byref(platform), None)
    cl.clGetDeviceIDs(platform, c_size_t(4), 1, byref(device), None)
    context = make("Context", None, 1, byref(device), None, None)
    queue = make("CommandQueue", context, device, c_size_t(0))
    source = (
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
        + DOT
        + "".join(
            f"kernel void {name}(global int* out, global int* counts, read_only image2d_t image, int n)"
            f"{{ const int id = {ID}; {case.body} }}\n"
            for name, case in CASES.items()
        )
    )
    program = make("ProgramWithSource", context, 1, byref(c_char_p(source.encode())), None)
    assert cl.clBuildProgram(program, 0, None, b"", None, None) == 0
    data = array.array("i", list(range(16)) * ITEMS).tobytes()
    copy_host_pointer, rgba_int32 = c_size_t(1 << 5), (ctypes.c_uint * 2)(0x10B5, 0x10D9)
    arguments = [
        *(make("Buffer", context, copy_host_pointer, c_size_t(len(data)), data) for _ in range(2)),
        make("Image2D", context, copy_host_pointer, rgba_int32, *map(c_size_t, (64, 64, 0)), data),
        ctypes.c_int(N),
    ]
    for name, case in CASES.items():
        kernel = make("Kernel", program, name.encode())
        for index, value in enumerate(arguments):
            assert cl.clSetKernelArg(kernel, index, c_size_t(ctypes.sizeof(value)), byref(value)) == 0
        sizes = [(c_size_t * 3)(*extents) for extents in (case.size, case.group)]
        assert cl.clEnqueueNDRangeKernel(queue, kernel, len(case.size), None, *sizes, 0, None, None) == 0
    cl.clFinish(queue)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        tool = [
            str(Path(__file__).with_name("mali-cycles")),
            "--last",
            "0",
            "--sample",
            str(ITEMS),
            "--output",
            folder,
            *sys.argv[1:],
        ]
        subprocess.run([*tool, "--", sys.executable, __file__, "--launch"], check=True, stdout=subprocess.DEVNULL)
        rows = json.loads(Path(folder, "launches.json").read_text())
    failures = 0
    for row, (name, case) in zip(rows, CASES.items(), strict=True):
        counts = [row["counts"].get(key, 0) / WARPS for key in ("fma", "ls", "tex", "lane_bytes", "line_bytes")]
        counted = (*counts[:-1], counts[-1] / 64)
        good = counted == case.expected and row["work_items"] == ITEMS and row["check"].islower()
        failures += not good
        print(f"{name:11} expected {case.expected} counted {counted} stores {row['check']}", "" if good else "FAILED")
    sys.exit(failures)


if __name__ == "__main__":
    launch_all() if sys.argv[1:] == ["--launch"] else main()
