"""`routebench check` and `routebench generate`."""

import sys
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from routebench import defaults
from routebench.cli.common import Limit, Offset
from routebench.errors import InputError, warn


class SetFormat(StrEnum):
    vrplib = auto()
    tsplib = auto()
    npz = auto()


def check(
    instance: Annotated[str, typer.Argument(help="An instance file, or a set with --offset.")],
    solution: Annotated[Path, typer.Argument(help="Routes, a tour or a list of nodes.")],
    offset: Annotated[
        int | None, typer.Option(metavar="N", help="Which instance of a set, from 0.")
    ] = None,
) -> None:
    """Print the cost of a solution file.

    If it is infeasible, print the violated constraint and exit with 1.
    """
    from routebench.datasets import load_problem
    from routebench.datasets.file_sets import naming
    from routebench.datasets.files.solutions import read_solution
    from routebench.problems import Infeasible, convention

    cases = load_problem(instance, offset or 0, 2 if offset is None else 1).cases
    if len(cases) > 1:
        raise InputError(f"{instance} holds several instances. Choose one with --offset.")
    problem = cases[0].instance
    with naming(solution):
        found = read_solution(solution, problem)
    try:
        cost = found.price(problem)
    except Infeasible as violation:
        print(f"Infeasible: {violation}.")
        raise typer.Exit(1) from None
    print(f"Feasible for this {convention(problem.kind, problem.rounding)}.", file=sys.stderr)
    if found.stated_cost is not None and not found.states(cost):
        warn(f"{solution} states another cost, {found.stated_cost:.12g}.")
    print(f"{cost:.15g}")


def generate(
    problem: Annotated[str, typer.Option(metavar="NAME|PATH", help="A set, a file or a folder.")],
    output: Annotated[
        Path | None, typer.Option(metavar="PATH", help="[default: datasets/<problem>]")
    ] = None,
    format: Annotated[
        SetFormat | None,
        typer.Option(help="vrplib and tsplib are one format.  [default: npz for *.npz, or vrplib]"),
    ] = None,
    limit: Limit = str(defaults.LIMIT),
    offset: Offset = 0,
) -> None:
    """Write a set as TSPLIB or VRPLIB files, or as one npz."""
    from routebench.datasets import load_problem
    from routebench.datasets.generate import write_set
    from routebench.datasets.problem_set import parse_limit
    from routebench.paths import file_name

    loaded = load_problem(problem, offset, parse_limit(limit))
    as_npz = format is SetFormat.npz or (not format and bool(output and output.suffix == ".npz"))
    output = output or Path("datasets", file_name(Path(loaded.name).name.replace(":", ",")))
    if as_npz and output.suffix != ".npz":
        output = output.with_name(f"{output.name}.npz")
    write_set(loaded, output, as_npz)
    print(f"Wrote {len(loaded.cases):,} instance(s) of {loaded.name} to {output}.")
