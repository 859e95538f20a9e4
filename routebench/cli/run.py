"""`routebench run`."""

from typing import Annotated

import typer

from routebench import defaults
from routebench.api import run_specs
from routebench.cli.common import Limit, Offset, ResultsFolder, Workers, resumable, typed_command
from routebench.cli.results import TableFormat, print_table


def run(
    solver: Annotated[
        list[str],
        typer.Option(metavar="NAME", help="A solver, such as dpdp or dpdp:beam=1000. Repeatable."),
    ],
    problem: Annotated[
        list[str],
        typer.Option(
            metavar="NAME|PATH", help="A set such as vrp100, a file or a folder. Repeatable."
        ),
    ],
    limit: Limit = str(defaults.LIMIT),
    offset: Offset = 0,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The budget for each instance.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The solvers' seed.")] = defaults.SEED,
    workers: Workers = None,
    threads: Annotated[int, typer.Option(metavar="N", help="Threads for each solve.")] = 1,
    results: ResultsFolder = defaults.RESULTS,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Repeat stored failures too.")
    ] = False,
) -> None:
    """Solve instances, store the results and print their table.

    Solves that are already stored are not repeated. Exits with 1 if any solve failed.
    """
    with resumable():
        found = run_specs(
            solver,
            problem,
            limit=limit,
            offset=offset,
            time_limit=time_limit,
            seed=seed,
            workers=workers,
            threads=threads,
            folder=results,
            retry_failed=retry_failed,
            progress=True,
            command=typed_command(),
        )
    print_table(found, TableFormat.terminal)
    if any(solve.status != "ok" for solve in found.solves):
        raise typer.Exit(1)
