"""The `reopt` policy for SPCTSP: plan on the expected prizes, drive some of it, plan again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from routebench.problems import Journey
from routebench.solvers.classical import ils
from routebench.solvers.classical.prize_model import PrizeModel, reachable_minimum
from routebench.solvers.interface import Context, Need
from routebench.solvers.policies.roll_out import Policy


@dataclass(frozen=True)
class Reopt(Policy):
    drive: Annotated[
        Literal["all", "half", "first"],
        Meta(description="all, half or first: how much of a plan it drives before the next"),
    ] = "half"
    iterations: Annotated[int, Meta(ge=1, le=10**9, description="of ils, for each plan")] = 1000

    name = "reopt"
    summary = "Plans with ils on the expected prizes, and plans again on the way"
    problems = ("spctsp",)
    packages = ("numba",)
    max_nodes = 1001
    needs = (Need.SYMMETRY,)

    def budget(self, time_limit: float | None) -> str:
        return f"{self.iterations} iterations a plan"

    def setup(self, threads: int) -> None:
        ils.compile_search()

    def begin(self, context: Context) -> Callable[[Journey], int]:
        plan: list[int] = []
        committed = 0  # stops of the plan to drive before the next is made

        def decide(journey: Journey) -> int:
            nonlocal plan, committed
            if not committed:
                plan = self._plan(journey, plan, context)
                stops = {"all": len(plan), "half": len(plan) // 2, "first": 1}
                committed = max(1, stops[self.drive])
            committed -= 1
            return plan.pop(0) if plan else 0

        return decide

    def _plan(self, journey: Journey, earlier: list[int], context: Context) -> list[int]:
        """The customers to visit on the way home, starting the search from the `earlier` ones."""
        instance = journey.expected
        nodes = np.append(journey.tour[-1], np.delete(np.arange(instance.nodes), journey.tour))
        ahead = np.arange(len(nodes)) > 0
        # Above zero while anything is owed, however little, so that the plan is not empty.
        owed = instance.min_prize - journey.collected
        model = PrizeModel(
            instance.distances.between(nodes[:, None], nodes),
            1.0,
            instance.penalties[nodes] * ahead,
            np.inf,
            *reachable_minimum(instance.prizes[nodes] * ahead, owed),
        )
        path = ils.best_path(
            model,
            self.iterations,
            context.seed,
            context.remaining,
            to_end=instance.distances.between(nodes, np.array(0)),
            start=[0, *(1 + nodes[1:].searchsorted(earlier))],
        )
        return nodes[path[1:]].tolist()
