"""The travelling salesman problem: the shortest cycle through every node."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from routebench.problems.instance import Instance, node_list, require_each_once


@dataclass(frozen=True, eq=False)
class TSP(Instance):
    kind = "tsp"

    def cost(self, solution: Any) -> float:
        tour = node_list(solution, "the tour")
        require_each_once(tour, 0, self.nodes - 1, "node")
        return self.distances.cycle_length(np.array(tour))
