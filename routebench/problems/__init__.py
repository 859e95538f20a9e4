"""Instance types, each with the only checker and cost function of its problem."""

from routebench.problems.atsp import ATSP
from routebench.problems.cvrp import CVRP
from routebench.problems.distances import Distances
from routebench.problems.instance import Infeasible, Instance, Routes, Solution, Tour
from routebench.problems.time_windows import TimeWindows
from routebench.problems.tsp import TSP
from routebench.problems.tsptw import TSPTW
from routebench.problems.vrptw import VRPTW

__all__ = [
    "ATSP",
    "CVRP",
    "TSP",
    "TSPTW",
    "VRPTW",
    "Distances",
    "Infeasible",
    "Instance",
    "Routes",
    "Solution",
    "TimeWindows",
    "Tour",
    "windows_of",
]


def windows_of(instance: Instance) -> TimeWindows | None:
    return instance.windows if isinstance(instance, TSPTW | VRPTW) else None
