"""Maintenance policies that are a function of the step and the levels."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta

from routebench.problems import Condition, Maintenance, Plant
from routebench.problems import maintenance_values as values
from routebench.solvers.interface import Context
from routebench.solvers.policies.roll_out import Policy


def top_k(scores: np.ndarray, count: int) -> np.ndarray:
    """Along the last axis: the `count` highest scores, if above zero. Ties go to the first."""
    ranks = (-scores).argsort(axis=-1, kind="stable").argsort(axis=-1)
    return (ranks < count) & (scores > 0)


def is_small(plant: Plant) -> bool:
    return values.induction_work(plant) <= values.MAX_WORK


@dataclass(frozen=True)
class MaintenanceRule(Policy):
    problems = ("maintenance",)
    packages = ("numpy",)

    def choose(self, plant: Plant, step: int, levels: np.ndarray) -> np.ndarray:
        """From levels (states, components) to whether each is maintained."""
        raise NotImplementedError

    def begin(self, context: Context) -> Callable[[Condition], list[int]]:
        def decide(state: Condition) -> list[int]:
            (chosen,) = self.choose(state.plant, state.number, np.array([state.levels]))
            return chosen.nonzero()[0].tolist()

        return decide

    def exact_facts(self, instance: Maintenance) -> dict[str, Any]:
        return _expected_costs(self, instance.plant) if is_small(instance.plant) else {}


@lru_cache(maxsize=16)
def _expected_costs(rule: MaintenanceRule, plant: Plant) -> dict[str, Any]:
    costs = values.state_space(plant).values_of(lambda *state: rule.choose(plant, *state))
    return {"expected_cost": float(costs.mean()), "expected_optimum": values.optimal_cost(plant)}


@dataclass(frozen=True)
class Threshold(MaintenanceRule):
    level: Annotated[int, Meta(ge=1, le=50, description="the lowest that is maintained")] = 2

    name = "threshold"
    summary = "Maintains the most worn components, from a given level on"

    def choose(self, plant: Plant, step: int, levels: np.ndarray) -> np.ndarray:
        return top_k(levels - self.level + 1, plant.crews)


@dataclass(frozen=True)
class MaintenanceGreedy(MaintenanceRule):
    name = "greedy"

    def choose(self, plant: Plant, step: int, levels: np.ndarray) -> np.ndarray:
        return Threshold(max(2, plant.levels - 1)).choose(plant, step, levels)


@dataclass(frozen=True)
class OptimalPolicy(MaintenanceRule):
    plants: tuple[Plant, ...] = field(default=(), metadata={"option": False})

    name = "exact"

    def budget(self, time_limit: float | None) -> str:
        return "the optimal policy, by backward induction off the clock"

    def unsupported(self, instance: Maintenance) -> str | None:
        if is_small(instance.plant):
            return None
        return "its states are too many for backward induction; hindsight gives a bound"

    def prepared(self, instances: list[Maintenance], offset: int = 0) -> Self:
        return replace(self, plants=(instances[0].plant,))

    def setup(self, threads: int) -> None:
        for plant in self.plants:
            values.optimal_table(plant)

    def choose(self, plant: Plant, step: int, levels: np.ndarray) -> np.ndarray:
        space = values.state_space(plant)
        return space.actions[space.best_actions(values.optimal_table(plant), step, levels)]
