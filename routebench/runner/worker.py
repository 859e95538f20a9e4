"""The program that a worker process runs: set up one solver, then solve batches."""

import contextlib
import gc
import os
import resource
import shutil
import signal
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from routebench.problems import BaseInstance
    from routebench.runner.messages import Finished, Settings
    from routebench.solvers import Solver


def main() -> None:
    channel, lifeline = (int(argument) for argument in sys.argv[1:])
    _fork_guardian(channel, lifeline)
    # A program started by the solver must not hold the channel open after the worker dies.
    os.set_inheritable(channel, False)
    with contextlib.suppress(EOFError, ConnectionError):
        _serve(Connection(channel))


def _fork_guardian(channel: int, lifeline: int) -> None:
    """Leaves a process that kills this group and removes its folder once the runner is gone.

    A thread could not do it, because native solvers hold the interpreter lock. The runner never
    writes to the lifeline, so a read returns only when it has died, even by SIGKILL.
    """
    group, scratch = os.getpid(), Path.cwd()
    if os.fork() == 0:
        os.close(channel)
        os.read(lifeline, 1)
        os.setpgid(0, 0)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)
    os.close(lifeline)


def _serve(connection: Connection) -> None:
    gc.disable()
    # Imported after the fork, which keeps the guardian small and free of library threads.
    from routebench.runner.messages import Ready

    try:
        solver, settings = connection.recv()
        solver.setup(settings.threads)
    except Exception as error:
        connection.send(Ready(_cpu_clock(), _describe(error)))
        return
    # A collection over all that torch and numba import would stall a timed solve for 0.1 s.
    gc.freeze()
    gc.enable()
    connection.send(Ready(_cpu_clock()))
    while True:
        instances = connection.recv()
        os.ftruncate(sys.stdout.fileno(), 0)  # the log then explains this batch alone
        connection.send(_solve(solver, instances, settings, connection))


def _solve(
    solver: "Solver", instances: list["BaseInstance"], settings: "Settings", connection: Connection
) -> "Finished":
    import msgspec

    from routebench.runner.messages import Finished, Incumbent
    from routebench.solvers import Context, NoSolution
    from routebench.solvers.interface import TooLate, as_json

    def report(solution: Any) -> None:
        connection.send(Incumbent(time.perf_counter() - context.started, as_json(solution)))

    limit = settings.time_limit and settings.time_limit * sum(i.budgets for i in instances)
    cpu_start = _cpu_clock()
    context = Context(settings.seed, limit, settings.threads, report)
    outcome: dict[str, Any]
    try:
        solutions = [as_json(solution) for solution in solver.solve_batch(instances, context)]
        if len(solutions) != len(instances):
            raise ValueError(f"{len(solutions)} solutions for {len(instances)} instances")
        outcome = {"solutions": solutions, "details": msgspec.json.decode(as_json(context.details))}
    except NoSolution as error:
        out_of_time = isinstance(error, TooLate) or (limit and context.remaining() < 0.1 * limit)
        outcome = {"failure": "timeout" if out_of_time else "error", "message": str(error)}
    except Exception as error:
        outcome = {"failure": "error", "message": _describe(error)}
    wall_time, cpu_end = time.perf_counter() - context.started, _cpu_clock()
    return Finished(wall_time, cpu_end - cpu_start, cpu_end, **outcome)


def _cpu_clock() -> float:
    """CPU seconds of this process and of the children that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _describe(error: Exception) -> str:
    from routebench.errors import InputError

    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    main()
