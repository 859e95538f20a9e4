"""Three ways to run LKH on the files `parameters` and `instance` in the current folder.

Each gives the closed walk that LKH found, numbered from 0, or None if it found no feasible one.
"""

import os
import subprocess
import sys
from pathlib import Path

from routebench.datasets.files.text import numbers, read_lines
from routebench.datasets.files.tsplib import split_entries

PARAMETERS, INSTANCE, TOUR = Path("parameters"), Path("instance"), Path("tour")


def run_program(program: Path) -> list[int] | None:
    done = subprocess.run([program, PARAMETERS], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(f"LKH failed: {' '.join(done.stderr.split()) or done.returncode}")
    return _written_walk()


def run_lkhpy(is_tour: bool) -> list[int] | None:
    """In a fork of its own: it exits on bad input, and segfaults when called again."""
    import LKHpy

    log, returned = Path("log"), Path("returned")
    if (child := os.fork()) == 0:
        try:
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), sys.stderr.fileno())
            # With windows it raises after solving, when it has written its tour file.
            returned.write_text(" ".join(map(str, LKHpy.par_file(str(PARAMETERS))[:-1])))
        finally:
            os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if is_tour and returned.exists():  # it writes no file for an easy TSP
        return _if_filled([int(node) for node in returned.read_text().split()])
    walk = _written_walk()
    if walk is None and status:
        reason = " ".join(log.read_text(errors="replace").split())
        raise RuntimeError(f"LKH failed: {reason or f'status {status}, and lkhpy hides why'}")
    return walk


def run_elkai() -> list[int] | None:
    from elkai import _elkai  # its public classes take no parameters but RUNS

    lines = [line for line in PARAMETERS.read_text().splitlines() if "_FILE" not in line]
    parameters = "\n".join([*lines, "PROBLEM_FILE = :stdin:", ""])
    return _if_filled([node - 1 for node in _elkai.solve_problem(parameters, INSTANCE.read_text())])


def _if_filled(walk: list[int]) -> list[int] | None:
    """The bindings return LKH's blank array if the time runs out before its first trial."""
    return walk if walk and min(walk) == 0 < max(walk) else None


def _written_walk() -> list[int] | None:
    if not TOUR.exists():
        return None
    nodes = numbers(split_entries(read_lines(TOUR))["TOUR_SECTION"].data)
    return [int(node) - 1 for node in nodes if node > 0]
