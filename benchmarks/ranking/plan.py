"""What one run of the benchmark covers."""

from dataclasses import dataclass

from benchmarks.ranking.catalogue import PAPER_SUBJECTS, SUBJECTS
from benchmarks.ranking.scoring import FEW_MUTANTS, Mutants
from prioritization.ranking.methods import METHODS

PAPER_SCENARIOS = ("original", "rotate", "jsma", "cw")
SEEDS = 3


@dataclass(frozen=True)
class Plan:
    half: str = "pool"
    subjects: tuple[str, ...] = tuple(SUBJECTS)
    methods: tuple[str, ...] = tuple(METHODS)
    seeds: int = SEEDS
    mutants: Mutants = FEW_MUTANTS
    retime: bool = False

    @property
    def paper_subjects(self) -> list[str]:
        return [name for name in self.subjects if name in PAPER_SUBJECTS]

    @property
    def other_half(self) -> str:
        """Where reference sets come from, so that none shares an image with the ranked half."""
        return "validation" if self.half == "pool" else "pool"
