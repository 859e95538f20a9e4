"""Reads a CSV with a row for each node, as spreadsheets save it. The first row is the depot."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from routebench.datasets.files.fields import Fields
from routebench.datasets.files.text import MAX_NODES, is_number
from routebench.errors import InputError, warn

_DELIMITERS = ",;\t|"
_HEADER_SEARCH_ROWS = 50
# Headings are compared in lower case, without punctuation or a unit in brackets.
_HEADINGS = {
    "x": ("x", "xcoord", "xcoordinate", "coordx", "easting"),
    "y": ("y", "ycoord", "ycoordinate", "coordy", "northing"),
    "latitude": ("lat", "latitude"),
    "longitude": ("lon", "lng", "long", "longitude"),
    "demand": ("demand", "demands", "quantity", "qty"),
    "opens": ("open", "opens", "ready", "readytime", "earliest", "twearly", "twstart"),
    "closes": ("close", "closes", "due", "duedate", "duetime", "latest", "twlate", "twend"),
    "service": ("service", "servicetime", "serviceduration"),
    "capacity": ("capacity", "vehiclecapacity"),
    "prize": ("prize", "prizes", "expectedprize"),
    "real prize": ("realprize",),
    "penalty": ("penalty", "penalties"),
    "label": ("", "id", "no", "index", "node", "name", "label", "customer", "custno", "city"),
}
_COLUMNS = {heading: column for column, headings in _HEADINGS.items() for heading in headings}
_BLANKS = {"demand": 0.0, "opens": 0.0, "closes": np.inf, "service": 0.0, "capacity": np.nan}
_BLANKS |= {"prize": 0.0, "real prize": 0.0, "penalty": 0.0}
_MARKS = {"point": ".", "comma": ","}


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_spreadsheet(text: str, decimal: str | None) -> Fields:
    try:
        delimiter, columns, rows = _find_table(text)
    except csv.Error as error:
        raise InputError(f"it is not a valid CSV ({error}).") from None
    if not 1 <= len(rows) <= MAX_NODES:
        raise InputError(f"it must have from 1 to {MAX_NODES:,} rows of nodes, not {len(rows):,}.")
    if columns.keys() & {"demand", "opens", "closes", "prize"}:
        _require_depot_first(rows)
    cells = {name: [row.cells[k] for row in rows] for name, k in columns.items()}
    mark = _MARKS[decimal] if decimal else _decimal_mark(cells, rows, delimiter)
    data = {name: _parse_column(name, texts, rows, mark) for name, texts in cells.items()}

    planar = "x" in data and "y" in data
    axes = ("x", "y") if planar else ("latitude", "longitude")
    fields = Fields(
        np.column_stack([data[axis] for axis in axes]),
        "exact" if planar else "haversine",
        demands=data.get("demand"),
        service=data.get("service"),
        prizes=data.get("prize"),
        penalties=data.get("penalty"),
        real_prizes=data.get("real prize"),
        lines=[row.line for row in rows],
    )
    if "opens" in data or "closes" in data:
        ends = [data.get(end, np.full(len(rows), _BLANKS[end])) for end in ("opens", "closes")]
        fields.windows = np.column_stack(ends)
    if capacities := {value for value in data.get("capacity", ()) if not np.isnan(value)}:
        if len(capacities) > 1:
            raise InputError("its capacity column varies, but all vehicles must be alike.")
        fields.capacity = capacities.pop()
    return fields


def _find_table(text: str) -> tuple[str, dict[str, int], list[_Row]]:
    """The delimiter, the position of each known column, and the rows of nodes."""

    def read(delimiter: str) -> Iterator[_Row]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        return (_Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)

    for delimiter in _DELIMITERS:
        rows = read(delimiter)
        for header in islice(rows, _HEADER_SEARCH_ROWS):  # numpy writes it as a comment
            names = [_column_name(cell) for cell in header.cells]
            if {"x", "y"} <= set(names) or {"latitude", "longitude"} <= set(names):
                nodes = [row for row in rows if _has_content(row) and row.cells != header.cells]
                used = max(k for k, name in enumerate(names, 1) if name not in (None, "label"))
                return delimiter, _columns(header, names), _checked(nodes, used, len(names))
    for delimiter in ";\t,":  # a comma last, as it may be the decimal mark
        cells = next(filter(_has_content, read(delimiter)), _Row(0, [])).cells
        if len(cells) == 2 and all(is_number(cell.replace(",", ".")) for cell in cells):
            nodes = list(filter(_has_content, read(delimiter)))
            return delimiter, {"x": 0, "y": 1}, _checked(nodes, 2, 2)
    raise InputError(
        "it has no header row that names the columns x and y (or lat and lon), separated by "
        "commas, semicolons or tabs."
    )


def _has_content(row: _Row) -> bool:
    """Not blank, and no comment. A row of numbers whose label starts with # is a node."""
    is_comment = row.cells and row.cells[0].startswith("#")
    return any(re.match(r"[+-]?\d", cell) for cell in row.cells) if is_comment else any(row.cells)


def _column_name(heading: str) -> str | None:
    return _COLUMNS.get(re.sub(r"[(\[].*[)\]]|[\W_]", "", heading.lower()))


def _columns(header: _Row, names: list[str | None]) -> dict[str, int]:
    known = [name for name in names if name not in (None, "label")]
    for name in known:
        if known.count(name) > 1:
            raise InputError(f"line {header.line}: two columns give the {name}.")
    if unknown := [cell for cell, name in zip(header.cells, names, strict=True) if name is None]:
        warn(
            f"The CSV column(s) {', '.join(map(repr, unknown))} are not used. "
            "Those used are x, y, lat, lon, demand, capacity, opens, closes, service, "
            "prize, penalty and real prize."
        )
    return {name: names.index(name) for name in known if name}


def _checked(rows: list[_Row], used: int, width: int) -> list[_Row]:
    """Checks that each row is a node, with cells for the `used` first of `width` headings."""
    for row in rows:
        if any(row.cells[width:]):
            raise InputError(
                f"line {row.line}: {len(row.cells)} cells under {width} headings. "
                "Is a comma both the separator and the decimal mark?"
            )
        if len(row.cells) < used:
            raise InputError(f"line {row.line}: {len(row.cells)} cell(s) under {width} headings.")
    if rows and any(re.fullmatch(r"(grand )?(totals?|sum):?", c.lower()) for c in rows[-1].cells):
        raise InputError(f"line {rows[-1].line}: this looks like a total. Remove or rename it.")
    return rows


def _require_depot_first(rows: list[_Row]) -> None:
    depots = [row.line for row in rows if "depot" in map(str.lower, row.cells)]
    if depots and depots != [rows[0].line]:
        raise InputError(
            f"line {depots[-1]}: there may be one depot, and it must be the first row."
        )


def _decimal_mark(cells: dict[str, list[str]], rows: list[_Row], delimiter: str) -> str:
    """The mark that the numbers prove, or else the one usual with the delimiter."""
    doubtful = []  # such as 1,234: a fraction to some, a thousand to others
    for texts in cells.values():
        for row, text in zip(rows, texts, strict=True):
            marks = re.findall("[.,]", text)
            if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text):
                doubtful.append((row.line, text, marks[0]))
            elif len(marks) > 1 and len(set(marks)) == 1:
                return "," if marks[0] == "." else "."  # only the grouping mark repeats
            elif marks:
                return marks[-1]
    usual = "," if delimiter == ";" else "."
    for line, text, mark in doubtful:
        if mark != usual:
            raise InputError(
                f"line {line}: {text!r} could be a fraction or a number over a thousand. "
                "Add :decimal=point or :decimal=comma to the path."
            )
    return usual


def _parse_column(name: str, texts: list[str], rows: list[_Row], mark: str) -> np.ndarray:
    grouping = "," if mark == "." else "."
    grouped = re.compile(rf"[+-]?[1-9]\d{{0,2}}([{grouping}\s'\u2019]\d{{3}})+([{mark}]\d*)?")
    values = []
    for row, cell in zip(rows, texts, strict=True):
        text = cell.replace("\N{MINUS SIGN}", "-")
        if grouped.fullmatch(text):
            text = re.sub(rf"[^\d{mark}+-]", "", text)
        if not text and name in _BLANKS:
            values.append(_BLANKS[name])
        elif grouping not in text and is_number(number := text.replace(mark, ".")):
            values.append(float(number))
        else:
            reason = f" (the decimal mark here is {mark!r})" if grouping in text else ""
            reason = " (times are numbers, in the unit of distance)" if ":" in text else reason
            raise InputError(f"line {row.line}: the {name} {cell[:40]!r} is not a number{reason}.")
    return np.array(values)
