"""`routebench plot` and `routebench report`."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from routebench import defaults
from routebench.cli.common import Problems, Reference, ResultsFolder, Shared
from routebench.errors import InputError
from routebench.paths import require_new, write_whole


class Plot(StrEnum):
    gap_time = "gap-time"
    anytime = auto()
    profile = auto()
    routes = auto()
    learning = auto()


Curves = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH", help="A learning curve. Repeatable.  [default: weights/*.curve.csv]"
    ),
]


def plot(
    kind: Annotated[Plot, typer.Argument(help="What to draw.")] = Plot.gap_time,
    problem: Problems = None,
    solver: Annotated[
        list[str] | None, typer.Option(metavar="ROW", help="Only this row. Repeatable.")
    ] = None,
    instance: Annotated[
        str | None, typer.Option(metavar="NAME", help="For routes.  [default: the first]")
    ] = None,
    curve: Curves = None,
    shared: Shared = False,
    reference: Reference = defaults.REFERENCE,
    output: Annotated[
        Path | None, typer.Option(metavar="PATH", help=".png, .svg or .pdf  [default: KIND.png]")
    ] = None,
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Draw gap against time, anytime curves, profiles, routes or learning curves."""
    from routebench.report.plots import figures, quality, solutions
    from routebench.report.solves import read_selection
    from routebench.report.summary import on_shared, only_rows, summarise
    from routebench.runner.store import workspace_of

    output = output or Path(f"{kind}.png")
    if (format := output.suffix[1:].lower()) not in figures.FORMATS:
        raise InputError(f"{output} must end in .png, .svg or .pdf.")
    require_new(output)
    with figures.style():
        if kind is Plot.learning:
            if not (paths := curve or _curves_here()):
                raise InputError("There is no learning curve in weights. Name one with --curve.")
            figure = quality.learning_curves(paths)
        else:
            found = read_selection(
                results, problem or (), whole=kind in (Plot.anytime, Plot.routes)
            )
            tables = only_rows(summarise(found, False, reference), solver or ())
            if shared:
                drawn = (one for rows in tables.values() for row in rows for one in row.solves)
                found = on_shared(found, drawn)
                tables = only_rows(summarise(found, False, reference), solver or ())
            if kind is not Plot.routes:
                draw = {Plot.anytime: quality.anytime, Plot.profile: quality.profile}
                figure = draw.get(kind, quality.gap_against_time)(tables)
            elif len(tables) > 1:
                raise InputError(f"Choose one of {', '.join(tables)} with --problem.")
            else:
                figure = solutions.routes(
                    next(iter(tables.values())), instance, workspace_of(results)
                )
        write_whole(output, figures.rendered(figure, format))
    print(f"Wrote {output}.")


def report(
    problem: Problems = None,
    curve: Curves = None,
    shared: Shared = False,
    reference: Reference = defaults.REFERENCE,
    output: Annotated[Path, typer.Option(metavar="PATH", help="A new file.")] = Path("report.html"),
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Write one self-contained HTML page, with sortable tables and the plots."""
    from routebench.report.page import page
    from routebench.report.solves import read_selection
    from routebench.report.summary import summarise
    from routebench.runner.store import workspace_of

    require_new(output)
    tables = summarise(read_selection(results, problem or (), whole=True), shared, reference)
    write_whole(output, page(tables, curve or _curves_here(), workspace_of(results)).encode())
    print(f"Wrote {output}.")


def _curves_here() -> list[Path]:
    return sorted(Path("weights").glob("*.curve.csv"))
