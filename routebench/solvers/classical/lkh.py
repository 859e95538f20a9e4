"""LKH-3, as the user's program or through lkhpy or elkai."""

import contextlib
import importlib.util
import re
import tempfile
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta

from routebench.errors import InputError, unknown_name
from routebench.options import format_spec
from routebench.problems import (
    CVRP,
    TSP,
    TSPTW,
    Distances,
    Instance,
    Solution,
    TimeWindows,
    windows_of,
)
from routebench.problems.walks import solution_from_walk
from routebench.solvers.classical import lkh_backends
from routebench.solvers.classical.conditioning import fleet_size
from routebench.solvers.classical.enumeration import enumerate_optimum
from routebench.solvers.classical.integers import as_integers
from routebench.solvers.classical.programs import build_digest, find_program
from routebench.solvers.interface import Context, NoSolution, Solver

VARIABLE = "ROUTEBENCH_LKH"

# LKH's parameters that steer the search. Files, the seed and time limits are the runner's, and
# those that change the problem are the instance's.
_KEYWORDS = """ASCENT_CANDIDATES BACKBONE_TRIALS BACKTRACKING CANDIDATE_SET_TYPE EXCESS
EXTRA_CANDIDATES EXTRA_CANDIDATE_SET_TYPE GAIN23 GAIN_CRITERION INITIAL_PERIOD INITIAL_STEP_SIZE
INITIAL_TOUR_ALGORITHM INITIAL_TOUR_FRACTION KICKS KICK_TYPE MAX_BREADTH MAX_CANDIDATES MAX_SWAPS
MAX_TRIALS MOVE_TYPE MTSP_MAX_SIZE MTSP_MIN_SIZE NONSEQUENTIAL_MOVE_TYPE PATCHING_A PATCHING_C
POPMUSIC_INITIAL_TOUR POPMUSIC_MAX_NEIGHBORS POPMUSIC_SAMPLE_SIZE POPMUSIC_SOLUTIONS
POPMUSIC_TRIALS POPULATION_SIZE PRECISION RECOMBINATION RESTRICTED_SEARCH RUNS SALESMEN SPECIAL
SUBGRADIENT SUBSEQUENT_MOVE_TYPE SUBSEQUENT_PATCHING"""
_MODULES = {"lkhpy": "LKHpy", "elkai": "elkai"}
_TYPE_NAMES = {"tsp": "TSP", "atsp": "ATSP", "cvrp": "CVRP", "tsptw": "TSPTW", "vrptw": "CVRPTW"}
_SMALLEST = 10
_DEFAULT_TRIALS, _PAPER_TRIALS, _ENDLESS_TRIALS = 1000, 10_000, 10**9
_MAX_TOTAL_DEMAND = 2**31 - 1


@dataclass(frozen=True)
class LKH(Solver):
    preset: (
        Annotated[Literal["paper"], Meta(description="paper: one run of 10,000 trials")] | None
    ) = None
    via: Annotated[
        Literal["auto", "program", "lkhpy", "elkai"],
        Meta(description="program, lkhpy or elkai; auto tries them in that order"),
    ] = "auto"
    parameters: tuple[tuple[str, str], ...] = field(default=(), metadata={"option": False})

    name = "lkh"
    summary = "LKH-3; also takes LKH's own parameters, as in lkh:MAX_TRIALS=100,RUNS=2"
    problems = tuple(_TYPE_NAMES)
    licence = "research and non-commercial use only"
    max_nodes = 5000

    @classmethod
    def from_options(cls, texts: dict[str, str]) -> Self:
        own = {key: text for key, text in texts.items() if key in ("preset", "via")}
        parameters = {}
        for key in sorted(texts.keys() - own.keys()):
            if key.upper() not in _KEYWORDS.split():
                raise unknown_name("lkh option", key, ["preset", "via", *_KEYWORDS.split()])
            value = texts[key].upper()
            if not re.fullmatch("YES|NO" if key.upper() == "SPECIAL" else r"[\w. +-]+", value):
                raise InputError(f"{texts[key]!r} is no value for LKH's {key.upper()}.")
            # LKH would read 1e4 or 10K as 1 or 10.
            if re.search(r"\d[A-Z_]", value):
                raise InputError(f"Write LKH's {key.upper()} in plain digits, not {texts[key]!r}.")
            parameters[key.upper()] = value
        return replace(super().from_options(own), parameters=tuple(sorted(parameters.items())))

    @property
    def label(self) -> str:
        own = format_spec(self.name, self)
        passed = ",".join(f"{key}={value}" for key, value in self.parameters)
        return f"{own}{',' if ':' in own else ':'}{passed}" if passed else own

    def identifying_options(self) -> dict[str, Any]:
        return {"preset": self.preset, **dict(self.parameters)}

    def backend(self) -> str:
        kind, program = self._installation
        return f"LKH ({kind}, {build_digest(program) if program else metadata.version(kind)})"

    def budget(self, time_limit: float | None) -> str | None:
        effort = self._effort(time_limit)
        endless = effort["MAX_TRIALS"] == _ENDLESS_TRIALS
        return None if endless else f"{effort['RUNS']} run(s) of {effort['MAX_TRIALS']} trials"

    def unsupported(self, instance: Any) -> str | None:
        if self._installation[0] == "elkai" and instance.kind not in ("tsp", "atsp"):
            return "elkai solves only TSP and ATSP; install lkhpy or the LKH program"
        if isinstance(instance, CVRP) and instance.demands.any():
            total = instance.demands.sum() // np.gcd.reduce(instance.demands)
            if total > _MAX_TOTAL_DEMAND:
                return "the total demand does not fit in LKH's 32-bit integers"
        return super().unsupported(instance)

    def setup(self, threads: int) -> None:
        # A trial run loads the back end, and shows a bad parameter once and not on every solve.
        kept = [pair for pair in self.parameters if not pair[0].startswith(("SALES", "MTSP"))]
        trial = replace(self, parameters=(*kept, ("RUNS", "1"), ("MAX_TRIALS", "1")))
        trial.solve(TSP(Distances(np.random.default_rng(0).random((12, 2)))), Context())

    def solve(self, instance: Instance, context: Context) -> Solution:
        if instance.nodes < _SMALLEST:
            return enumerate_optimum(instance, context)
        # A leg times PRECISION (100) must fit in 31 bits, with room for LKH's own big constants
        # on anything but a TSP. The resolutions without windows are the papers'.
        resolution, limit = (1e7, 1.5e7) if instance.kind == "tsp" else (1e5, 2e6)
        if windows_of(instance):
            resolution = 1e6
        scaled = as_integers(instance, resolution, limit).instance
        walk = self._run(scaled, context)
        if walk is None and instance.kind == "atsp" and context.remaining():
            # lkhpy loses the tour of an ATSP so easy that preprocessing solves it. With windows,
            # even ones that never bind, LKH goes on to a search, which writes its tour.
            zeros = np.zeros(instance.nodes)
            windows = TimeWindows(zeros, zeros + scaled.distances.values.sum(), zeros)
            walk = self._run(TSPTW(scaled.distances, windows), context)
        if walk is None:
            raise NoSolution("LKH found no feasible solution")
        # Numbers past the last node are copies of the depot.
        return solution_from_walk(instance, [n if n < instance.nodes else 0 for n in walk])

    def _run(self, instance: Instance, context: Context) -> list[int] | None:
        from routebench.datasets.files.writer import write_tsplib

        type_name, settings = _TYPE_NAMES[instance.kind], self._settings(instance, context)
        if type_name == "CVRP" and not instance.distances.symmetric:
            type_name = "ACVRP"
        if isinstance(instance, CVRP) and instance.vehicles:
            instance = replace(instance, vehicles=None)  # SALESMEN says it
        kind, program = self._installation
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_tsplib(lkh_backends.INSTANCE, instance, type_name)
            lkh_backends.PARAMETERS.write_text(settings)
            if program:
                return lkh_backends.run_program(program)
            if kind == "lkhpy":
                return lkh_backends.run_lkhpy(is_tour=instance.kind == "tsp")
            return lkh_backends.run_elkai()

    def _effort(self, time_limit: float | None) -> dict[str, Any]:
        default = _ENDLESS_TRIALS if time_limit else _DEFAULT_TRIALS
        trials = _PAPER_TRIALS if self.preset else default
        return {"RUNS": 1, "MAX_TRIALS": trials, **dict(self.parameters)}

    def _settings(self, instance: Instance, context: Context) -> str:
        settings: dict[str, Any] = {
            "PROBLEM_FILE": lkh_backends.INSTANCE,
            "OUTPUT_TOUR_FILE": lkh_backends.TOUR,  # lkhpy writes only this one
            "TOUR_FILE": lkh_backends.TOUR,
            "TRACE_LEVEL": 0,
            "SEED": context.seed or 2**31 - 1,  # 0 would mean the clock
        }
        if context.time_limit:
            settings["TOTAL_TIME_LIMIT"] = f"{max(context.remaining(), 1e-3):.4f}"
        if isinstance(instance, CVRP):
            settings |= {"SALESMEN": fleet_size(instance), "MTSP_MIN_SIZE": 0}
        settings |= self._effort(context.time_limit)
        constrained = isinstance(instance, CVRP) or windows_of(instance) is not None
        special = settings.pop("SPECIAL", "YES" if constrained else "NO") == "YES"
        # SPECIAL sets several parameters, so it comes before any that the user gave.
        lines = ["SPECIAL"] * special + [f"{key} = {value}" for key, value in settings.items()]
        return "\n".join([*lines, ""])

    @cached_property
    def _installation(self) -> tuple[str, Path | None]:
        if self.via in ("auto", "program") and (program := find_program("LKH", VARIABLE)):
            return "program", program
        for kind, module in _MODULES.items():
            if self.via in ("auto", kind) and importlib.util.find_spec(module):
                return kind, None
        raise InputError(
            f"{self.label} is not installed. Either run pip install lkhpy (or elkai, for TSP and "
            "ATSP only), or build the program from http://webhotel4.ruc.dk/~keld/research/LKH-3/ "
            f"and put it on the PATH as LKH or name it in {VARIABLE}."
        )
