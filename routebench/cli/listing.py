"""`routebench list`."""

from typing import Any


def list_names() -> None:
    """Show the solvers and problems, with their options."""
    from rich.console import Console
    from rich.table import Table

    from routebench.datasets.episodes import EPISODE_SETS
    from routebench.datasets.files.fields import FileOptions
    from routebench.datasets.generators import FAMILIES
    from routebench.options import option_help
    from routebench.solvers.registry import all_solvers

    def section(title: str, entries: list[tuple[str, str, Any]]) -> None:
        grid = Table.grid("name", "description", padding=(0, 2))
        grid.columns[0].no_wrap = True
        for name, description, options in entries:
            grid.add_row(name, description, style="bold")
            for option, default, text in option_help(options):
                grid.add_row(f"  {option}={'' if default is None else default}".lower(), text)
        console.print(title, style="underline")
        console.print(grid)

    console = Console(markup=False, highlight=False)
    section(
        "Solvers, written as name:key=value,key=value",
        [
            (name, f"{solver.summary} ({', '.join(solver.problems).upper()})", solver)
            for name, solver in all_solvers().items()
        ],
    )
    console.print()
    section(
        "Problems, with options written in the same way",
        [
            (f"{name}<n>", _with_paper_sizes(family.summary, family.paper_sizes), family.options)
            for name, family in FAMILIES.items()
        ]
        + [(name, episodes.summary, episodes) for name, episodes in EPISODE_SETS.items()]
        + [
            (
                "PATH",
                "A file or folder: TSPLIB, VRPLIB, OPLib, Solomon, TSPTW matrix, CSV, npz, pickle",
                FileOptions,
            )
        ],
    )


def _with_paper_sizes(summary: str, sizes: tuple[int, ...]) -> str:
    return f"{summary}. The papers' sets: n = {', '.join(map(str, sizes))}" if sizes else summary
