"""`routebench doctor`, `conform` and `regress`: do the solvers work?"""

from typing import Annotated

import typer

from routebench import defaults
from routebench.cli.common import ResultsFolder
from routebench.errors import InputError

_COLOURS = {
    "ok": "green",
    "missing": "yellow",
    "skipped": "yellow",
    "broken": "red",
    "failed": "red",
}

Solvers = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Only this solver. Repeatable.")
]


def doctor(solver: Solvers = None) -> None:
    """Try every solver, and say how to install missing ones.

    Each really solves a tiny instance. Exits with 1 if one is installed but does not work.
    """
    from routebench.runner.health import examine
    from routebench.solvers.registry import all_solvers, make_solver

    states = []
    for made in [make_solver(spec) for spec in solver or all_solvers()]:
        health = examine(made)
        states.append(health.state)
        title = f"{made.label:20}{health.backend}"
        _show(health.state, title, [health.finding, f"Licence: {made.licence}"])
    if "broken" in states:
        raise typer.Exit(1)


def conform(solver: Annotated[str, typer.Argument(help="A solver, with any options.")]) -> None:
    """Try one solver on awkward instances, twice with one seed, and under a time limit.

    Exits with 1 if it fails a check.
    """
    from routebench.runner.conformance import conformance
    from routebench.solvers import make_solver

    failed = False
    for check in conformance(make_solver(solver)):
        _show("failed" if check.faults else "ok", check.title, check.faults)
        failed |= bool(check.faults)
    raise typer.Exit(failed)


def regress(
    solver: Solvers = None,
    update: Annotated[bool, typer.Option("--update", help="Rewrite the baseline.")] = False,
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Solve small instances afresh with every solver, and compare with the baseline.

    Exits with 1 if a solution is missing or infeasible, or worse than the tolerance allows.
    """
    from routebench.runner import regression
    from routebench.solvers.registry import all_solvers, make_solver

    if any(":" in name for name in solver or ()):
        raise InputError("regress chooses the options itself; give a solver's name alone.")
    names = [make_solver(name).name for name in solver or all_solvers()]
    baseline, failed = regression.read_baseline(results, may_be_missing=update), False
    # A solver that has vanished, or no longer loads, is a regression too.
    lost = [] if solver else sorted(baseline.keys() - set(names))
    updated = {name: costs for name, costs in baseline.items() if name not in lost}
    for name in lost * (not update):
        _show("failed", f"{name:20}is in the baseline, and cannot be loaded", [])
        failed = True
    for found in regression.regress(names, baseline, compare=not update):
        counted = f"{found.compared} within {found.tolerance:g}%"
        summary = f"{len(found.costs)} recorded" if update else counted
        if found.faults:
            _show("failed", f"{found.solver:20}tolerance {found.tolerance:g}%", found.faults)
        elif found.skipped:
            _show("skipped", f"{found.solver:20}{found.skipped}", [])
        else:
            _show("ok", f"{found.solver:20}{summary}", [found.remark] if found.remark else [])
        failed |= bool(found.faults)
        updated |= {found.solver: found.costs} if found.costs else {}
    if update and not failed:
        regression.write_baseline(results, updated)
        typer.echo(f"Wrote {results / regression.FILE_NAME}.")
    raise typer.Exit(failed)


def _show(state: str, title: str, lines: list[str]) -> None:
    typer.echo(f"{typer.style(f'{state:8}', fg=_COLOURS[state])}{title}".rstrip())
    for line in lines:
        typer.echo(f"{'':8}{line}")
