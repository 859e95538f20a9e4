"""The solver interface and the built-in solvers."""

from routebench.solvers.interface import Context, NoSolution, Solver
from routebench.solvers.registry import make_solver

__all__ = ["Context", "NoSolution", "Solver", "make_solver"]
