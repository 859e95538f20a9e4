"""A run: every solver on every problem, into one store."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from routebench.datasets import ProblemSet
from routebench.errors import InputError
from routebench.runner import machine
from routebench.runner.configuration import configure
from routebench.runner.messages import Settings
from routebench.runner.progress import say
from routebench.runner.records import RunRecord, SolveRecord
from routebench.runner.row_job import WHOLE, RowJob, Shard
from routebench.runner.store import Results, StoreWriter, new_run_id, read_results
from routebench.solvers import Solver

MAX_SEED = 2**31 - 2  # native solvers take a 32-bit seed, and some need it raised by one
MAX_TIME_LIMIT = 1_000_000  # seconds
MAX_WORKERS = 1024


def run_solvers(
    solvers: Sequence[Solver],
    problems: Sequence[ProblemSet],
    settings: Settings,
    folder: Path,
    command: str,
    workers: int | None = None,
    retry_failed: bool = False,
    progress: bool = True,
    shard: Shard = WHOLE,
) -> Results:
    """Solves what the store lacks, and returns every solve that was asked for."""
    validate_settings(settings, workers)
    workers = workers or max(1, machine.usable_cores() // settings.threads)
    # Built before any work starts, so that a bad last solver does not waste the first.
    jobs = {
        (problem.name, configuration.digest): RowJob(configuration, problem, shard)
        for problem in problems
        for solver in solvers
        for configuration in [configure(solver.for_instance(problem.cases[0].instance), settings)]
    }
    stored = read_results(folder, whole={configuration for _, configuration in jobs})
    for problem in problems:
        if problem.left_over and progress:
            say(
                f"{problem.name} has {problem.left_over:,} more instance(s); --limit all runs them."
            )
    run = new_run(command, machine.hardware())
    solves: list[SolveRecord] = []
    with closing(StoreWriter(folder, run)) as writer:
        for job in jobs.values():
            solves += job.run(stored.solves, writer, run.id, workers, retry_failed, progress)
    return Results({**stored.runs, run.id: run}, solves)


def new_run(command: str, hardware: str) -> RunRecord:
    return RunRecord(
        id=new_run_id(), command=command, hardware=hardware, versions=machine.versions()
    )


def validate_settings(settings: Settings, workers: int | None) -> None:
    if not 0 <= settings.seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED}, not {settings.seed}.")
    if settings.time_limit is not None and not 0 < settings.time_limit <= MAX_TIME_LIMIT:
        raise InputError(
            f"The time limit must be above 0 and at most {MAX_TIME_LIMIT:,} seconds, "
            f"not {settings.time_limit}."
        )
    for name, count in (("threads", settings.threads), ("workers", workers)):
        if count is not None and not 1 <= count <= MAX_WORKERS:
            raise InputError(f"The number of {name} must be from 1 to {MAX_WORKERS}, not {count}.")
