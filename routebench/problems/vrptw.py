"""Vehicle routing with capacities and time windows. The cost is travel alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from routebench.problems.cvrp import CVRP
from routebench.problems.time_windows import TimeWindows


@dataclass(frozen=True, eq=False)
class VRPTW(CVRP):
    windows: TimeWindows

    kind = "vrptw"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.windows.validate(self.distances)

    def cost(self, solution: Any) -> float:
        length = super().cost(solution)
        self.windows.check(self.distances, solution)
        return length

    def content(self) -> list[str | np.ndarray]:
        return [*super().content(), *self.windows.content()]
