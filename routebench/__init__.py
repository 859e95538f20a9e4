"""Fair cost, gap and time tables for learned and classical routing solvers."""

from routebench.api import export, run, table
from routebench.errors import InputError

__all__ = ["InputError", "export", "run", "table"]
