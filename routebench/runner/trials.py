"""Runs a solver afresh on instances of our choosing, in a store that is then thrown away."""

import tempfile
from pathlib import Path
from typing import Any

from routebench import defaults
from routebench.datasets import Case, ProblemSet
from routebench.problems import Instance
from routebench.runner.messages import Settings
from routebench.runner.records import SolveRecord
from routebench.runner.run import Execution, run_solvers
from routebench.solvers import Solver

_SMALL_EPISODES = {
    "dvrptw": "dvrptw:customers=40,candidates={size},",
    "maintenance": "maintenance:horizon={size},",
}


def small_problem(kind: str, size: int) -> str:
    """A draw that no test set holds."""
    return _SMALL_EPISODES.get(kind, kind + "{size}:").format(size=size) + "seed=7"


def try_solver(
    solver: Solver, instances: dict[str, Any], time_limit: float | None = None
) -> dict[str, SolveRecord]:
    """Routing instances share a worker. An episode goes with those of its own kind and plant."""
    sets: dict[Any, list[Case]] = {}
    for name, instance in instances.items():
        group = None if isinstance(instance, Instance) else getattr(instance, "plant", "episodes")
        sets.setdefault(group, []).append(Case(name, instance))
    problems = [ProblemSet(cases[0].name, cases) for cases in sets.values()]
    settings = Settings(defaults.SEED, time_limit, threads=1)
    with tempfile.TemporaryDirectory() as folder:
        execution = Execution(Path(folder), "", workers=1, progress=False)
        found = run_solvers([solver], problems, [settings], execution)
    return {solve.instance: solve for solve in found.solves}


def accepted(solver: Solver, instances: dict[str, Any]) -> dict[str, Any]:
    return {k: one for k, one in instances.items() if not solver.for_instance(one).unsupported(one)}
