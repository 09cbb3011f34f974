"""Adds up the launches' costs, and prints them."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from measurement import Row

CYCLES = ("cycles", "unshared", "fma", "cvt", "sfu", "issue", "ls", "stack", "tex")
LIMITS = ("fma", "cvt", "sfu", "issue", "ls", "tex")
LEGEND = """\
Thousands of cycles of one core. `unshared` is `cycles` if lanes that load the same bytes each pay.
`lanes` and `lines` are MB loaded from global memory: what lanes ask for, and the 64-byte lines that warps touch.
`items` is the work-items of the row's smallest launch."""


@dataclass(frozen=True)
class Totals:
    """The contents of totals.json."""

    cycles: float
    lane_bytes: float
    line_bytes: float
    smallest_launch: int
    launches: int
    spilling_launches: int
    programs: int  # Of the whole recording, so those that only pack weights count too.
    checks: dict[str, int]

    @staticmethod
    def of(rows: list[Row], programs: int) -> "Totals":
        return Totals(
            cycles=sum(row["cycles"] for row in rows),
            lane_bytes=sum(row["lane_bytes"] for row in rows),
            line_bytes=sum(row["line_bytes"] for row in rows),
            smallest_launch=min(row["work_items"] for row in rows),
            launches=len(rows),
            spilling_launches=sum(row["spills"] > 0 for row in rows),
            programs=programs,
            checks=dict(Counter(row["check"] for row in rows)),
        )


def names_of(rows: list[Row]) -> list[str]:
    """Each launch's kernel, with the options that not all launches have."""
    common = set.intersection(*(set(row["options"].split()) for row in rows))
    return [
        " ".join([row["kernel"], *(o.removeprefix("-D") for o in row["options"].split() if o not in common)])
        for row in rows
    ]


def print_line(name: str, rows: list[Row]) -> None:
    total = {key: sum(row[key] for row in rows) for key in (*CYCLES, "lane_bytes", "line_bytes")}
    print(
        f"{len(rows):4}",
        *(f"{total[key] / 1000:8.1f}" for key in CYCLES),
        f"{max(LIMITS, key=total.__getitem__):5}",
        "{:5} {:4} {:6}".format(*(max(row[key] for row in rows) for key in ("instructions", "registers", "spills"))),
        *(f"{total[key] / 1e6:7.2f}" for key in ("lane_bytes", "line_bytes")),
        f"{min(row['work_items'] for row in rows):7}",
        name,
    )


def print_table(rows: list[Row], totals: Totals, each: bool) -> None:
    """A line for each variant, slowest first, or with `each` for each launch, in order."""
    groups = defaultdict(list)
    for n, (name, row) in enumerate(zip(names_of(rows), rows, strict=True)):
        groups[f"#{n} {name}" if each else name].append(row)
    print(LEGEND)
    print("runs", *(f"{name:>8}" for name in CYCLES), "limit  code regs spills   lanes   lines   items kernel")
    for name in groups if each else sorted(groups, key=lambda name: -sum(row["cycles"] for row in groups[name])):
        print_line(name, groups[name])
    print_line("total", rows)
    print(
        f"{totals.programs} programs; {totals.spilling_launches} of {totals.launches} launches spill.",
        "Stores against the CPU driver's:",
        ", ".join(f"{count} {check}" for check, count in totals.checks.items()),
    )
