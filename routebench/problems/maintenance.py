"""Maintenance of components that wear, with too few crews to repair them all at once.

Levels run from 1, which is new, to `levels`, which has failed. A decision is the list of the
components, numbered from 0, to maintain in that step.
"""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from msgspec import Meta

from routebench.problems.episode import Episode
from routebench.problems.instance import Infeasible


@dataclass(frozen=True)
class Plant:
    """What is known in advance."""

    components: Annotated[int, Meta(ge=1, le=1000, description="identical, and independent")] = 2
    crews: Annotated[int, Meta(ge=1, le=1000, description="components maintained a step")] = 1
    levels: Annotated[int, Meta(ge=2, le=50, description="from new to failed")] = 3
    wear: Annotated[float, Meta(ge=0, le=1, description="the chance to lose a level a step")] = 0.2
    failure_cost: Annotated[
        float, Meta(ge=0, le=1e12, description="for each step that a component is failed")
    ] = 10.0
    repair_cost: Annotated[float, Meta(ge=0, le=1e12, description="for each maintenance")] = 3.0
    horizon: Annotated[int, Meta(ge=1, le=10_000, description="steps")] = 80


class Condition(NamedTuple):
    """What a policy is given."""

    plant: Plant
    number: int  # of the step, from 0
    levels: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Maintenance(Episode[Condition]):
    plant: Plant
    initial: np.ndarray  # int64 (components,): levels
    wears: np.ndarray  # bool (horizon, components): whether it loses a level, if left alone

    kind = "maintenance"
    stage_name = "step"

    @classmethod
    def drawn(cls, plant: Plant, seed: list[int]) -> Self:
        random = np.random.default_rng(seed)
        initial = 1 + (plant.levels * random.random(plant.components)).astype(np.int64)
        return cls(plant, initial, random.random((plant.horizon, plant.components)) < plant.wear)

    @property
    def nodes(self) -> int:
        return self.plant.components

    @property
    def budgets(self) -> int:
        return self.plant.horizon

    def start(self) -> Condition:
        return Condition(self.plant, 0, tuple(self.initial.tolist()))

    def step(self, state: Condition, decision: Any) -> Condition | None:
        plant, step = self.plant, state.number
        if not isinstance(decision, list):
            raise Infeasible(f"in step {step}, {decision!r:.60} is not a list of components")
        if len(decision) > plant.crews:
            raise Infeasible(
                f"in step {step}, {len(decision)} are too many for {plant.crews} crew(s)"
            )
        levels = [
            level + (worn and level < plant.levels)
            for level, worn in zip(state.levels, self.wears[step].tolist(), strict=True)
        ]
        for component in decision:
            if type(component) is not int or not 0 <= component < plant.components:
                raise Infeasible(f"in step {step}, {component!r:.60} is not a component")
            levels[component] = 1
        if len(set(decision)) < len(decision):
            raise Infeasible(f"in step {step}, a component is maintained twice")
        return Condition(plant, step + 1, tuple(levels)) if step + 1 < plant.horizon else None

    def cost(self, solution: Any) -> float:
        """A failed component costs even in the step that repairs it."""
        plant = self.plant
        failed = sum(state.levels.count(plant.levels) for state in self.replay(solution))
        return float(plant.failure_cost * failed + plant.repair_cost * sum(map(len, solution)))

    def content(self) -> list[str | np.ndarray]:
        plant = self.plant
        terms = [plant.crews, plant.levels, plant.wear, plant.failure_cost, plant.repair_cost]
        return [self.kind, np.array(terms, np.float64), self.initial, self.wears]
