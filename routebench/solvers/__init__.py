"""The solver interface and the built-in solvers."""

from routebench.solvers.external import External
from routebench.solvers.interface import Context, NoSolution, Solver
from routebench.solvers.policies.roll_out import Policy
from routebench.solvers.registry import make_solver

__all__ = ["Context", "External", "NoSolution", "Policy", "Solver", "make_solver"]
