"""`routebench table`, `compare`, `export` and `import`."""

import sys
from collections.abc import Callable
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from routebench import defaults
from routebench.cli.common import (
    Limit,
    Offset,
    Problems,
    Reference,
    ResultsFolder,
    Shared,
    typed_command,
)
from routebench.errors import InputError
from routebench.paths import require_new, write_whole

if TYPE_CHECKING:
    from routebench.report.table import Table
    from routebench.runner.store import Results


class TableFormat(StrEnum):
    terminal = auto()
    markdown = auto()
    latex = auto()
    csv = auto()
    json = auto()


class ExportFormat(StrEnum):
    jsonl = auto()
    csv = auto()
    parquet = auto()
    solutions = auto()


Format = Annotated[TableFormat, typer.Option(help="How to print it.")]


def table(
    problem: Problems = None,
    paper: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="As am, dpdp, dpdp-talk or euro-neurips lays it out."),
    ] = None,
    format: Format = TableFormat.terminal,
    shared: Shared = False,
    reference: Reference = defaults.REFERENCE,
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Print the cost, gap and time of stored results."""
    from routebench.report.solves import read_selection

    found = read_selection(results, problem or (), may_be_empty=bool(paper))
    print_table(found, format, paper, shared, reference)


def print_table(
    results: "Results",
    format: TableFormat = TableFormat.terminal,
    paper: str | None = None,
    shared: bool = False,
    reference: str = defaults.REFERENCE,
) -> None:
    from routebench.report.paper_tables import paper_records, paper_rows, paper_tables
    from routebench.report.summary import summarise
    from routebench.report.table import build_table, table_records

    if paper:
        rows = paper_rows(paper, results, shared, reference)
        if not rows:
            print("No stored result is for this paper's instances.", file=sys.stderr)
        _print(format, lambda: paper_tables(paper, rows), lambda: paper_records(paper, rows))
        return
    rows = summarise(results, shared, reference)
    _print(format, lambda: list(map(build_table, rows, rows.values())), lambda: table_records(rows))


def _print(
    format: TableFormat,
    tables: Callable[[], list["Table"]],
    records: Callable[[], list[dict[str, Any]]],
) -> None:
    from routebench.report import formats
    from routebench.report.latex import latex

    if format is TableFormat.terminal:
        formats.print_terminal(tables())
    elif format in (TableFormat.markdown, TableFormat.latex):
        sys.stdout.write((latex if format is TableFormat.latex else formats.markdown)(tables()))
    else:
        encode = formats.csv_text if format is TableFormat.csv else formats.json_text
        sys.stdout.write(encode(records()))


def compare(
    a: Annotated[str, typer.Argument(help="A row: its solver, or its label in the table.")],
    b: Annotated[list[str], typer.Argument(help="The rows to compare it with.")],
    problem: Problems = None,
    format: Format = TableFormat.terminal,
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Compare rows instance by instance, with Wilcoxon's test."""
    from routebench.report.comparison import comparison_table, comparisons
    from routebench.report.solves import read_selection
    from routebench.report.summary import summarise

    records = comparisons(summarise(read_selection(results, problem or ())), a, b)
    _print(format, lambda: [comparison_table(records)], lambda: records)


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
    rows = solve_rows(read_selection(results, problem or (), whole=True))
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
        write_whole(output, text.encode())
    else:
        sys.stdout.write(text)


def import_solutions(
    source: Annotated[
        Path, typer.Argument(help="A folder with a file named after each instance, or a .jsonl.")
    ],
    solver: Annotated[str, typer.Option(metavar="NAME", help="What to call the row.")],
    problem: Annotated[str, typer.Option(metavar="NAME|PATH", help="What they solve.")],
    limit: Limit = str(defaults.LIMIT),
    offset: Offset = 0,
    seed: Annotated[int, typer.Option(metavar="N", help="That solver's seed.")] = defaults.SEED,
    hardware: Annotated[
        str, typer.Option(metavar="TEXT", help="Where they were computed.")
    ] = "unknown hardware",
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Check and store solutions that were computed elsewhere.

    A chosen instance without a solution counts as a failure, and the exit status is then 1.
    """
    from routebench.datasets import load_problem
    from routebench.datasets.problem_set import parse_limit
    from routebench.runner import importing
    from routebench.runner.messages import Settings
    from routebench.runner.run import new_run, validate_settings
    from routebench.runner.store import workspace_of

    validate_settings(Settings(seed, None, 1), None)
    loaded = load_problem(problem, offset, parse_limit(limit), workspace_of(results))
    run = new_run(typed_command(), hardware)
    found = importing.import_solutions(source, solver, loaded, seed, run, results)
    print_table(found)
    raise typer.Exit(any(solve.status != "ok" for solve in found.solves))
