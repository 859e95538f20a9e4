"""The solver interface and the built-in solvers."""

import os
from pathlib import Path

from routebench.paths import writable_cache
from routebench.solvers.external import External
from routebench.solvers.interface import Context, NoSolution, Solver
from routebench.solvers.policies.roll_out import Policy
from routebench.solvers.registry import make_solver

__all__ = ["Context", "External", "NoSolution", "Policy", "Solver", "make_solver"]

# numba keeps compiled kernels beside their source, and fails if it can write nowhere.
if "NUMBA_CACHE_DIR" not in os.environ and not os.access(Path(__file__).parent, os.W_OK):
    os.environ["NUMBA_CACHE_DIR"] = str(writable_cache() / "numba")
