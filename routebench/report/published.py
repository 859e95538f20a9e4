"""The papers' figures."""

import csv
import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from routebench.datasets.named_sets import set_size
from routebench.options import split_spec
from routebench.report.summary import Row

FINAL_CITATION = (
    "the final of the EURO Meets NeurIPS 2022 competition, with hindsight and ICD from Lan et al. "
    "(2024)"
)
_FOLDER = Path(__file__).parent
_UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1}


@dataclass(frozen=True)
class Paper:
    citation: str
    hardware: str
    reference: str
    decimals: list[int]  # of a cost and of a gap
    tables: dict[str, dict[str, str]]  # by title, from column title to problem
    splits_time: bool = True  # into network + search
    caveats: dict[str, str] = field(default_factory=dict)  # by problem


@dataclass(frozen=True)
class PublishedRow:
    """Figures are text, as printed, and empty where the paper has none."""

    paper: str
    problem: str
    method: str
    cost: str
    gap: str
    elapsed: str  # for the whole set
    beside: str

    @property
    def instances(self) -> int:
        return set_size(self.problem)

    @property
    def elapsed_seconds(self) -> float:
        parts = re.findall(r"(\d+)([hms])", self.elapsed)
        return float(sum(int(count) * _UNIT_SECONDS[unit] for count, unit in parts))

    @property
    def seconds_each(self) -> float | None:
        """Unknown for a method that ran on several processors at once."""
        is_serial = self.method.startswith(("AM ", "DPDP "))
        return self.elapsed_seconds / self.instances or None if is_serial else None


@cache
def papers() -> dict[str, Paper]:
    data = tomllib.loads((_FOLDER / "papers.toml").read_text("utf-8"))
    return {name: Paper(**fields) for name, fields in data.items()}


@cache
def published_rows() -> list[PublishedRow]:
    return [PublishedRow(**row) for row in _read("published.csv")]


@cache
def final_costs() -> dict[str, dict[str, float]]:
    """For the digest of each of the competition's final cases, each published policy's cost."""
    return {
        row.pop("digest"): {policy: float(cost) for policy, cost in row.items()}
        for row in _read("published_final.csv")
    }


def published_beside(problem: str, rows: list[Row]) -> list[PublishedRow]:
    def matches(spec: str, row: Row) -> bool:
        name, options = split_spec(spec)
        ours = {key: str(value) for key, value in row.sample.options.items()}
        return row.family == name and options.items() <= ours.items()

    return [
        one
        for one in published_rows()
        if one.problem == problem and one.beside and any(matches(one.beside, row) for row in rows)
    ]


def _read(name: str) -> list[dict[str, str]]:
    with (_FOLDER / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
