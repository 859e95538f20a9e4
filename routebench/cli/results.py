"""`routebench table` and `routebench export`."""

import sys
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from routebench import defaults
from routebench.cli.common import ResultsFolder
from routebench.errors import InputError
from routebench.paths import require_new

if TYPE_CHECKING:
    from routebench.runner.store import Results

Problems = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Only this problem. Repeatable.")
]


class TableFormat(StrEnum):
    terminal = auto()
    markdown = auto()
    csv = auto()
    json = auto()


class ExportFormat(StrEnum):
    jsonl = auto()
    csv = auto()
    parquet = auto()
    solutions = auto()


def table(
    problem: Problems = None,
    format: Annotated[TableFormat, typer.Option(help="How to print it.")] = TableFormat.terminal,
    shared: Annotated[
        bool, typer.Option("--shared", help="Use only the instances that all rows were run on.")
    ] = False,
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Print the cost, gap and time of stored results."""
    from routebench.report.solves import read_selection

    print_table(read_selection(results, problem or ()), format, shared)


def print_table(results: "Results", format: TableFormat, shared: bool = False) -> None:
    from routebench.report import formats
    from routebench.report.summary import summarise
    from routebench.report.table import build_table, table_records

    rows = summarise(results, shared)
    if format in (TableFormat.csv, TableFormat.json):
        encode = formats.csv_text if format is TableFormat.csv else formats.json_text
        sys.stdout.write(encode(table_records(rows)))
        return
    tables = [build_table(problem, its_rows) for problem, its_rows in rows.items()]
    if format is TableFormat.markdown:
        sys.stdout.write(formats.markdown(tables))
    else:
        formats.print_terminal(tables)


def export(
    problem: Problems = None,
    format: Annotated[
        ExportFormat | None, typer.Option(help="[default: the output's ending, or jsonl]")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A new file or folder.  [default: stdout]")
    ] = None,
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Write one row for each stored solve, with its solution.

    The format `solutions` writes a folder of VRPLIB .sol and TSPLIB .tour files.
    """
    from routebench.report import formats
    from routebench.report.solves import read_selection, solve_rows

    ending = output.suffix[1:].lower() if output else "jsonl"
    format = format or ExportFormat.__members__.get(ending)
    if format is None:
        raise InputError(f"The ending of {output} names no format. Choose one with --format.")
    rows = solve_rows(read_selection(results, problem or ()))
    if output:
        require_new(output)
    if format in (ExportFormat.parquet, ExportFormat.solutions):
        if output is None:
            raise InputError(f"The format {format} cannot be printed. Name a path with --output.")
        write = formats.write_parquet if format is ExportFormat.parquet else formats.write_solutions
        write(rows, output)
        return
    text = formats.csv_text(rows) if format is ExportFormat.csv else formats.json_lines(rows)
    if output:
        output.write_text(text, "utf-8")
    else:
        sys.stdout.write(text)
