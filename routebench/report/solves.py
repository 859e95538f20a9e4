"""Stored solves as flat rows, with their gaps."""

from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from routebench.datasets import Reference
from routebench.datasets.load import parse_problem
from routebench.datasets.references import gap_percent, reference_for
from routebench.errors import InputError, unknown_name
from routebench.runner.records import RunRecord, SolveRecord
from routebench.runner.store import Results, read_results, workspace_of

UNKNOWN_HARDWARE = "unknown hardware"


def read_selection(
    folder: Path, problems: Sequence[str] = (), whole: bool = False, may_be_empty: bool = False
) -> Results:
    """The solves of a store, for the given problems or for all; if `whole`, with solutions."""
    results = read_results(folder, None if whole else ())
    if not (results.solves or may_be_empty):
        raise InputError(f"There are no results in {folder}. Make some with `routebench run`.")
    stored = sorted(set(map(attrgetter("problem"), results.solves)))
    if not (wanted := {_stored_name(problem, stored, folder) for problem in problems}):
        return results
    return Results(results.runs, [solve for solve in results.solves if solve.problem in wanted])


def _stored_name(problem: str, stored: list[str], folder: Path) -> str:
    try:
        name = problem if problem in stored else parse_problem(problem, workspace_of(folder)).name
    except InputError:
        name = problem
    if name not in stored:
        raise unknown_name("problem in this store:", problem, stored)
    return name


def instance_order(name: str) -> tuple[int, str]:
    """Sorts positions in a generated set as numbers, and file names as text."""
    return (len(name) if name.isdecimal() else 0), name


def references_of(solves: list[SolveRecord]) -> dict[str, Reference | None]:
    """One reference for each digest, whichever solution file lay beside it in earlier runs."""
    ordered = sorted(solves, key=attrgetter("listed"))
    newest = dict(zip(map(attrgetter("digest"), ordered), ordered, strict=True))
    return {
        digest: reference_for(solve.kind, digest, solve.reference)
        for digest, solve in newest.items()
    }


def solve_rows(results: Results) -> list[dict[str, Any]]:
    """One dictionary for each solve, sorted by problem, solver, seed and instance."""

    def order(solve: SolveRecord) -> tuple[Any, ...]:
        row = (solve.problem, solve.solver, solve.time_limit or 0, solve.configuration)
        return *row, solve.seed, instance_order(solve.instance)

    references = references_of(results.solves)
    solves = sorted(results.solves, key=order)
    return [_row(solve, references[solve.digest], results.runs.get(solve.run)) for solve in solves]


def _row(solve: SolveRecord, reference: Reference | None, run: RunRecord | None) -> dict[str, Any]:
    return {
        "problem": solve.problem,
        "instance": solve.instance,
        "kind": solve.kind,
        "rounding": solve.rounding,
        "solver": solve.solver,
        "seed": solve.seed,
        "status": solve.status,
        "cost": solve.cost,
        "gap": gap_percent(solve.kind, solve.cost, reference),
        "wall_time": solve.wall_time,
        "cpu_time": solve.cpu_time,
        "network_time": solve.details.get("network_time"),
        "search_time": solve.details.get("search_time"),
        "optimal": solve.details.get("optimal"),
        "bound": solve.details.get("bound"),
        "hindsight": solve.details.get("hindsight", False),
        "imported": solve.details.get("imported", False),
        "time_limit": solve.time_limit,
        "budget": solve.budget,
        "threads": solve.threads,
        "workers": solve.workers,
        "batch_size": solve.batch_size,
        "weights": solve.weights,
        "backend": solve.backend,
        "attempts": solve.attempt,
        "message": solve.message,
        "reference_cost": reference and reference.cost,
        "reference": reference and reference.source,
        "instance_digest": solve.digest,
        "configuration": solve.configuration,
        "hardware": run.hardware if run else UNKNOWN_HARDWARE,
        "versions": run and run.versions,
        "command": run and run.command,
        "details": solve.details,
        "incumbents": solve.incumbents,
        "solution": msgspec.json.decode(solve.solution),
    }
