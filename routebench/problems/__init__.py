"""Instance types, each with the only checker and cost function of its problem."""

from routebench.problems.atsp import ATSP
from routebench.problems.cvrp import CVRP
from routebench.problems.distances import Distances
from routebench.problems.episode import Episode
from routebench.problems.instance import Deliveries, Infeasible, Instance, Routes, Solution, Tour
from routebench.problems.prizes import OP, PCTSP, PrizeProblem
from routebench.problems.sdvrp import SDVRP
from routebench.problems.spctsp import SPCTSP, Journey
from routebench.problems.time_windows import TimeWindows
from routebench.problems.tsp import TSP
from routebench.problems.tsptw import TSPTW
from routebench.problems.vrptw import VRPTW

__all__ = [
    "ATSP",
    "CVRP",
    "MAXIMISED",
    "OP",
    "PCTSP",
    "SDVRP",
    "SPCTSP",
    "STOCHASTIC",
    "TSP",
    "TSPTW",
    "VRPTW",
    "Deliveries",
    "Distances",
    "Episode",
    "Infeasible",
    "Instance",
    "Journey",
    "PrizeProblem",
    "Routes",
    "Solution",
    "TimeWindows",
    "Tour",
    "loss_of",
    "windows_of",
]

_KINDS = (TSP, ATSP, TSPTW, CVRP, VRPTW, SDVRP, OP, PCTSP, SPCTSP)
MAXIMISED = {problem.kind for problem in _KINDS if problem.maximise}
STOCHASTIC = {problem.kind for problem in _KINDS if issubclass(problem, Episode)}


def loss_of(kind: str, cost: float) -> float:
    """The cost, with the sign that makes lower better."""
    return -cost if kind in MAXIMISED else cost


def windows_of(instance: Instance) -> TimeWindows | None:
    return instance.windows if isinstance(instance, TSPTW | VRPTW) else None
