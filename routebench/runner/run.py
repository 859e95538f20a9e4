"""A run: every solver on every problem, into one store."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from routebench.datasets import ProblemSet
from routebench.errors import InputError
from routebench.runner import machine
from routebench.runner.configuration import configure
from routebench.runner.messages import Settings
from routebench.runner.progress import say
from routebench.runner.records import RunRecord
from routebench.runner.row_job import WHOLE, RowJob, Shard, row_title
from routebench.runner.store import Results, StoreWriter, new_run_id, read_results
from routebench.solvers import Solver

MAX_SEED = 2**31 - 2  # native solvers take a 32-bit seed, and some need it raised by one
MAX_TIME_LIMIT = 1_000_000  # seconds
MAX_WORKERS = 1024


@dataclass(frozen=True)
class Execution:
    folder: Path
    command: str
    workers: int | None = None
    retry_failed: bool = False
    progress: bool = True
    shard: Shard = WHOLE


def run_solvers(
    solvers: Sequence[Solver],
    problems: Sequence[ProblemSet],
    each_seed: Sequence[Settings],
    execution: Execution,
    skipped: dict[str, InputError] | None = None,
) -> Results:
    """Solves what the store lacks, and returns every solve that was asked for.

    If `skipped` is given, a row that cannot run is noted there and the others go on.
    """

    @contextmanager
    def row(title: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if skipped is None:
                raise
            skipped[title] = error

    for settings in each_seed:
        validate_settings(settings, execution.workers)
    # Built before any work starts, so that a bad last solver does not waste the first.
    jobs: dict[Settings, dict[tuple[str, str], RowJob]] = {}
    for settings, problem, solver in product(each_seed, problems, solvers):
        with row(row_title(solver, problem)):
            configuration = configure(solver.for_instance(problem.cases[0].instance), settings)
            job = RowJob(configuration, problem, execution.shard)
            jobs.setdefault(settings, {})[problem.name, configuration.digest] = job
    wanted = {configuration for rows in jobs.values() for _, configuration in rows}
    stored = read_results(execution.folder, whole=wanted)
    for problem in problems:
        if problem.left_over and execution.progress:
            say(
                f"{problem.name} has {problem.left_over:,} more instance(s); --limit all runs them."
            )
    runs, solves = dict(stored.runs), []
    for settings, rows in jobs.items():
        run = new_run(execution.command, machine.hardware())
        runs[run.id] = run
        workers = execution.workers or max(1, machine.usable_cores() // settings.threads)
        how = workers, execution.retry_failed, execution.progress
        with closing(StoreWriter(execution.folder, run)) as writer:
            for job in rows.values():
                with row(job.title):
                    solves += job.run(stored.solves, writer, run.id, *how)
    return Results(runs, solves)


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
