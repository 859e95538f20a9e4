"""Whether a solver works on this machine, found by running it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from routebench import defaults
from routebench.datasets import load_problem
from routebench.errors import InputError
from routebench.runner.messages import Settings
from routebench.runner.run import run_solvers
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
    problem = load_problem(f"{solver.problems[0]}{_TRIAL_SIZE}", 0, 1)
    settings = Settings(defaults.SEED, time_limit=None, threads=1)
    with tempfile.TemporaryDirectory() as folder:
        try:
            (solve,) = run_solvers(
                [solver.offline()], [problem], settings, Path(folder), "", progress=False
            ).solves
        except InputError as error:
            return Health("broken", backend, str(error))
    if solve.cost is None:
        return Health("broken", backend, f"{problem.name}: {solve.message}")
    return Health("ok", backend, f"{problem.name} costs {solve.cost:.4f}")
