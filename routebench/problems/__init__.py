"""Instance types, each with the only checker and cost function of its problem."""

from routebench.problems.atsp import ATSP
from routebench.problems.cvrp import CVRP
from routebench.problems.distances import Distances
from routebench.problems.dvrptw import DVRPTW, Epoch, Requests
from routebench.problems.episode import Episode
from routebench.problems.instance import (
    BaseInstance,
    Deliveries,
    Infeasible,
    Instance,
    Routes,
    Solution,
    Tour,
)
from routebench.problems.maintenance import Condition, Maintenance, Plant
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
    "DVRPTW",
    "GAP_OF_MEANS",
    "KINDS",
    "MAXIMISED",
    "OP",
    "PCTSP",
    "SDVRP",
    "SPCTSP",
    "TSP",
    "TSPTW",
    "VRPTW",
    "BaseInstance",
    "Condition",
    "Deliveries",
    "Distances",
    "Episode",
    "Epoch",
    "Infeasible",
    "Instance",
    "Journey",
    "Maintenance",
    "Plant",
    "PrizeProblem",
    "Requests",
    "Routes",
    "Solution",
    "TimeWindows",
    "Tour",
    "convention",
    "loss_of",
    "windows_of",
]

_KINDS = (TSP, ATSP, TSPTW, CVRP, VRPTW, SDVRP, OP, PCTSP, SPCTSP, DVRPTW, Maintenance)
KINDS = tuple(problem.kind for problem in _KINDS)
MAXIMISED = {problem.kind for problem in _KINDS if problem.maximise}
# A policy aims at the expected cost, so their gap is that of the mean. Dynamic VRPTW keeps the
# competition's mean of gaps.
GAP_OF_MEANS = {SPCTSP.kind, Maintenance.kind}


def convention(kind: str, rounding: str) -> str:
    return f"{kind.upper()} with {rounding} distances" if rounding else kind


def loss_of(kind: str, cost: float) -> float:
    """The cost, with the sign that makes lower better."""
    return -cost if kind in MAXIMISED else cost


def windows_of(instance: Instance) -> TimeWindows | None:
    return instance.windows if isinstance(instance, TSPTW | VRPTW) else None
