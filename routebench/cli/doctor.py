"""`routebench doctor`."""

from typing import Annotated

import typer

_COLOURS = {"ok": "green", "missing": "yellow", "broken": "red"}


def doctor(
    solver: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this solver. Repeatable.")
    ] = None,
) -> None:
    """Try every solver, and say how to install missing ones.

    Each really solves a tiny instance. Exits with 1 if one is installed but does not work.
    """
    from routebench.runner.health import examine
    from routebench.solvers.registry import SOLVERS, make_solver

    states = []
    for made in [make_solver(spec) for spec in solver or SOLVERS]:
        health = examine(made)
        states.append(health.state)
        state = typer.style(f"{health.state:8}", fg=_COLOURS[health.state])
        typer.echo(f"{state}{made.label:20}{health.backend}".rstrip())
        typer.echo(f"{'':8}{health.finding}\n{'':8}Licence: {made.licence}")
    if "broken" in states:
        raise typer.Exit(1)
