"""The modelled GPUs, and the rates that turn counts of instructions into cycles."""

from dataclasses import dataclass

from valhall import WARP


@dataclass(frozen=True)
class Gpu:
    """Rates are lanes a cycle for one core, from Mesa's pan_model.c. Bifrost has none, and gets static figures only."""

    id: str
    fma: int = 0
    cvt: int = 0
    sfu: int = 0
    tex: int = 0
    shares_issue: bool = True  # Whether the three arithmetic pipes take turns, as Arm's counter reference says.

    @property
    def has_rates(self) -> bool:
        return self.fma > 0

    def cycles(self, counts: dict[str, float]) -> dict[str, float]:
        """How long each pipe is busy, given what Machine.run() counted."""
        pipes = {pipe: counts[pipe] * WARP / getattr(self, pipe) for pipe in ("fma", "cvt", "sfu", "tex")}
        others = (counts["cvt"] + counts["sfu"]) * WARP / self.cvt
        issue = max(others, (counts["fma"] + counts["cvt"] + counts["sfu"]) * WARP / self.fma)
        return {**pipes, "issue": issue * self.shares_issue, "ls": counts["ls"]}


GPUS = {
    "g52": Gpu("7212"),
    "g57": Gpu("9093", 32, 32, 8, 4, shares_issue=False),
    "g610": Gpu("a867", 64, 64, 16, 8),
    "g720": Gpu("c800:4", 128, 64, 16, 8),
}
