"""Concorde, through pyconcorde's compiled binding or as a program."""

import contextlib
import importlib.util
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from routebench.errors import InputError
from routebench.problems import TSP, Solution, Tour
from routebench.solvers.classical.conditioning import cost_of_some_solution
from routebench.solvers.classical.enumeration import enumerate_optimum
from routebench.solvers.classical.integers import Scaled, as_integers
from routebench.solvers.classical.programs import build_digest, find_program
from routebench.solvers.interface import Context, NoSolution, Solver

VARIABLE = "ROUTEBENCH_CONCORDE"

_RESOLUTION = 1e7  # 1e9 crashes it
_LONGEST_LEG = 1e8
_LONGEST_TOUR = 2**30  # it proves bounds in fixed point, and aborts if a partial sum passes 2**31
_SMALLEST = 10  # with fewer nodes it fails on any leg above 32,768


@dataclass(frozen=True)
class Concorde(Solver):
    via: Annotated[
        Literal["auto", "pyconcorde", "program"],
        Meta(description="pyconcorde or program; auto tries them in that order"),
    ] = "auto"

    name = "concorde"
    summary = "The Concorde branch-and-cut solver"
    problems = ("tsp",)
    revision = 2
    licence = "academic research only"
    max_nodes = 5000

    def identifying_options(self) -> dict[str, object]:
        return {}

    def backend(self) -> str:
        kind, path = self._installation
        return f"Concorde ({kind}, {build_digest(path)})"

    def budget(self, time_limit: float | None) -> str:
        return "until proved optimal"

    def setup(self, threads: int) -> None:
        import routebench.datasets.files.writer  # noqa: F401

        if self._installation[0] == "pyconcorde":
            importlib.import_module("concorde._concorde")

    def solve(self, instance: TSP, context: Context) -> Solution:
        from routebench.datasets.files.writer import write_tsplib

        if instance.nodes < _SMALLEST:
            return enumerate_optimum(instance, context)
        scaled = _within_range(instance)
        kind, path = self._installation
        seed = context.seed or 2**31 - 1  # 0 would mean the clock
        # It leaves working files wherever it runs.
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_tsplib(Path("instance.tsp"), scaled.instance)
            if kind == "program":
                tour, proved = _run_program(path, seed), True
            else:
                tour, proved = _run_binding(seed, context)
        context.details["optimal"] = proved and scaled.proves(instance, instance.cost(tour))
        return tour

    @cached_property
    def _installation(self) -> tuple[str, Path]:
        if self.via != "program" and (binding := _find_binding()):
            return "pyconcorde", binding
        if self.via != "pyconcorde" and (program := find_program("concorde", VARIABLE)):
            return "program", program
        raise InputError(
            f"{self.label} is not installed. Either run "
            "pip install 'pyconcorde @ git+https://github.com/jvkersch/pyconcorde', or get the "
            "program from https://www.math.uwaterloo.ca/tsp/concorde.html and put it on the PATH "
            f"as concorde or name it in {VARIABLE}."
        )


def _within_range(instance: TSP) -> Scaled:
    """In whole numbers small enough for each leg, and for the best tour as a whole."""
    scaled = as_integers(instance, _RESOLUTION, _LONGEST_LEG)
    matrix = scaled.instance.distances.matrix()
    length = cost_of_some_solution(scaled.instance, matrix)
    if length <= _LONGEST_TOUR:
        return scaled
    longest = matrix.max() * _LONGEST_TOUR / length
    return as_integers(instance, longest, longest)


def _find_binding() -> Path | None:
    """Finds it without importing it. A folder of Concorde's sources has the same name."""
    package = importlib.util.find_spec("concorde")
    folders = (package and package.submodule_search_locations) or ()
    return next((file for f in folders for file in sorted(Path(f).glob("_concorde*.so"))), None)


def _run_binding(seed: int, context: Context) -> tuple[Tour, bool]:
    binding = importlib.import_module("concorde._concorde")
    nodes, data = binding._CCutil_gettsplib("instance.tsp")
    if data is None:
        raise RuntimeError("Concorde could not read the instance")
    seconds = max(context.remaining(), 1e-3) if context.time_limit else -1
    tour, _, finished, found, hit_limit = binding._CCtsp_solve_dat(
        nodes, data, "instance", seconds, 1, seed
    )
    if not found:
        raise NoSolution("Concorde found no tour")
    return tour.tolist(), finished and not hit_limit


def _run_program(program: Path, seed: int) -> Tour:
    # No -x: with it, Concorde exits with 255 on success too.
    command = [str(program), "-s", str(seed), "-o", "tour", "instance.tsp"]
    output = []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        for line in process.stdout or ():
            output.append(line.strip())
            if "FATAL ERROR" in line:  # its signal handler now sleeps for an hour
                process.kill()
    if not any(line.startswith("Optimal Solution") for line in output):
        raise RuntimeError(f"Concorde failed: {' '.join(output[-3:])}")
    return [int(node) for node in Path("tour").read_text().split()[1:]]
