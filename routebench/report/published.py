"""The papers' rows that belong beside ours."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from routebench.report.summary import Row

_UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1}


@dataclass(frozen=True)
class PublishedRow:
    problem: str
    solver: str
    method: str
    cost: float
    gap: float
    reference: str
    elapsed: str  # for the whole set, as printed
    hardware: str
    citation: str
    instances: int
    parallel: bool = False  # if so, the elapsed time gives no time for one solve
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def elapsed_seconds(self) -> float:
        parts = re.findall(r"(\d+)([hms])", self.elapsed)
        return float(sum(int(count) * _UNIT_SECONDS[unit] for count, unit in parts))


def published_beside(problem: str, rows: list[Row]) -> list[PublishedRow]:
    return [
        published
        for published in _all_rows()
        if published.problem == problem
        and any(
            row.sample.solver.partition(":")[0] == published.solver
            and published.options.items() <= row.sample.options.items()
            for row in rows
        )
    ]


@cache
def _all_rows() -> list[PublishedRow]:
    data = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return [PublishedRow(**data["sources"][row.pop("source")], **row) for row in data["rows"]]
