"""Defaults that the command line and the Python API share."""

from pathlib import Path

LIMIT = 100
SEED = 1234  # the seed that the papers gave their solvers
RESULTS = Path("results")
REFERENCE = "shipped"
