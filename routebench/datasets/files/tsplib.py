"""Reads TSPLIB, VRPLIB and OPLib instances.

The vrplib package is not used for this: it drops node numbers and line numbers, checks no count,
and lacks GEO, ATT and most matrix forms.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from routebench.datasets.files.fields import Fields
from routebench.datasets.files.text import (
    MAX_MATRIX_NODES,
    MAX_NODES,
    Line,
    is_number,
    number_rows,
    numbers,
    whole_number,
)
from routebench.errors import InputError
from routebench.problems.distances import Rounding

WEIGHT_TYPES: dict[str, Rounding] = {
    "EUC_2D": "nearest",
    "CEIL_2D": "ceil",
    "FLOOR_2D": "floor",
    "ATT": "att",
    "GEO": "geo",
    "EXPLICIT": "explicit",
}
# A comment of ours, which lets a file that other programs can read give back the exact instance.
MARKER = "routebench rounding={rounding} scale=1e{exponent}"
_MARKER = re.compile(r"routebench rounding=(exact|nearest|truncate1) scale=1e(-?\d{1,3})\b", re.I)

_KINDS = {"TSP": "tsp", "ATSP": "atsp", "TSPTW": "tsptw", "CVRP": "cvrp", "ACVRP": "cvrp"}
_KINDS |= {"VRP": "cvrp", "VRPTW": "vrptw", "CVRPTW": "vrptw", "SDVRP": "sdvrp"}
_KINDS |= {"OP": "op", "PCTSP": "pctsp", "SPCTSP": "spctsp"}
# For each triangular form: whether it lists the upper triangle row by row (or, the same thing,
# the lower by column), and how far from the diagonal it starts.
_TRIANGLES = {
    "UPPER_ROW": (True, 1),
    "LOWER_COL": (True, 1),
    "UPPER_DIAG_ROW": (True, 0),
    "LOWER_DIAG_COL": (True, 0),
    "LOWER_ROW": (False, 1),
    "UPPER_COL": (False, 1),
    "LOWER_DIAG_ROW": (False, 0),
    "UPPER_DIAG_COL": (False, 0),
}
_DESCRIPTIVE = {"NAME", "COMMENT", "DISPLAY_DATA_TYPE", "NODE_COORD_TYPE", "DISPLAY_DATA_SECTION"}
_DESCRIPTIVE |= {"TSPSOL"}  # OPLib: the length of the tour through every node
_UNDERSTOOD = {
    *("TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT", "CAPACITY", "VEHICLES"),
    *("SERVICE_TIME", "NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DEMAND_SECTION"),
    *("TIME_WINDOW_SECTION", "SERVICE_TIME_SECTION", "DEPOT_SECTION"),
    *("COST_LIMIT", "MIN_SCORE", "NODE_SCORE_SECTION", "PENALTY_SECTION", "REAL_SCORE_SECTION"),
}
_MEANINGS = {"DISTANCE": "a route length limit", "FIXED_EDGES_SECTION": "fixed edges"}
_KEYWORD = re.compile(r"([A-Za-z]\w*)\s*:?\s*(.*)")


@dataclass
class Entry:
    """A keyword's line, with the value after it or the data lines below it."""

    line: Line
    value: str
    data: list[Line] = field(default_factory=list)


def looks_like_tsplib(lines: list[Line]) -> bool:
    starts = (line.text.upper() for line in lines[:200])
    return any(text.startswith(("DIMENSION", "NODE_COORD_SECTION", "TYPE")) for text in starts)


def split_entries(lines: list[Line]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    section = None
    for line in lines:
        match = _KEYWORD.match(line.text)
        if match is None or is_number(match[1]):  # "nan" is data
            if section is None:
                raise line.error(f"expected a keyword, found {line.text[:40]!r}.")
            section.data.append(line)
            continue
        keyword, entry = match[1].upper(), Entry(line, match[2])
        if keyword == "EOF":
            break
        if keyword == "COMMENT" and keyword in entries:
            entry.value += f" {entries[keyword].value}"
        elif keyword in entries:
            raise line.error(f"{keyword} appears a second time.")
        entries[keyword] = entry
        section = entry if keyword.endswith("_SECTION") else None
        if section and entry.value:
            section.data.append(Line(line.number, entry.value))
    return entries


def read_tsplib(lines: list[Line]) -> Fields:
    return _Reader(split_entries(lines), lines[-1]).fields()


class _Reader:
    def __init__(self, entries: dict[str, Entry], last: Line) -> None:
        self.entries, self.last = entries, last
        for keyword, entry in entries.items():
            if keyword not in _UNDERSTOOD | _DESCRIPTIVE:
                meaning = _MEANINGS.get(keyword, "it may change the problem")
                raise entry.line.error(f"{keyword[:40]} is not supported ({meaning}).")
        dimension = self.require("DIMENSION")
        self.nodes = whole_number(dimension.line, dimension.value, "DIMENSION", MAX_NODES)
        self.marker = _MARKER.search(entries["COMMENT"].value) if "COMMENT" in entries else None
        self.exponent = -int(self.marker[2]) if self.marker else 0
        self.first_number: int | None = None

    def fields(self) -> Fields:
        kind = _KINDS[self.choice("TYPE", _KINDS)] if "TYPE" in self.entries else None
        rounding = WEIGHT_TYPES[self.choice("EDGE_WEIGHT_TYPE", WEIGHT_TYPES)]
        if rounding == "explicit":
            fields = Fields(self.matrix(), rounding)
        elif entry := self.entries.get("EDGE_WEIGHT_SECTION"):
            raise entry.line.error("EDGE_WEIGHT_SECTION needs EDGE_WEIGHT_TYPE : EXPLICIT.")
        else:
            fields = Fields(self.section("NODE_COORD_SECTION", "x, y", self.exponent), rounding)
        if kind in ("cvrp", "vrptw", "sdvrp") or "DEMAND_SECTION" in self.entries:
            fields.demands = self.section("DEMAND_SECTION", "demand")[:, 0]
        if kind in ("tsptw", "vrptw") or "TIME_WINDOW_SECTION" in self.entries:
            fields.windows = self.section("TIME_WINDOW_SECTION", "opens, closes", self.exponent)
            fields.service = self.service()
        self.add_prizes(fields, kind)
        if kind == "sdvrp" or (fields.demands is None and fields.windows is None):
            fields.kind = kind  # files with more sections than their TYPE admits are common
        fields.capacity = self.number("CAPACITY")
        if entry := self.entries.get("VEHICLES"):
            fields.vehicles = whole_number(entry.line, entry.value, "VEHICLES", 10**9)
        if rounding == "nearest" and fields.demands is not None and fields.windows is not None:
            fields.rounding = "truncate1"  # what CVRPLIB's best known VRPTW costs use
        if self.marker and rounding == "nearest":
            fields.rounding = self.marker[1].lower()  # type: ignore[assignment]
            fields.rounding_is_deliberate = True
        fields.first_number = 1 if self.first_number is None else self.first_number
        self.check_depot(fields.first_number)
        for keyword in ("DISPLAY_DATA_SECTION", "NODE_COORD_SECTION") * (rounding == "explicit"):
            with suppress(InputError):  # beside a matrix they play no part in the problem
                fields.display = self.section(keyword, "x, y")
        return fields

    def add_prizes(self, fields: Fields, kind: str | None) -> None:
        if kind in ("op", "pctsp", "spctsp") or "NODE_SCORE_SECTION" in self.entries:
            fields.prizes = self.section("NODE_SCORE_SECTION", "score")[:, 0]
        if kind in ("pctsp", "spctsp") or "PENALTY_SECTION" in self.entries:
            fields.penalties = self.section("PENALTY_SECTION", "penalty", self.exponent)[:, 0]
        if kind == "spctsp" or "REAL_SCORE_SECTION" in self.entries:
            fields.real_prizes = self.section("REAL_SCORE_SECTION", "real score")[:, 0]
        fields.max_length = self.number("COST_LIMIT", self.exponent)
        fields.min_prize = self.number("MIN_SCORE")

    def require(self, keyword: str) -> Entry:
        if keyword not in self.entries:
            raise self.last.error(f"the file ends without {keyword}.")
        return self.entries[keyword]

    def choice(self, keyword: str, valid: dict) -> str:
        entry = self.require(keyword)
        value = (entry.value.upper().split() or [""])[0]
        if value not in valid:
            raise entry.line.error(
                f"{keyword} {value[:40]!r} is not supported. Valid: {', '.join(valid)}."
            )
        return value

    def number(self, keyword: str, exponent: int = 0) -> float | None:
        if (entry := self.entries.get(keyword)) is None:
            return None
        return float(number_rows([Line(entry.line.number, entry.value)], keyword, exponent)[0, 0])

    def section(self, keyword: str, columns: str, exponent: int = 0) -> np.ndarray:
        """The values of a section with a line for each node, in the order of the nodes."""
        entry = self.require(keyword)
        rows = number_rows(entry.data, f"node, {columns}")
        if len(rows) != self.nodes:
            where = entry.data[: self.nodes + 1][-1] if entry.data else entry.line
            raise where.error(f"{keyword} has {len(rows)} nodes, but DIMENSION is {self.nodes}.")
        if self.first_number is None:
            self.first_number = 0 if rows[:, 0].min() == 0 else 1
        order = rows[:, 0].argsort(kind="stable")
        misplaced = rows[order, 0] != np.arange(self.nodes) + self.first_number
        if misplaced.any():
            raise entry.data[order[misplaced.argmax()]].error(
                f"{keyword} must number its nodes from {self.first_number} to "
                f"{self.nodes - 1 + self.first_number}, each once."
            )
        if exponent:
            rows = numbers(entry.data, exponent).reshape(rows.shape)
        return rows[order, 1:]

    def matrix(self) -> np.ndarray:
        nodes = self.nodes
        if nodes > MAX_MATRIX_NODES:
            raise InputError(f"a matrix may have {MAX_MATRIX_NODES:,} nodes, not {nodes:,}.")
        form = self.choice("EDGE_WEIGHT_FORMAT", {"FULL_MATRIX": None, **_TRIANGLES})
        entry = self.require("EDGE_WEIGHT_SECTION")
        values = numbers(entry.data, self.exponent)  # a stream: line breaks mean nothing
        upper, offset = _TRIANGLES.get(form, (True, 0))
        expected = nodes**2 if form == "FULL_MATRIX" else nodes * (nodes + 1 - 2 * offset) // 2
        if len(values) != expected:
            raise (entry.data or [entry.line])[-1].error(
                f"EDGE_WEIGHT_SECTION ends after {len(values):,} numbers, but {form} of "
                f"DIMENSION {nodes} has {expected:,}."
            )
        if form == "FULL_MATRIX":
            return values.reshape(nodes, nodes)
        matrix = np.zeros((nodes, nodes))
        matrix[np.triu_indices(nodes, offset) if upper else np.tril_indices(nodes, -offset)] = (
            values
        )
        return matrix + matrix.T

    def service(self) -> np.ndarray:
        if "SERVICE_TIME_SECTION" in self.entries:
            return self.section("SERVICE_TIME_SECTION", "service time", self.exponent)[:, 0]
        each = self.number("SERVICE_TIME", self.exponent) or 0.0
        return np.append(0.0, np.full(self.nodes - 1, each))

    def check_depot(self, first_number: int) -> None:
        if entry := self.entries.get("DEPOT_SECTION"):
            depots = [depot for depot in numbers(entry.data) if depot != -1]
            if depots != [first_number]:
                listed = ", ".join(f"{depot:g}" for depot in depots[:10]) or "nothing"
                raise entry.line.error(
                    f"DEPOT_SECTION lists {listed}; only one depot, node {first_number}, "
                    "is supported."
                )
