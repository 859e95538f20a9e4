"""The travelling salesman problem: the shortest cycle through every node."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from routebench.errors import BadNode
from routebench.problems.instance import Instance, node_list, require_each_once


@dataclass(frozen=True, eq=False)
class TSP(Instance):
    kind = "tsp"

    def __post_init__(self) -> None:
        if self.kind == "tsp" and not self.distances.symmetric:
            matrix = self.distances.values
            node = int((matrix != matrix.T).any(axis=1).argmax())
            raise BadNode("The distances to and from node {node} differ: this is an ATSP.", node)

    def cost(self, solution: Any) -> float:
        tour = node_list(solution, "the tour")
        require_each_once(tour, 0, self.nodes - 1, "node")
        return self.distances.cycle_length(np.array(tour))
