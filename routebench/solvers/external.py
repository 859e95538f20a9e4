"""The `external` solver: a command that reads an instance file and writes a solution file."""

import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from routebench.errors import InputError
from routebench.problems import Instance, Solution
from routebench.solvers.command import Commanded
from routebench.solvers.interface import Context, NoSolution

_GRACE = 0.8  # seconds past the time limit, which is before the runner would kill the worker


@dataclass(frozen=True)
class External(Commanded):
    name = "external"
    summary = "Your program, given {instance}, {solution}, {seed}, {time_limit} and {threads}"
    problems = ("tsp", "atsp", "tsptw", "cvrp", "vrptw", "sdvrp", "op", "pctsp")

    def backend(self) -> str:
        build = super().backend()
        if not all(word in self.command for word in ("{instance}", "{solution}")):
            raise InputError(f"The command of {self.name} must hold {{instance}} and {{solution}}.")
        return build

    def setup(self, threads: int) -> None:
        import routebench.datasets.files.writer  # noqa: F401

    def solve(self, instance: Instance, context: Context) -> Solution:
        from routebench.datasets.files.solutions import read_solution
        from routebench.datasets.files.writer import SUFFIXES, write_tsplib

        with tempfile.TemporaryDirectory() as folder:
            given, answer = (
                Path(folder, f"instance{SUFFIXES[instance.kind]}"),
                Path(folder, "answer"),
            )
            write_tsplib(given, instance)
            seconds = context.remaining() if context.time_limit else 0
            values = {"instance": given, "solution": answer, "time_limit": f"{seconds:.3f}"}
            values |= {"seed": context.seed, "threads": context.threads}
            with self.started(values) as program:
                with suppress(subprocess.TimeoutExpired):
                    program.process.wait(seconds + _GRACE if context.time_limit else None)
                # One that overruns is stopped, and what it has written by then is its answer.
                if program.process.returncode or not answer.exists():
                    raise program.failure("wrote no solution" if not answer.exists() else "failed")
            try:
                return read_solution(answer, instance).solution
            except InputError as error:
                raise NoSolution(f"its solution file cannot be read: {error}") from None
