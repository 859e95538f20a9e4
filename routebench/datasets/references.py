"""The shipped reference costs, looked up by instance content."""

import csv
import tomllib
from functools import cache
from pathlib import Path

from routebench.datasets.problem_set import Reference
from routebench.problems import STOCHASTIC, loss_of

FOLDER = Path(__file__).parent / "reference_costs"


@cache
def shipped_references() -> dict[str, Reference]:
    """Every shipped reference, by the digest of its instance."""
    references = {}
    for stem, table in tomllib.loads((FOLDER / "index.toml").read_text("utf-8")).items():
        with (FOLDER / f"{stem}.csv").open(encoding="utf-8", newline="") as file:
            rows = csv.reader(file)
            next(rows)
            for _, digest, cost, *mark in rows:  # a table that mixes two sources marks each row
                source = table["source"][mark[0]] if mark else table["source"]
                references[digest] = Reference(float(cost), source)
    return references


def reference_for(kind: str, digest: str, supplied: Reference | None) -> Reference | None:
    """The shipped reference of an instance, unless the one that came with it is better."""
    known = [found for found in (shipped_references().get(digest), supplied) if found]
    return min(known, key=lambda reference: loss_of(kind, reference.cost), default=None)


def gap_percent(kind: str, cost: float | None, reference: Reference | None) -> float | None:
    """How much worse `cost` is than the reference. Undefined against a reference of zero."""
    if cost is None or reference is None:
        return None
    if reference.cost == 0:
        return 0.0 if cost == 0 else None
    return 100 * loss_of(kind, cost / reference.cost - 1) + 0.0


class MeanGap:
    """The gap of many instances: the mean of theirs, or for episodes the ratio of the means.

    A policy aims at the expected cost, so there each gap weighs as much as its reference.
    """

    def __init__(self) -> None:
        self.count = 0
        self._sum = self._weight = 0.0

    def add(self, kind: str, cost: float | None, reference: Reference | None) -> bool:
        """Returns whether the instance has a gap."""
        gap = gap_percent(kind, cost, reference)
        if reference is None or gap is None:
            return False
        weight = reference.cost if kind in STOCHASTIC else 1.0
        self.count += 1
        self._sum, self._weight = self._sum + weight * gap, self._weight + weight
        return True

    @property
    def percent(self) -> float | None:
        return self._sum / (self._weight or 1) if self.count else None
