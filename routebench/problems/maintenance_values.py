"""Backward induction over all states of a small plant: optima, and the value of any policy."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from routebench.problems.maintenance import Condition, Maintenance, Plant

MAX_WORK = 100_000_000  # about two seconds
_MAX_STEP_WORK = 5_000_000  # bounds the tables of one step

# From a step and levels (states, components) to whether each component is maintained.
Rule = Callable[[int, np.ndarray], np.ndarray]


def induction_work(plant: Plant) -> float:
    """The number of values that one pass computes; infinite if they would not fit in memory."""
    count = plant.components
    actions = sum(math.comb(count, size) for size in range(min(plant.crews, count) + 1))
    a_step = plant.levels**count * actions + count * (plant.levels + 1) ** count
    return a_step * plant.horizon if a_step <= _MAX_STEP_WORK else math.inf


class StateSpace:
    """After a decision each component is at level 0, just maintained, or still at its level."""

    def __init__(self, plant: Plant) -> None:
        self.plant, count = plant, plant.components
        self.levels = 1 + np.indices((plant.levels,) * count).reshape(count, -1).T
        # Smaller sets come first, so that ties go to the fewest maintenances.
        self.decisions = [
            list(chosen)
            for size in range(min(plant.crews, count) + 1)
            for chosen in combinations(range(count), size)
        ]
        self.actions = np.array([np.isin(range(count), chosen) for chosen in self.decisions])
        self._strides = plant.levels ** np.arange(count)[::-1]
        self._after_strides = (plant.levels + 1) ** np.arange(count)[::-1]
        self._after = (self.levels * self._after_strides) @ ~self.actions.T  # (states, actions)
        self._failures = plant.failure_cost * (self.levels == plant.levels).sum(axis=1)
        self._repairs = plant.repair_cost * self.actions.sum(axis=1)

    def index(self, levels: np.ndarray | tuple[int, ...]) -> np.ndarray:
        return (np.asarray(levels) - 1) @ self._strides

    def costs_to_go(self, chances: np.ndarray) -> np.ndarray:
        """Under the best decisions, from each state just after the decision of each step.

        `chances` of wear are (scenarios, steps, components): all `wear` for the true optimum, and
        0 or 1 for a known future. The result is (scenarios, steps, states after a decision).
        """
        values, tables = np.zeros((len(chances), len(self.levels))), []
        for step in reversed(range(self.plant.horizon)):
            tables.append(self._expected(values, chances[:, step]))
            values = (tables[-1][:, self._after.T] + self._repairs[:, None]).min(axis=1)
            values += self._failures
        return np.stack(tables[::-1], axis=1)

    def action_costs(self, table: np.ndarray, steps: np.ndarray, states: np.ndarray) -> np.ndarray:
        """(pairs, actions): all cost from each pair of step and state, by one scenario's table."""
        to_go = table[steps[:, None], self._after[states]]
        return to_go + self._repairs + self._failures[states, None]

    def best_actions(self, table: np.ndarray, step: int, levels: Any) -> np.ndarray:
        """Rows of `actions`, for one state's levels or for many."""
        costs = table[step, self._after[self.index(levels)]] + self._repairs
        return (costs <= costs.min(axis=-1, keepdims=True) * (1 + 1e-12)).argmax(axis=-1)

    def best_decisions(self, table: np.ndarray, episode: Maintenance) -> list[list[int]]:
        decisions: list[list[int]] = []
        state: Condition | None = episode.start()
        while state:
            decisions.append(
                list(self.decisions[self.best_actions(table, state.number, state.levels)])
            )
            state = episode.step(state, decisions[-1])
        return decisions

    def values_of(self, rule: Rule) -> np.ndarray:
        """A policy's expected cost from each initial state, free of any simulation noise."""
        plant, values = self.plant, np.zeros((1, len(self.levels)))
        chances = np.full((1, plant.components), plant.wear)
        for step in reversed(range(plant.horizon)):
            chosen = rule(step, self.levels)
            values = self._expected(values, chances)[
                :, (self.levels * ~chosen) @ self._after_strides
            ]
            values += self._failures + plant.repair_cost * chosen.sum(axis=1)
        return values[0]

    def first_values(self, table: np.ndarray) -> np.ndarray:
        """The least cost from each initial state, by one scenario's table."""
        states = np.arange(len(self.levels))
        return self.action_costs(table, 0 * states, states).min(axis=1)

    def _expected(self, values: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """Components wear independently, so the expectation is taken over one at a time."""
        scenarios, levels = len(values), self.plant.levels
        worse = np.minimum(np.arange(1, levels + 1), levels - 1)
        for component, chance in enumerate(chances.T[:, :, None, None, None]):
            values = values.reshape(scenarios, (levels + 1) ** component, levels, -1)
            left_alone = (1 - chance) * values + chance * values[:, :, worse]
            values = np.concatenate((values[:, :, :1], left_alone), axis=2)
        return values.reshape(scenarios, -1)


@lru_cache(maxsize=4)
def state_space(plant: Plant) -> StateSpace:
    return StateSpace(plant)


@lru_cache(maxsize=4)
def optimal_table(plant: Plant) -> np.ndarray:
    chances = np.full((1, plant.horizon, plant.components), plant.wear)
    return state_space(plant).costs_to_go(chances)[0]


def optimal_cost(plant: Plant) -> float:
    """The least expected cost of any policy, from a uniform start."""
    return float(state_space(plant).first_values(optimal_table(plant)).mean())
