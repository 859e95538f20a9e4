"""The travelling salesman problem with time windows. The cost is travel, not the makespan."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from routebench.problems.time_windows import TimeWindows
from routebench.problems.tsp import TSP


@dataclass(frozen=True, eq=False)
class TSPTW(TSP):
    windows: TimeWindows

    kind = "tsptw"

    def __post_init__(self) -> None:
        self.windows.validate(self.distances)

    def cost(self, solution: Any) -> float:
        length = super().cost(solution)
        start = solution.index(0)
        self.windows.check(self.distances, [solution[start + 1 :] + solution[:start]])
        return length

    def content(self) -> list[str | np.ndarray]:
        return [*super().content(), *self.windows.content()]
