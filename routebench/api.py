"""The Python interface. It imports its dependencies on use, which keeps `--help` quick."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from routebench import defaults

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
    seed: int | Sequence[int] = defaults.SEED,
    workers: int | None = None,
    threads: int = 1,
    results: StrPath = defaults.RESULTS,
    retry_failed: bool = False,
    progress: bool = True,
    shard: str | None = None,
) -> DataFrame:
    """Runs each solver on each problem, and returns one row for each solve.

    The arguments are those of `routebench run`. Solves found in `results` are not repeated.
    A failed solve is a row whose `status` is not "ok"; bad arguments raise `InputError`.
    """
    from routebench.report.solves import solve_rows
    from routebench.runner.plan import Request, execute, parse_shard
    from routebench.runner.run import Execution

    solvers, problems = _as_list(solver), [os.fspath(spec) for spec in _as_list(problem)]
    labels = [spec if isinstance(spec, str) else spec.label for spec in solvers]
    command = (
        f"routebench.run({labels}, {problems}, {limit=}, {offset=}, {time_limit=}, {seed=}, "
        f"{threads=})"
    )
    request = Request(solvers, problems, limit, offset, time_limit, _as_list(seed), threads)
    execution = Execution(
        Path(results), command, workers, retry_failed, progress, parse_shard(shard)
    )
    return _frame(solve_rows(execute([request], execution).results))


def table(
    problem: StrPath | Sequence[StrPath] = (),
    *,
    results: StrPath = defaults.RESULTS,
    shared: bool = False,
    reference: str = defaults.REFERENCE,
) -> DataFrame:
    """One row for each solver configuration and problem, then the papers' rows beside them.

    With `shared`, the rows of a problem cover only the instances that all of them were run on.
    """
    from routebench.report.summary import summarise
    from routebench.report.table import table_records

    return _frame(table_records(summarise(_read(problem, results), shared, reference)))


def export(
    problem: StrPath | Sequence[StrPath] = (), *, results: StrPath = defaults.RESULTS
) -> DataFrame:
    """One row for each stored solve, with its solution."""
    from routebench.report.solves import solve_rows

    return _frame(solve_rows(_read(problem, results, whole=True)))


def compare(
    solver: str,
    other: str | Sequence[str],
    problem: StrPath | Sequence[StrPath] = (),
    *,
    results: StrPath = defaults.RESULTS,
) -> DataFrame:
    """One row for each problem and `other` row, paired with `solver` instance by instance."""
    import pandas

    from routebench.report.comparison import comparisons
    from routebench.report.summary import summarise

    return pandas.DataFrame(
        comparisons(summarise(_read(problem, results)), solver, _as_list(other))
    )


def _read(problem: StrPath | Sequence[StrPath], results: StrPath, whole: bool = False) -> Results:
    from routebench.report.solves import read_selection

    return read_selection(Path(results), [os.fspath(spec) for spec in _as_list(problem)], whole)


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _frame(records: list[dict[str, Any]]) -> DataFrame:
    import pandas

    # A column with nothing but missing values would otherwise not be numeric.
    return pandas.DataFrame(records).astype(dict.fromkeys(_MEASUREMENTS, float))
