"""What the learners ask of a problem.

A state has items, requests or components. Arrays are padded with zeros to the most items.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from routebench.problems import Episode
from routebench.solvers.policies.roll_out import roll_out
from routebench.solvers.policies.scoring import Layers, scores
from routebench.training.policies.recipe import Update

# The anticipative first decisions from some states of one episode, as (states, items). It takes
# the states, a seed, and either None or scores (perturbations, states, items), over which it
# averages: each is a reward for choosing an item now, and counts κ times.
Oracle = Callable[[Sequence[Any], int, np.ndarray | None], np.ndarray]


@dataclass(frozen=True)
class Tuning:
    rounds: int
    episodes: int  # a round
    steps: int  # of Adam, a round
    learning_rate: float
    epsilon: float  # in the network's units
    kappa: float
    update: Update
    batch: int  # states a step
    perturbations: int  # of a state, in a step
    label_perturbations: int  # of a state, for its primal-dual label
    imitation_rounds: int  # before primal-dual's own
    widths: tuple[int, ...]  # of the features and of each hidden layer
    first_score: float  # about what the untrained network gives


class Task(ABC):
    defaults: Tuning

    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self._pool = pool

    def map(self, function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
        """In parallel. The solvers release the interpreter lock."""
        return list(self._pool.map(function, *columns))

    @abstractmethod
    def features(self, states: Sequence[Any]) -> np.ndarray:
        """(states, items, features)."""

    @abstractmethod
    def maximise(self, states: Sequence[Any], scores: np.ndarray, seed: int) -> tuple[Any, Any]:
        """A `Maximiser` for these states."""

    @abstractmethod
    def decide(self, states: Sequence[Any], scores: np.ndarray, seed: int) -> list[Any]:
        """The decisions for scores (states, items). An infinite score is a command."""

    @abstractmethod
    def chosen(self, state: Any, decision: Any) -> np.ndarray:
        """(items,)."""

    @abstractmethod
    def hindsight(self, episodes: Sequence[Any], seed: int) -> list[list[Any]]:
        """The anticipative decisions of each whole episode."""

    @abstractmethod
    def oracles(self, episodes: Sequence[Any], kappa: float) -> list[Oracle]: ...

    @abstractmethod
    def validation_cost(self, layers: Layers) -> float: ...

    def has_choice(self, state: Any) -> bool:
        return True

    def run(
        self,
        episodes: Sequence[Episode],
        layers: Layers,
        seed: int,
        overrule: Callable[[list[int], list[Any], np.ndarray], None] | None = None,
    ) -> list[list[Any]]:
        """The policy's decisions. `overrule` may change the scores of the running episodes."""

        def decide(states: Sequence[Any]) -> list[Any]:
            running = [k for k, state in enumerate(states) if state is not None]
            live = [states[k] for k in running]
            given = scores(layers, self.features(live))
            if overrule:
                overrule(running, live, given)
            decisions = dict(zip(running, self.decide(live, given, seed), strict=True))
            return [decisions.get(k) for k in range(len(states))]

        return roll_out(episodes, decide)

    def mean_cost(self, episodes: Sequence[Episode], layers: Layers) -> float:
        pairs = zip(episodes, self.run(episodes, layers, seed=0), strict=True)
        return float(np.mean([episode.cost(decisions) for episode, decisions in pairs]))


def padded(rows: Sequence[np.ndarray], items: int = 0) -> np.ndarray:
    """Stacks arrays that differ in their first length."""
    stacked = np.zeros((len(rows), max([items, *map(len, rows)]), *rows[0].shape[1:]), np.float32)
    for place, row in zip(stacked, rows, strict=True):
        place[: len(row)] = row
    return stacked
