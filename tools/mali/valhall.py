"""Runs Mesa's disassembly of a Valhall kernel for a sample of its work-groups, and counts what each pipe does.

All sampled work-items advance together as numpy arrays. The lowest program counter runs first, so a warp whose lanes
diverge pays for both sides.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
WARP, LINE = 16, 64
STACK, LOCAL, LOCAL_BYTES = 1 << 48, 2 << 48, 1 << 16  # Addresses that no buffer has.

# The `unit` of each instruction in Mesa's valhall/ISA.xml. Any other is CVT.
PIPES = {
    "fma": r"FMA(?!X)|FADD|LDEXP|IDPADD",
    "sfu": r"IMUL|A?[LR]SHIFT|MUX|POPCOUNT|BITREV|CLPER|FRCP|FRSQ|FLOG|FEXP|FSIN|FCOS|FATAN|FPCLASS",
    "ls": r"LOAD|STORE|LD_|LEA_|ST_|ATOM",
    "tex": r"TEX",
    "none": r"BARRIER",
}


class Unsupported(Exception):
    """The kernel does something that this interpreter cannot."""


@dataclass
class Instruction:
    text: str
    name: str
    flags: list[str]
    operands: list[str]
    numbers: dict[str, int]  # As in "offset:8".
    pipe: str
    words: int  # That it writes. Mesa charges 64-bit arithmetic twice.
    kind: str  # The type of its lanes: f, s or u.
    bits: int
    lanes: int

    @staticmethod
    def parse(text: str) -> "Instruction":
        head, _, rest = text.replace("^", "").partition(" ")
        name, *flags = head.split(".")
        numbers = {key: int(value, 0) for key, value in re.findall(r"([a-z]{2,}):(-?\w+)", rest)}
        operands = [o.lstrip("#") for o in rest.strip().split(", ") if o and not re.match(r"[a-z]{2,}:", o)]
        pipe = next((pipe for pipe, names in PIPES.items() if re.match(names, name)), "cvt")
        typed = re.match(r"(?:v(\d))?([fisu])(\d+)", name.lower() if "_TO_" in name else flags[0] if flags else "")
        lanes, kind, bits = typed.groups("1") if typed else ("1", "u", "32")
        words = 2 if operands and operands[0][0] == "[" else 1
        return Instruction(
            text, name, flags, operands, numbers, pipe, words, kind.replace("i", "u"), int(bits), int(lanes)
        )

    def pick(self, choices: dict[str, Any], default: Any = None) -> Any:
        return next((choices[flag] for flag in self.flags if flag in choices), default)


@dataclass
class Job:
    """One launch, as the driver handed it to the GPU."""

    code: list[Instruction]
    uniforms: list[int]
    buffers: list[int]  # The addresses of the uniform buffers.
    stack_bytes: int
    group: list[int]
    groups: list[int]


def dtype(kind: str, bits: int) -> np.dtype[Any]:
    return np.dtype(f"{kind.replace('s', 'i')}{bits // 8}")


def log_split(x: Array) -> tuple[Array, Array]:
    """x as m * 2^e with m in [0.75, 1.5)."""
    m, e = np.frexp(x)
    low = abs(m) < 0.75
    return np.where(low, 2 * m, m), e - low


def split(i: Instruction, x: Array) -> tuple[Array, Array]:
    m, e = np.frexp(x)
    return log_split(x) if "log" in i.flags else (np.ldexp(m, -(e & 1)), (e + 1) >> 1) if "sqrt" in i.flags else (m, e)


COMPARISONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "gtlt": lambda a, b: (a < b) | (a > b),
}
ROUNDINGS = {"rtz": np.trunc, "rtp": np.ceil, "rtn": np.floor}
CLAMPS = {"clamp_0_inf": (0, np.inf), "clamp_m1_1": (-1, 1), "clamp_0_1": (0, 1)}
LOGIC = {"AND": np.bitwise_and, "OR": np.bitwise_or, "XOR": np.bitwise_xor}
# Those whose sources and result all have the instruction's type. They work in 64 bits.
PLAIN: dict[str, Callable[..., Array]] = {
    "MOV": lambda a: a,
    "FLUSH": lambda a: a,
    "IABS": np.abs,
    "FMIN": np.fmin,
    "FMAX": np.fmax,
    "FADD": np.add,
    "FADD_IMM": np.add,
    "IADD": np.add,
    "IADD_IMM": np.add,
    "ISUB": np.subtract,
    "IMUL": np.multiply,
    "FMA": lambda a, b, c: a * b + c,
    "FRCP": lambda a: 1 / a,
    "FRSQ": lambda a: a**-0.5,
    "POPCOUNT": np.bitwise_count,
    "FADD_LSCALE": lambda a, b: a + log_split(b)[0],
    "FLOGD": lambda a: np.where((m := log_split(a)[0]) == 1, 1 / math.log(2), np.log2(m) / (m - 1)),
}


class Machine:
    def __init__(self, job: Job, memory: Array, place: Callable[[Array], Array], sample: int) -> None:
        """`place` takes GPU addresses to offsets in `memory`. About `sample` work-items are run."""
        self.job, self.memory, self.place = job, memory, place
        items, total = math.prod(job.group), math.prod(job.groups)
        width = -(-items // WARP) * WARP
        count = min(total, max(8, sample // width))
        edges = np.arange(count + 1) * total // count  # One group at random from each equal share.
        chosen = np.random.default_rng(0).integers(edges[:-1], edges[1:])
        self.scale = total / count
        self.warps = total * width // WARP
        self.size = count * width
        slot, item = np.divmod(np.arange(self.size), width)
        self.active = item < items
        local = np.array(np.unravel_index(item % items, job.group, order="F"))
        group = np.array(np.unravel_index(chosen[slot], job.groups, order="F"))
        self.registers = np.zeros((64, self.size), np.uint32)
        self.registers[55:63] = [local[0] | local[1] << 16, local[2], *group, *(group * np.c_[job.group] + local)]
        self.special = {
            "thread_local_pointer": STACK + np.arange(self.size) * job.stack_bytes,
            "workgroup_local_pointer": LOCAL + slot * LOCAL_BYTES,
            "lane_id": item % WARP,
        }
        self.spaces = {
            STACK: np.zeros(self.size * job.stack_bytes, np.uint8),
            LOCAL: np.zeros(count * LOCAL_BYTES, np.uint8),
        }
        self.stored: list[Array] = []  # Offsets in `memory`.
        self.uses_images = self.faults = False
        self.counts: dict[str, float] = defaultdict(float)
        self.runs = np.zeros(len(job.code))  # Warps that ran each instruction.

    def raw(self, name: str, bits: int) -> Array:
        """A source's bits, without its modifiers."""
        if match := re.match(r"\[?r(\d+)", name):
            words = self.registers[int(match[1]) :]
            return np.asarray(words[0] if bits < 64 else words[0] | words[1].astype(np.uint64) << np.uint64(32))
        if match := re.match(r"u(\d+)(\.w1)?", name):
            value = self.job.uniforms[int(match[1])] >> (32 if match[2] else 0)
        elif name.startswith("0x"):
            value = int(name.split(".")[0], 16)
        else:
            value = self.special[name.split(".")[0]] >> (32 if ".w1" in name else 0)
        return np.full(self.size, value, np.uint64).astype(dtype("u", max(bits, 32)))

    def read(self, name: str, kind: str, bits: int, lanes: int = 1) -> Array:
        """A source as [work-item, lane], in float64 or int64."""
        swizzle = re.search(r"\.([bh])(\d+)|(?:\]|\.w\d)\.(w)(0)", name)
        size = {"b": 8, "h": 16, "w": 32}[swizzle[1] or swizzle[3]] if swizzle else bits
        value: Array = self.raw(name, size).view(dtype(kind, size)).reshape(self.size, -1)
        value = value[:, [int(d) for d in ((swizzle[2] or "0") * 4)[:lanes]]] if swizzle else value[:, :lanes]
        value = value.astype(dtype("f" if kind == "f" else "s", 64))
        value = np.abs(value) if ".abs" in name else np.invert(value) if ".not" in name else value
        return -value if ".neg" in name else value

    def write(self, name: str, value: Array, kind: str, bits: int) -> None:
        first = int(re.findall(r"\d+", name)[0])
        if half := re.search(r"\.h(\d)", name):
            at = int(half[1])
            halves = value.astype(dtype(kind, 16 if value.shape[1] == 1 else bits), order="C").view(np.uint16)
            np.copyto(self.registers[first].view(np.uint16)[at::2], halves[:, at % halves.shape[1]], where=self.active)
            return
        value = np.broadcast_to(value, (self.size, max(1, 32 // bits))).astype(dtype(kind, bits), order="C")
        words = value.view(np.uint32).T
        np.copyto(self.registers[first : first + len(words)], words, where=self.active)

    def compute(self, i: Instruction) -> None:
        kind, bits, name = i.kind, i.bits, i.name

        def source(n: int, kind: str = kind, bits: int = bits, lanes: int = i.lanes) -> Array:
            return self.read(i.operands[n + 1], kind, bits, lanes)

        def compare() -> Array:
            a, b = source(0), source(1)
            flip = -(1 << 63) if (kind, bits) == ("u", 64) else 0
            return np.asarray(i.pick(COMPARISONS)(*((a ^ flip, b ^ flip) if flip else (a, b))))

        saturates = "saturate" in i.flags
        if name in PLAIN:
            value = PLAIN[name](*map(source, range(len(i.operands) - 1)))
        elif name == "V2F32_TO_V2F16":
            value, bits = np.hstack([source(0, lanes=1), source(1, lanes=1)]), 16
        elif match := re.search(r"_TO_(?:V2)?(\w)(\d+)", name):
            value, saturates = source(0), kind == "f" and match[1] != "F"
            value = np.nan_to_num(i.pick(ROUNDINGS, np.rint)(value)) if saturates else value
            kind, bits = match[1].lower(), int(match[2])
        elif match := re.match(r"(A?)([LR])SHIFT_(\w+)", name):
            a, by = source(0, "s" if match[1] or "signed" in i.flags else "u"), source(1, "u", 8) % bits
            logical = (a.view(np.uint64) >> by.view(np.uint64)).view(np.int64)
            value = a << by if match[2] == "L" else a >> by if match[1] else logical
            value = LOGIC[match[3]](value, source(2))
            value = ~value if "not_result" in i.flags else value
        elif name == "ICMP_MULTI":  # The third source is the low words' verdict: 1, 0 or -1.
            order = np.sign(source(0) - source(1))
            order = np.where(order != 0, order, source(2, "s"))
            value = order if "u1" in i.flags else i.pick(COMPARISONS)(order, 0) * (-1 if "m1" in i.flags else 1)
        elif name[1:4] == "CMP":
            value = LOGIC[name[5:]](compare(), source(2, "u") != 0) * (-1 if "m1" in i.flags else 1)
            kind = "f" if "f1" in i.flags else "s"
        elif name == "CSEL":
            value, kind = np.where(compare(), source(2, "u"), source(3, "u")), "u"
        elif name == "MUX":
            a, b, mask = map(source, range(3))
            chosen = (
                source(2, "s") < 0 if "neg" in i.flags else source(2, "f") == 0 if "fp_zero" in i.flags else mask == 0
            )
            value = a & mask | b & ~mask if "bit" in i.flags else np.where(chosen, a, b)
        elif name == "MKVEC":
            value = source(0, lanes=1) | source(1, lanes=1) << bits | (source(2, "u", 16, 1) << 16 if bits == 8 else 0)
            bits = 32
        elif name == "IDPADD":
            value, bits = (source(0) * source(1)).sum(1, keepdims=True) + source(2, kind, 32, 1), 32
        elif name == "SHADDX":
            value = source(0) + (source(1) << i.numbers["shift"])
        elif name == "IMULD":
            value = source(0, "u", 32) * source(1, "u", 32)
        elif name == "HADD":
            value = (source(0) + source(1) + ("rhadd" in i.flags)) >> 1
        elif name == "CLZ":
            value = bits - np.frexp(source(0))[1]
        elif name == "FROUND":
            value = i.pick(ROUNDINGS, np.rint)(source(0))
        elif name == "FREXPM":
            value = split(i, source(0))[0]
        elif name == "FREXPE":
            value, kind = split(i, source(0))[1] * (-1 if ".neg" in i.operands[1] else 1), "s"
        elif name == "LDEXP":
            value = np.ldexp(source(0), source(1, "s"))
        elif name.startswith("FMA_RSCALE"):
            value = np.ldexp(source(0) * source(1) + source(2), source(3, "s"))
        elif name == "FEXP":
            value = np.exp2(source(1) / (1 << 24))
        else:
            raise Unsupported(i.text)
        if saturates:
            value = value.clip(np.iinfo(dtype(kind, bits)).min, np.iinfo(dtype(kind, bits)).max)
        if limits := i.pick(CLAMPS):
            value = np.nan_to_num(value).clip(*limits)
        self.write(i.operands[0], value, kind, bits)

    def charge(self, lines: Array, size: int) -> int:
        """Charges for the different cache lines in each warp's share of `lines`, [work-item, any], and counts them."""
        lines = np.sort(np.where(self.active[:, None], lines, -1).reshape(self.size // WARP, -1))
        cycles = (np.diff(lines, prepend=-1) != 0).sum(1)
        delivered = -(-self.active.reshape(-1, WARP).sum(1) * size // LINE)
        self.counts["ls"] += cycles.sum()
        self.counts["ls_unshared"] += np.maximum(cycles, delivered).sum()
        return int(cycles.sum())

    def access(self, i: Instruction) -> None:
        staged = [int(n) for n in re.findall(r"\d+", i.operands[0])]
        if i.name not in ("LOAD", "STORE", "LD_PKA"):
            if not re.match("TEX|L.._TEX|LD_TEX|.._CVT", i.name):
                raise Unsupported(i.text)
            # Images read as zeros, and stores to them are taken to fill whole lines.
            self.uses_images = True
            size = 4 * len(staged) if i.name.endswith("_CVT") else 4
            if i.pipe == "ls":
                self.charge(np.c_[np.arange(self.size) * size // LINE], size)
            if i.name != "ST_CVT":
                self.registers[staged] *= ~self.active
            return
        size = i.bits // 8
        if i.name == "LD_PKA":
            address = np.array(self.job.buffers)[self.raw(i.operands[2], 32) % 256 * self.active] + self.raw(
                i.operands[1], 32
            )
        else:
            address = self.raw(i.operands[1], 64).astype(np.int64) + i.numbers["offset"]
        space = int(address[self.active.argmax()]) >> 48 << 48
        if space == STACK:  # Taken to be interleaved, so that a word of every lane fills a line.
            words = (address[:, None] % self.job.stack_bytes + np.arange(0, size, 4)) // 4
            self.counts["stack"] += self.charge(words, size)
        else:
            lines = self.charge((address[:, None] + [0, size - 1]) // LINE, size)
            if i.name == "LOAD" and space != LOCAL:
                self.counts["lane_bytes"] += size * self.active.sum()
                self.counts["line_bytes"] += lines * LINE
        address = address[self.active]
        memory = self.spaces.get(space, self.memory)
        offsets = (address - space if space in self.spaces else self.place(address))[:, None] + np.arange(size)
        if offsets.min() < 0 or offsets.max() >= len(memory):
            self.faults, offsets = True, offsets * 0
        if i.name == "STORE":
            memory[offsets] = np.ascontiguousarray(self.registers[staged].T[self.active]).view(np.uint8)[:, :size]
            if memory is self.memory:
                self.stored.append(offsets.ravel())
            return
        loaded = np.zeros((len(offsets), 4 * len(staged)), np.uint8)
        loaded[:, :size] = memory[offsets]
        if size < 4 and "unsigned" not in i.flags:
            loaded[:, size:] = (loaded[:, size - 1 : size] >> 7) * 255
        self.registers[staged[0] : staged[-1] + 1, self.active] = loaded.view(np.uint32).T

    def run(self) -> dict[str, float]:
        """Gives the launch's instructions for each pipe, counted once a warp, its load/store cycles and its bytes."""
        ready: dict[int, Array] = {0: self.active}
        at_barrier: dict[int, Array] = {}

        def send(queue: dict[int, Array], to: int, lanes: Array) -> None:
            if lanes.any():
                queue[to] = queue.get(to, False) | lanes

        while ready or at_barrier:
            if not ready:
                ready, at_barrier = at_barrier, ready
            at = min(ready)
            self.active = ready.pop(at)
            warps = self.active.reshape(-1, WARP).any(1).sum()
            while at < len(self.job.code):
                i = self.job.code[at]
                self.runs[at] += warps
                at += 1
                if i.name == "BRANCHZ":
                    taken = (self.read(i.operands[0], "u", 32)[:, 0] == 0) == ("eq" in i.flags)
                    send(ready, at + i.numbers["offset"], self.active & taken)
                    send(ready, at, self.active & ~taken)
                    break
                if i.pipe in ("ls", "tex"):
                    self.access(i)
                elif i.name not in ("NOP", "BARRIER"):
                    self.compute(i)
                if "end" in i.flags:
                    break
                if i.name == "BARRIER" or at in ready:
                    send(at_barrier if i.name == "BARRIER" else ready, at, self.active)
                    break
        for i, runs in zip(self.job.code, self.runs, strict=True):
            if i.pipe != "ls":
                self.counts[i.pipe] += runs * i.words
        self.runs *= self.scale
        return defaultdict(float, {pipe: float(count * self.scale) for pipe, count in self.counts.items()})
