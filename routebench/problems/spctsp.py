"""The stochastic prize collecting TSP: a customer's real prize shows on arrival."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from routebench.problems.episode import Episode
from routebench.problems.instance import Infeasible
from routebench.problems.prizes import PCTSP, TOLERANCE, PrizeProblem


class Journey(NamedTuple):
    """What is known on the way. A decision is the next customer, or 0 to go home."""

    expected: PCTSP  # the instance with expected prizes
    tour: tuple[int, ...]  # from the depot to where the vehicle stands
    collected: float  # the real prizes of that tour


@dataclass(frozen=True, eq=False)
class SPCTSP(PrizeProblem, Episode[Journey]):
    """`prizes` are the expected ones."""

    penalties: np.ndarray
    real_prizes: np.ndarray
    min_prize: float = 1.0

    kind = "spctsp"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_amounts("penalties", "penalty")
        self._require_amounts("real_prizes", "real prize")
        self._require_bound("min_prize", "minimum prize")

    @cached_property
    def expected(self) -> PCTSP:
        return PCTSP(self.distances, self.prizes, self.penalties, self.min_prize)

    @cached_property
    def hindsight(self) -> PCTSP:
        return PCTSP(self.distances, self.real_prizes, self.penalties, self.min_prize)

    def start(self) -> Journey:
        return Journey(self.expected, (0,), self.real_prizes.item(0))

    def step(self, state: Journey, decision: Any) -> Journey | None:
        if type(decision) is not int or not 0 <= decision < self.nodes:
            raise Infeasible(f"{decision!r:.60} is not a node")
        if decision == 0:
            if state.collected < self.min_prize * (1 - TOLERANCE) and len(state.tour) < self.nodes:
                raise Infeasible(
                    f"the tour goes home with {state.collected:.15g}, "
                    f"below the minimum of {self.min_prize:.15g}"
                )
            return None
        if decision in state.tour:
            raise Infeasible("node {node} is visited more than once", decision)
        collected = state.collected + self.real_prizes.item(decision)
        return Journey(state.expected, (*state.tour, decision), collected)

    def cost(self, solution: Any) -> float:
        """Decisions end with the depot, so they are a tour; any rotation of it will do."""
        tour = self._visited(solution).tolist()
        after_depot = tour.index(0) + 1
        self.replay(tour[after_depot:] + tour[:after_depot])
        return self.hindsight.cost(tour)

    def content(self) -> list[str | np.ndarray]:
        return [*super().content(), self.penalties, self.real_prizes, repr(self.min_prize)]
