"""Named sets of instances and their reference costs."""

from routebench.datasets.load import load_problem
from routebench.datasets.problem_set import Case, ProblemSet, Reference

__all__ = ["Case", "ProblemSet", "Reference", "load_problem"]
