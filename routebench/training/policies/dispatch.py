"""Dynamic VRPTW as a learning task. A score of 1 is a prize of the region's mean trip."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np

from routebench.datasets.episodes import DispatchSet
from routebench.problems import DVRPTW, Epoch, Routes
from routebench.solvers.policies.dispatch import features
from routebench.solvers.policies.dispatch.baselines import served
from routebench.solvers.policies.dispatch.planning import knowing_the_future
from routebench.solvers.policies.dispatch.routing import route
from routebench.solvers.policies.scoring import Layers
from routebench.training.policies.recipe import Update
from routebench.training.policies.task import Oracle, Task, Tuning, padded

# Iterations for each request. The first three give the learners about equal time for labels.
_WHOLE_EPISODE, _FROM_A_STATE, _PERTURBED = 300, 80, 40
_FITTING, _DECIDING = 12, 40
_VALIDATION_EPISODES = 16


class DispatchTask(Task):
    defaults = Tuning(
        rounds=8,
        episodes=10,
        steps=150,
        learning_rate=0.004,
        epsilon=0.04,
        kappa=1.0,
        update=Update.replacing,
        batch=6,
        perturbations=1,
        label_perturbations=1,
        imitation_rounds=1,
        widths=(features.COUNT, 32, 32),
        first_score=0.25,
    )

    def __init__(self, problem: DispatchSet, pool: ThreadPoolExecutor) -> None:
        super().__init__(pool)
        self._problem = problem

    def features(self, states: Sequence[Epoch]) -> np.ndarray:
        return padded(self.map(features.features, states))

    def has_choice(self, state: Epoch) -> bool:
        return not state.must_dispatch.all()

    def maximise(self, states: Sequence[Epoch], scores: np.ndarray, seed: int) -> tuple[Any, Any]:
        every = list(states) * len(scores)
        plans = self._routes(every, scores.reshape(len(every), -1), seed, _FITTING)
        choices = padded(list(map(served, every, plans)), scores.shape[-1])
        lengths = np.array(list(map(Epoch.driving_time, every, plans)))
        worth = -lengths / list(map(features.mean_trip, every))
        return choices.reshape(scores.shape), worth.reshape(scores.shape[:2])

    def decide(self, states: Sequence[Epoch], scores: np.ndarray, seed: int) -> list[Routes]:
        return self._routes(states, scores, seed, _DECIDING)

    def chosen(self, state: Epoch, decision: Routes) -> np.ndarray:
        return served(state, decision)

    def hindsight(self, episodes: Sequence[DVRPTW], seed: int) -> list[list[Routes]]:
        def solve(episode: DVRPTW) -> list[Routes]:
            model = knowing_the_future(episode, episode.start())
            return model.search(_WHOLE_EPISODE, seed).by_epoch

        return self.map(solve, episodes)

    def oracles(self, episodes: Sequence[DVRPTW], kappa: float) -> list[Oracle]:
        return [partial(_anticipate, episode, kappa) for episode in episodes]

    def validation_cost(self, layers: Layers) -> float:
        return self.mean_cost(self._validation, layers)

    @cached_property
    def _validation(self) -> list[DVRPTW]:
        return self._problem.validation(_VALIDATION_EPISODES)

    def _routes(
        self, states: Sequence[Epoch], scores: np.ndarray, seed: int, iterations: int
    ) -> list[Routes]:
        def solve(state: Epoch, row: np.ndarray, own_seed: int) -> Routes:
            return route(state, _prizes(state, row), "ruin", iterations, own_seed)

        return self.map(solve, states, scores, count(seed))


def _prizes(state: Epoch, scores: np.ndarray) -> np.ndarray:
    return features.mean_trip(state) * scores[: len(state.waiting.ids)].astype(np.float64)


def _anticipate(
    episode: DVRPTW, kappa: float, states: Sequence[Epoch], seed: int, scores: Any
) -> np.ndarray:
    """The layer's score includes minus the length of what leaves now, so κ weighs that too."""
    labels = []
    for k, state in enumerate(states):
        model = knowing_the_future(episode, state)
        if scores is None:
            plans = [model.search(_FROM_A_STATE, seed)]
        else:
            prizes = (kappa * _prizes(state, row) for row in scores[:, k])
            plans = [model.search(_PERTURBED, seed, each, 1 + kappa) for each in prizes]
        labels.append(np.mean([served(state, plan.by_epoch[0]) for plan in plans], axis=0))
    return padded(labels)
