"""Fair cost, gap and time tables for learned and classical routing solvers."""

from routebench.api import compare, export, run, table
from routebench.errors import InputError

__all__ = ["InputError", "compare", "export", "run", "table"]
