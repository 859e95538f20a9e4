"""Tables and records as text or files. In every format, what a user typed stays text."""

import csv
import io
import re
from collections import Counter
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from routebench.errors import InputError, warn
from routebench.paths import file_name, write_whole
from routebench.report.table import Table

Records = list[dict[str, Any]]


def print_terminal(tables: list[Table]) -> None:
    console = Console(highlight=False)
    for table in tables:
        console.print(_plain(table.title), style="bold")
        console.print(_grid(table))
        for note in table.notes + table.commands[:1]:
            console.print(_plain(note), style="red" if note.startswith("!") else "dim")
        for command in table.commands[1:]:  # left unwrapped, so that they can be copied
            console.print(_plain(f"  {command}"), style="dim", soft_wrap=True)
        if table is not tables[-1]:
            console.print()


def _grid(table: Table) -> RichTable:
    """Grouped columns sit close, so that a paper's ten fit in 80 characters."""
    padding = 0 if table.groups else (0, 1)
    grid = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, padding=padding, collapse_padding=True)
    grid.add_column(table.header[0], overflow="fold")
    for k, title in enumerate(table.header[1:]):
        if table.groups:
            group, place = divmod(k, table.group_width)
            title = f"{'' if place else ' ' + table.groups[group]}\n{title}"
        grid.add_column(title, justify="right", no_wrap=True)
    for cells in table.measured:
        has_failures = any(cell.startswith("!") for cell in cells[1:])
        grid.add_row(*map(_plain, cells), style="red" if has_failures else None)
    for cells in table.published:
        grid.add_row(*map(_plain, cells), style="italic cyan")
    return grid


def markdown(tables: list[Table]) -> str:
    lines = []
    for table in tables:
        header = list(table.header)
        for k, group in enumerate(table.groups):
            header[1 + k * table.group_width] = f"{group}: {header[1 + k * table.group_width]}"
        rows = (header, *table.measured, *table.published)
        grid = [" | ".join(map(_escape, cells)) for cells in rows]
        grid.insert(1, " | ".join(["---", *["---:"] * (len(header) - 1)]))
        lines += [f"### {_escape(table.title)}", "", *(f"| {line} |" for line in grid), ""]
        lines += [f"- {_escape(note)}" for note in table.notes + table.commands[:1]]
        lines += [*(f"  - {_escape(command)}" for command in table.commands[1:]), ""]
    return "\n".join(lines)


def json_text(records: Records) -> str:
    return msgspec.json.format(msgspec.json.encode(records)).decode() + "\n"


def json_lines(records: Records) -> str:
    return msgspec.json.Encoder().encode_lines(records).decode()


def csv_text(records: Records) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(list(record) for record in records[:1])
    for record in records:
        writer.writerow(_not_a_formula(_flat(value)) for value in record.values())
    return text.getvalue()


def write_parquet(records: Records, path: Path) -> None:
    import pandas

    frame = pandas.DataFrame([{k: _flat(v) for k, v in record.items()} for record in records])
    try:
        write_whole(path, frame.to_parquet())
    except ImportError:
        raise InputError("Parquet needs pyarrow. Install it with: pip install pyarrow") from None


def write_solutions(records: Records, folder: Path) -> None:
    """Writes each checked solution to `<problem>/<solver>-<configuration>-seed<seed>/`."""
    from routebench.datasets.files.solutions import write_solution

    solved = [record for record in records if record["status"] == "ok"]
    copies = Counter((r["problem"], r["instance"], r["configuration"], r["seed"]) for r in solved)
    for record in solved:
        problem, instance, row, seed = key = itemgetter(
            "problem", "instance", "configuration", "seed"
        )(record)
        solver = f"{record['solver'].partition(':')[0]}-{row[:8]}-seed{seed}"
        # A file that was edited between runs has a solution for each of its contents.
        name = instance if copies[key] == 1 else f"{instance}-{record['instance_digest']}"
        stem = folder / file_name(problem) / file_name(solver) / file_name(name)
        stem.parent.mkdir(parents=True, exist_ok=True)
        write_solution(stem, record["kind"], record["solution"], record["cost"])
    if failed := len(records) - len(solved):
        warn(f"{failed} failed solve(s) have no solution file.")


def _flat(value: Any) -> Any:
    return msgspec.json.encode(value).decode() if isinstance(value, list | dict) else value


def _not_a_formula(value: Any) -> Any:
    """Spreadsheets run a cell that starts with one of these, unless a quote comes first."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def _plain(text: str) -> Text:
    return Text(printable(text))


def _escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#]|^[+-](?= ))", r"\\\1", printable(text))


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
