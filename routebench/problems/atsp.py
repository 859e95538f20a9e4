"""The asymmetric travelling salesman problem: a leg's length depends on its direction."""

from dataclasses import dataclass

from routebench.problems.tsp import TSP


@dataclass(frozen=True, eq=False)
class ATSP(TSP):
    kind = "atsp"
