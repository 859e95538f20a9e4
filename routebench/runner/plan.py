"""From names to results: the one way in for `run`, `reproduce`, Slurm tasks and the Python API."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from routebench.datasets import load_problem
from routebench.datasets.load import parse_problem
from routebench.datasets.problem_set import parse_limit
from routebench.errors import InputError, SetupFailed
from routebench.runner.messages import Settings
from routebench.runner.row_job import WHOLE, Shard
from routebench.runner.run import Execution, run_solvers, validate_settings
from routebench.runner.store import Results, workspace_of
from routebench.solvers import Solver, make_solver

MAX_SHARDS = 10_000


@dataclass(frozen=True)
class Request:
    """Every solver on every problem, with every seed."""

    solvers: Sequence[str | Solver]
    problems: Sequence[str]
    limit: int | str
    offset: int
    time_limit: float | None
    seeds: Sequence[int]
    threads: int
    may_skip: bool = False  # rows that cannot run here are named, and the rest go on

    def made_solvers(self) -> list[Solver]:
        return [make_solver(spec) if isinstance(spec, str) else spec for spec in self.solvers]

    def settings(self) -> list[Settings]:
        # Plain Python numbers: 1, 1.0 and numpy's 1 must identify the same solves.
        limit = None if self.time_limit is None else float(self.time_limit)
        return [Settings(int(seed), limit, int(self.threads)) for seed in dict.fromkeys(self.seeds)]


@dataclass(frozen=True)
class Outcome:
    results: Results
    skipped: dict[str, str] = field(default_factory=dict)  # rows, and why
    is_broken: bool = False  # whether one of those is a fault, and not just missing here


def parse_shard(text: str | None) -> Shard:
    if text is None:
        return WHOLE
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not match or not max(1, int(match[1])) <= int(match[2]) <= MAX_SHARDS:
        raise InputError(
            f"Write a shard as i/N, with i from 1 to N and N up to {MAX_SHARDS:,}, not {text!r}."
        )
    return Shard(int(match[1]), int(match[2]))


def validate(requests: Sequence[Request], execution: Execution) -> None:
    """Finds misspelt names and bad numbers before any work is done."""
    for request in requests:
        if not (request.solvers and request.problems and request.seeds):
            raise InputError("Name at least one solver, one problem and one seed.")
        request.made_solvers()
        for spec in request.problems:
            parse_problem(spec, workspace_of(execution.folder))
        parse_limit(request.limit)
        for settings in request.settings():
            validate_settings(settings, execution.workers)


def execute(requests: Sequence[Request], execution: Execution) -> Outcome:
    validate(requests, execution)
    parts = []
    skipped: dict[str, InputError] = {}
    for request in requests:
        selection = request.offset, parse_limit(request.limit), workspace_of(execution.folder)
        problems = [load_problem(spec, *selection) for spec in request.problems]
        what = request.made_solvers(), problems, request.settings()
        parts.append(run_solvers(*what, execution, skipped if request.may_skip else None))
    return Outcome(
        Results.joined(parts),
        {row: str(error) for row, error in skipped.items()},
        any(isinstance(error, SetupFailed) for error in skipped.values()),
    )
