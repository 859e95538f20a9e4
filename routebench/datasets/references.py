"""The shipped reference costs, looked up by instance content."""

import csv
import tomllib
from functools import cache
from pathlib import Path

from routebench.datasets.problem_set import Reference

FOLDER = Path(__file__).parent / "reference_costs"


@cache
def shipped_references() -> dict[str, Reference]:
    """Every shipped reference, by the digest of its instance."""
    references = {}
    for stem, table in tomllib.loads((FOLDER / "index.toml").read_text("utf-8")).items():
        with (FOLDER / f"{stem}.csv").open(encoding="utf-8", newline="") as file:
            rows = csv.reader(file)
            next(rows)
            for _, digest, cost in rows:
                references[digest] = Reference(float(cost), table["source"])
    return references


def reference_for(digest: str, supplied: Reference | None) -> Reference | None:
    """The shipped reference of an instance, unless the one that came with it is better."""
    known = [found for found in (shipped_references().get(digest), supplied) if found]
    return min(known, key=lambda reference: reference.cost, default=None)


def gap_percent(cost: float | None, reference: Reference | None) -> float | None:
    """How much worse `cost` is than the reference. Undefined against a reference of zero."""
    if cost is None or reference is None:
        return None
    if reference.cost == 0:
        return 0.0 if cost == 0 else None
    return 100 * (cost / reference.cost - 1)
