"""The Python interface. It imports its dependencies on use, which keeps `--help` quick."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from routebench import defaults
from routebench.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

    from routebench.runner.store import Results
    from routebench.solvers import Solver

StrPath = str | os.PathLike[str]

_MEASUREMENTS = ("cost", "gap", "wall_time", "cpu_time", "network_time", "search_time")


def run(
    solver: str | Solver | Sequence[str | Solver],
    problem: StrPath | Sequence[StrPath],
    *,
    limit: int | Literal["all"] = defaults.LIMIT,
    offset: int = 0,
    time_limit: float | None = None,
    seed: int = defaults.SEED,
    workers: int | None = None,
    threads: int = 1,
    results: StrPath = defaults.RESULTS,
    retry_failed: bool = False,
    progress: bool = True,
) -> DataFrame:
    """Runs each solver on each problem, and returns one row for each solve.

    The arguments are those of `routebench run`. Solves found in `results` are not repeated.
    A failed solve is a row whose `status` is not "ok"; bad arguments raise `InputError`.
    """
    from routebench.report.solves import solve_rows

    solvers, problems = _as_list(solver), [os.fspath(spec) for spec in _as_list(problem)]
    labels = [spec if isinstance(spec, str) else spec.label for spec in solvers]
    command = (
        f"routebench.run({labels}, {problems}, {limit=}, {offset=}, {time_limit=}, {seed=}, "
        f"{threads=})"
    )
    found = run_specs(
        solvers,
        problems,
        limit=limit,
        offset=offset,
        time_limit=time_limit,
        seed=seed,
        workers=workers,
        threads=threads,
        folder=Path(results),
        retry_failed=retry_failed,
        progress=progress,
        command=command,
    )
    return _frame(solve_rows(found))


def table(
    problem: StrPath | Sequence[StrPath] = (),
    *,
    results: StrPath = defaults.RESULTS,
    shared: bool = False,
) -> DataFrame:
    """One row for each solver configuration and problem, then the papers' rows beside them.

    With `shared`, the rows of a problem cover only the instances that all of them were run on.
    """
    from routebench.report.summary import summarise
    from routebench.report.table import table_records

    return _frame(table_records(summarise(_read(problem, results), shared)))


def export(
    problem: StrPath | Sequence[StrPath] = (), *, results: StrPath = defaults.RESULTS
) -> DataFrame:
    """One row for each stored solve, with its solution."""
    from routebench.report.solves import solve_rows

    return _frame(solve_rows(_read(problem, results)))


def run_specs(
    solvers: Sequence[str | Solver],
    problems: Sequence[str],
    *,
    limit: int | str,
    offset: int,
    time_limit: float | None,
    seed: int,
    workers: int | None,
    threads: int,
    folder: Path,
    retry_failed: bool,
    progress: bool,
    command: str,
) -> Results:
    """The one way from names to results, for `run` and for the command line."""
    from routebench.datasets import load_problem
    from routebench.datasets.problem_set import parse_limit
    from routebench.runner.messages import Settings
    from routebench.runner.run import run_solvers
    from routebench.runner.store import workspace_of
    from routebench.solvers import make_solver

    if not solvers or not problems:
        raise InputError("Name at least one solver and one problem.")
    made = [make_solver(spec) if isinstance(spec, str) else spec for spec in solvers]
    loaded = [
        load_problem(spec, offset, parse_limit(limit), workspace_of(folder)) for spec in problems
    ]
    # Plain Python numbers: 1, 1.0 and numpy's 1 must identify the same solves.
    settings = Settings(int(seed), None if time_limit is None else float(time_limit), int(threads))
    return run_solvers(made, loaded, settings, folder, command, workers, retry_failed, progress)


def _read(problem: StrPath | Sequence[StrPath], results: StrPath) -> Results:
    from routebench.report.solves import read_selection

    return read_selection(Path(results), [os.fspath(spec) for spec in _as_list(problem)])


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _frame(records: list[dict[str, Any]]) -> DataFrame:
    import pandas

    # A column with nothing but missing values would otherwise not be numeric.
    return pandas.DataFrame(records).astype(dict.fromkeys(_MEASUREMENTS, float))
