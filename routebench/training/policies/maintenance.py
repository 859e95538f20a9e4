"""Maintenance as a learning task."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any

import numpy as np

from routebench.datasets.episodes import MaintenanceSet
from routebench.problems import Condition, Maintenance
from routebench.problems.maintenance_values import state_space
from routebench.solvers.interface import Context
from routebench.solvers.policies.learned import maintained
from routebench.solvers.policies.maintenance import features
from routebench.solvers.policies.maintenance.foresight import (
    Flows,
    MaintenanceHindsight,
    suits_induction,
)
from routebench.solvers.policies.maintenance.rules import top_k
from routebench.solvers.policies.scoring import Layers
from routebench.training.policies.recipe import Update
from routebench.training.policies.task import Oracle, Task, Tuning

_STATES_A_ROUND = 1200
_COMPONENTS_A_ROUND = 6000  # summed over the states, where each label takes a linear programme
_LOOK_AHEAD = 12  # steps of that programme
_VALIDATION_STATES = 8000


class MaintenanceTask(Task):
    def __init__(self, problem: MaintenanceSet, pool: ThreadPoolExecutor) -> None:
        super().__init__(pool)
        self._problem, plant = problem, problem.plant
        self._plant, self._is_small = plant, suits_induction(problem.episode([0]))
        states = _STATES_A_ROUND if self._is_small else _COMPONENTS_A_ROUND // plant.components
        self.defaults = Tuning(
            rounds=30 if self._is_small else 20,
            episodes=max(2, states // plant.horizon),
            steps=60,
            learning_rate=0.08,
            epsilon=1.0,
            # Smaller, and the labels stay close to the anticipative ones.
            kappa=max(plant.failure_cost, plant.repair_cost) or 1.0,
            update=Update.replacing,
            batch=128,
            perturbations=10,
            label_perturbations=10 if self._is_small else 4,
            imitation_rounds=0,
            widths=(features.count(plant),),
            first_score=0.0,
        )

    def features(self, states: Sequence[Condition]) -> np.ndarray:
        return features.features(self._plant, *_steps_and_levels(states))

    def maximise(self, states: Sequence[Any], scores: np.ndarray, seed: int) -> tuple[Any, Any]:
        return top_k(scores, self._plant.crews), 0.0

    def decide(self, states: Sequence[Any], scores: np.ndarray, seed: int) -> list[Any]:
        rows = top_k(scores, self._plant.crews).tolist()
        return [[component for component, is_chosen in enumerate(row) if is_chosen] for row in rows]

    def chosen(self, state: Condition, decision: list[int]) -> np.ndarray:
        return np.bincount(decision, minlength=self._plant.components)

    def hindsight(self, episodes: Sequence[Maintenance], seed: int) -> list[list[Any]]:
        if self._is_small:
            return list(
                map(state_space(self._plant).best_decisions, self._tables(episodes), episodes)
            )
        return self.map(lambda episode: MaintenanceHindsight().solve(episode, Context()), episodes)

    def oracles(self, episodes: Sequence[Maintenance], kappa: float) -> list[Oracle]:
        if self._is_small:
            return [partial(self._look_up, table, kappa) for table in self._tables(episodes)]
        return [partial(_relax, episode, kappa) for episode in episodes]

    def map(self, function: Any, *columns: Any) -> list[Any]:
        """Threads would only slow the look-ups of a small plant."""
        return list(map(function, *columns)) if self._is_small else super().map(function, *columns)

    def validation_cost(self, layers: Layers) -> float:
        if not self._is_small:
            return self.mean_cost(self._validation, layers)
        rule = partial(maintained, layers, self._plant)
        return float(state_space(self._plant).values_of(rule).mean())

    @cached_property
    def _validation(self) -> list[Maintenance]:
        return self._problem.validation(max(2, _VALIDATION_STATES // self._plant.horizon))

    def _tables(self, episodes: Sequence[Maintenance]) -> np.ndarray:
        return state_space(self._plant).costs_to_go(np.array([one.wears for one in episodes]))

    def _look_up(
        self, table: np.ndarray, kappa: float, states: Sequence[Any], _: int, scores: Any
    ) -> np.ndarray:
        space, (steps, levels) = state_space(self._plant), _steps_and_levels(states)
        costs = space.action_costs(table, steps, space.index(levels))[None]
        if scores is not None:
            costs = costs - kappa * scores @ space.actions.T
        return space.actions[costs.argmin(axis=-1)].mean(axis=0)


def _relax(
    episode: Maintenance, kappa: float, states: Sequence[Any], _: int, scores: Any
) -> np.ndarray:
    """The relaxation of the next steps. Its first decision may be fractional, as a label may."""
    labels = []
    for k, state in enumerate(states):
        flows = Flows(episode, state, _LOOK_AHEAD, whole=False)
        bonuses = [None] if scores is None else kappa * scores[:, k]
        labels.append(np.mean([flows.solve(bonus)[0] for bonus in bonuses], axis=0))
    return np.array(labels)


def _steps_and_levels(states: Sequence[Condition]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([one.number for one in states]), np.array([one.levels for one in states])
