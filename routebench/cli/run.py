"""`routebench run` and `routebench reproduce`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from routebench import defaults
from routebench.cli.common import Limit, Offset, ResultsFolder, Workers, resumable, typed_command
from routebench.cli.results import print_table
from routebench.errors import InputError

if TYPE_CHECKING:
    from routebench.runner.plan import Outcome, Request
    from routebench.runner.run import Execution

Retry = Annotated[bool, typer.Option("--retry-failed", help="Repeat stored failures too.")]
Shard = Annotated[
    str | None, typer.Option(metavar="i/N", help="Only every Nth instance, from the ith.")
]
Slurm = Annotated[bool, typer.Option("--slurm", help="Run as a Slurm job array, and wait for it.")]
Jobs = Annotated[int, typer.Option(metavar="N", help="Slurm: tasks in the array.")]
Partition = Annotated[str | None, typer.Option(metavar="NAME", help="Slurm: the partition.")]
Minutes = Annotated[int, typer.Option(metavar="N", help="Slurm: the time of each task.")]
Cpus = Annotated[int, typer.Option(metavar="N", help="Slurm: CPUs of each task.")]
Gpus = Annotated[int, typer.Option(metavar="N", help="Slurm: GPUs of each task.")]
Memory = Annotated[str | None, typer.Option(metavar="SIZE", help="Slurm: of each task, as 8G.")]
Account = Annotated[str | None, typer.Option(metavar="NAME", help="Slurm: the account.")]

_JOBS, _MINUTES = 10, 60
_NO_CLUSTER = (_JOBS, None, _MINUTES, 1, 0, None, None)


def run(
    solver: Annotated[
        list[str],
        typer.Option(metavar="NAME", help="A solver, such as dpdp or dpdp:beam=1000. Repeatable."),
    ],
    problem: Annotated[
        list[str],
        typer.Option(
            metavar="NAME|PATH", help="A set such as vrp100, a file or a folder. Repeatable."
        ),
    ],
    limit: Limit = str(defaults.LIMIT),
    offset: Offset = 0,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="For each instance, or each epoch of a policy."),
    ] = None,
    seed: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N", help=f"The solvers' seed. Repeatable.  [default: {defaults.SEED}]"
        ),
    ] = None,
    workers: Workers = None,
    threads: Annotated[int, typer.Option(metavar="N", help="Threads for each solve.")] = 1,
    results: ResultsFolder = defaults.RESULTS,
    retry_failed: Retry = False,
    shard: Shard = None,
    slurm: Slurm = False,
    jobs: Jobs = _JOBS,
    partition: Partition = None,
    minutes: Minutes = _MINUTES,
    cpus: Cpus = 1,
    gpus: Gpus = 0,
    memory: Memory = None,
    account: Account = None,
) -> None:
    """Solve instances, store the results and print their table.

    Solves that are already stored are not repeated. Exits with 1 if any solve failed.
    """
    from routebench.runner.plan import Request, parse_shard
    from routebench.runner.run import Execution

    request = Request(solver, problem, limit, offset, time_limit, seed or [defaults.SEED], threads)
    execution = Execution(results, typed_command(), workers, retry_failed, True, parse_shard(shard))
    cluster = (jobs, partition, minutes, cpus, gpus, memory, account)
    _show(_carry_out([request], execution, slurm, cluster))


def reproduce(
    experiment: Annotated[
        str | None, typer.Argument(metavar="NAME|FILE", help="Without it, the names are listed.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Its form of a few minutes.")] = False,
    data: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Instance files, where it needs some.")
    ] = None,
    workers: Workers = None,
    results: ResultsFolder = defaults.RESULTS,
    retry_failed: Retry = False,
    shard: Shard = None,
    slurm: Slurm = False,
    jobs: Jobs = _JOBS,
    partition: Partition = None,
    minutes: Minutes = _MINUTES,
    cpus: Cpus = 1,
    gpus: Gpus = 0,
    memory: Memory = None,
    account: Account = None,
) -> None:
    """Run an experiment, shipped or from a TOML file, and print its table.

    Rows that cannot run here are named and skipped. Exits with 1 if any solve failed.
    """
    from routebench.report.paper_tables import require_paper
    from routebench.runner.experiment import read_experiment, shipped_experiments
    from routebench.runner.plan import parse_shard
    from routebench.runner.run import Execution

    if experiment is None:
        for name in shipped_experiments():
            print(f"{name:16}{read_experiment(name).description}")
        return
    chosen = read_experiment(experiment)
    if chosen.paper:
        require_paper(chosen.paper)
    requests, left_out = chosen.requests(quick, data)
    execution = Execution(results, typed_command(), workers, retry_failed, True, parse_shard(shard))
    cluster = (jobs, partition, minutes, cpus, gpus, memory, account)
    outcome = _carry_out(requests, execution, slurm, cluster)
    for row, reason in (left_out | outcome.skipped).items():
        print(f"Skipped {row}: {reason}", file=sys.stderr)
    if not outcome.results.solves and not shard:
        raise InputError(f"No row of {experiment} could run.")
    _show(outcome, chosen.paper)


def _carry_out(
    requests: list["Request"], execution: "Execution", on_slurm: bool, cluster: tuple
) -> "Outcome":
    from routebench.runner.plan import execute
    from routebench.runner.slurm import Cluster, Unfinished, submit

    if not on_slurm and cluster != _NO_CLUSTER:
        raise InputError("The options for Slurm need --slurm.")
    with resumable():
        try:
            return (
                submit(requests, execution, Cluster(*cluster))
                if on_slurm
                else execute(requests, execution)
            )
        except Unfinished as error:
            print(error, file=sys.stderr)
            raise typer.Exit(1) from None


def _show(outcome: "Outcome", paper: str | None = None) -> None:
    from routebench.report.paper_tables import split_by_paper

    results = outcome.results
    if not results.solves:
        print("This shard holds no instance.", file=sys.stderr)
        return
    others = results
    if paper:
        in_paper, others = split_by_paper(paper, results)
        if in_paper.solves:
            print_table(in_paper, paper=paper)
    if others.solves:
        print_table(others)
    raise typer.Exit(outcome.is_broken or any(solve.status != "ok" for solve in results.solves))
