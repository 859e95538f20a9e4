"""Whether a solver works on this machine, found by running it."""

from dataclasses import dataclass
from typing import Literal

from routebench.datasets import load_problem
from routebench.errors import InputError
from routebench.runner.trials import small_problem, try_solver
from routebench.solvers import Solver

_TRIAL_SIZE = 12  # large enough that no adapter answers without its back end


@dataclass(frozen=True)
class Health:
    state: Literal["ok", "missing", "broken"]
    backend: str
    finding: str


def examine(solver: Solver) -> Health:
    try:
        backend = solver.backend()
    except InputError as error:
        return Health("missing", "", str(error))
    problem = load_problem(small_problem(solver.problems[0], _TRIAL_SIZE), 0, 1)
    try:
        (solve,) = try_solver(solver.offline(), {problem.name: problem.cases[0].instance}).values()
    except InputError as error:
        return Health("broken", backend, str(error))
    if solve.cost is None:
        return Health("broken", backend, f"{problem.name}: {solve.message}")
    return Health("ok", backend, f"{problem.name} costs {solve.cost:.4f}")
