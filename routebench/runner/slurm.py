"""Runs a plan as a Slurm job array, one shard a task, into a store that all nodes share."""

import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from routebench.errors import InputError
from routebench.runner.plan import MAX_SHARDS, Outcome, Request, execute, validate
from routebench.runner.progress import ProgressBar, say
from routebench.runner.row_job import WHOLE, Shard
from routebench.runner.run import Execution
from routebench.runner.store import Results

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0  # seconds between questions to the controller


class Unfinished(Exception):
    """Some tasks ended before their shard was done."""


@dataclass(frozen=True)
class Cluster:
    jobs: int
    partition: str | None
    minutes: int
    cpus: int
    gpus: int
    memory: str | None
    account: str | None


def submit(requests: Sequence[Request], execution: Execution, cluster: Cluster) -> Outcome:
    """Waits for the array. Each task finishes only what the store lacks of its shard."""
    import submitit

    validate(requests, execution)
    threads = max((request.threads for request in requests), default=1)
    _validate(cluster, execution, threads)
    folder = execution.folder.absolute()
    executor = submitit.SlurmExecutor(folder / "slurm", max_num_timeout=0)
    executor.update_parameters(
        job_name="routebench",
        partition=cluster.partition,
        time=cluster.minutes,
        cpus_per_task=cluster.cpus,
        gres=f"gpu:{cluster.gpus}" if cluster.gpus else None,
        mem=cluster.memory,
        account=cluster.account,
        array_parallelism=cluster.jobs,
        signal_delay_s=5,
        wckey=None,
    )
    # Without task binding a process sees every core of its node, so the workers are counted here.
    workers = execution.workers or cluster.cpus // threads
    shards = [Shard(k + 1, cluster.jobs) for k in range(cluster.jobs)]
    tasks = [replace(execution, folder=folder, workers=workers, shard=shard) for shard in shards]
    try:
        jobs = executor.map_array(_task, [requests] * len(tasks), tasks)
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"Slurm refused the job: {' '.join(str(error).split())}") from None
    array = jobs[0].job_id.partition("_")[0]
    say(
        f"Submitted job {array} with {len(jobs)} task(s); the logs go to {folder / 'slurm'}. "
        f"Ctrl-C stops waiting, and `scancel {array}` stops the job."
    )
    _wait(array, jobs)
    return _gather(jobs)


def _task(requests: Sequence[Request], execution: Execution) -> Outcome | str:
    """A cancelled task stops as on Ctrl-C; submitit would have it ignore the signal."""
    for number in (signal.SIGTERM, signal.SIGUSR2):
        signal.signal(number, signal.default_int_handler)
    try:
        return execute(requests, execution)
    except KeyboardInterrupt:
        return "cancelled, or out of time"
    except (InputError, OSError) as error:
        return str(error)


def _wait(array: str, jobs: list[Any]) -> None:
    """Asks squeue, because submitit's sacct needs accounting, which not every cluster has."""
    pause, done = _FIRST_PAUSE, 0
    with ProgressBar(f"job {array}", len(jobs), 0, visible=True, status="tasks") as bar:
        while done < len(jobs):
            time.sleep(pause)
            pause = min(1.2 * pause, _LONGEST_PAUSE)
            listing = ["squeue", "--noheader", "--array", "--format=%i", f"--jobs={array}"]
            queue = subprocess.run(listing, capture_output=True, text=True)
            # A controller that is merely busy fails too; only a forgotten job has ended.
            if queue.returncode == 0 or "Invalid job id" in queue.stderr:
                ended = len(jobs) - len(queue.stdout.split())
                bar.advance("tasks", ended - done)
                done = ended


def _gather(jobs: list[Any]) -> Outcome:
    outcomes, faults = [], []
    for job in jobs:
        try:
            found = job.result() if job.paths.result_pickle.exists() else "cancelled, or killed"
        except Exception:
            found = f"crashed; see {job.paths.stderr}"
        if isinstance(found, str):
            faults.append(f"task {job.job_id}: {found}")
        else:
            outcomes.append(found)
    if faults:
        raise Unfinished(
            f"{len(faults)} of {len(jobs)} task(s) did not finish ({'; '.join(faults[:3])}). "
            "Finished solves are kept, and the same command submits the rest."
        )
    skipped = {row: why for outcome in outcomes for row, why in outcome.skipped.items()}
    results = Results.joined(outcome.results for outcome in outcomes)
    return Outcome(results, skipped, any(outcome.is_broken for outcome in outcomes))


def _validate(cluster: Cluster, execution: Execution, threads: int) -> None:
    if execution.shard != WHOLE:
        raise InputError("--slurm makes the shards itself; give --jobs in place of --shard.")
    if not 1 <= cluster.jobs <= MAX_SHARDS:
        raise InputError(f"--jobs must be from 1 to {MAX_SHARDS:,}.")
    if cluster.minutes < 1 or cluster.gpus < 0:
        raise InputError("--minutes must be at least 1, and --gpus at least 0.")
    if cluster.cpus < threads * (execution.workers or 1):
        raise InputError("--cpus must be at least the workers times the threads, or times mislead.")
    for text in filter(None, (cluster.partition, cluster.memory, cluster.account)):
        if not text.isprintable():  # it becomes a line of the batch script
            raise InputError(f"{text!r} cannot be a Slurm option.")
    if not shutil.which("sbatch"):
        raise InputError("--slurm needs Slurm, and there is no sbatch on the PATH.")
