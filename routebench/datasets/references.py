"""The shipped reference costs, looked up by instance content."""

import csv
import tomllib
from functools import cache
from pathlib import Path

from routebench.datasets.problem_set import Reference
from routebench.problems import GAP_OF_MEANS, loss_of

Terms = tuple[float, float]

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


def gap_terms(kind: str, cost: float | None, reference: Reference | None) -> Terms | None:
    """What an instance adds to the two sums whose ratio is the gap of many, if it has a gap.

    That is the mean of their gaps, or for some problems the gap of their mean.
    """
    if cost is not None and reference and kind in GAP_OF_MEANS:
        return 100 * (cost - reference.cost), reference.cost
    gap = gap_percent(kind, cost, reference)
    return None if gap is None else (gap, 1.0)
