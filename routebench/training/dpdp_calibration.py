"""Fits the calibration of a network's heat to the cost that the search then finds, resumably.

The search has no gradient, so this is an evolution strategy: it searches with the weights moved a
random way and the opposite way, and steps towards whichever gave the cheaper solution.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import torch

from routebench.datasets.named_sets import NamedSet
from routebench.problems import Instance
from routebench.solvers import Context, NoSolution
from routebench.solvers.classical.conditioning import capped_legs
from routebench.solvers.dpdp.calibration import Prediction
from routebench.solvers.dpdp.checkpoint import CALIBRATION_SHAPE
from routebench.solvers.dpdp.network import HeatmapNetwork
from routebench.solvers.dpdp.scores import heat_score
from routebench.solvers.dpdp.solver import DPDP
from routebench.training.fitting import Fit

_BEAM = 1000
_PAIRS = 2  # on each instance, which spreads the network's time
_NOISE = np.array([0.15, 0.015])  # in the log of the odds and of the heat, for each weight
_RATE = 0.02  # of the noise, for each percent by which the two costs differ
_LARGEST_DIFFERENCE = 3.0  # percent
_SAMPLE = 40  # instances that show how the facts vary
_LEAST_VARIANCE = 0.002  # a mix of facts that varies less is hardly moved


class Calibrating(Fit):
    """Steps take turns among the `families`, each on a fresh instance."""

    title = "calibrating"

    def __init__(
        self, network: HeatmapNetwork, families: list[NamedSet], steps: int, seed: int
    ) -> None:
        super().__init__(steps, bfloat16=False)
        self.network, self.families, self.seed = network.eval(), families, seed
        self._whitening = _whitening([self._predicted(step)[1] for step in range(_SAMPLE)])

    def train_step(self) -> str:
        instance, predicted = self._predicted(self.step)
        weights, legs = self.network.calibration, capped_legs(instance)

        def cost(moved: np.ndarray) -> float:
            heat = predicted.heatmap(moved).heat
            score = heat_score(legs, heat, with_potential=True)
            return instance.cost(DPDP().search(instance, legs, heat, score, _BEAM, Context()))

        random = np.random.default_rng([self.seed, self.step])
        for move in self._whitening @ random.normal(0, _NOISE, (_PAIRS, *CALIBRATION_SHAPE)):
            with suppress(NoSolution):
                excess = 100 * np.log(cost(weights + move) / cost(weights - move))
                excess = excess.clip(-_LARGEST_DIFFERENCE, _LARGEST_DIFFERENCE)
                weights -= _RATE * (1 - self.step / self.steps) * excess * move
        return f"largest weight {np.abs(weights).max():.2f}"

    def state_dict(self) -> dict[str, Any]:
        return {"weights": torch.from_numpy(self.network.calibration)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.calibration[:] = state["weights"].numpy()

    def _predicted(self, step: int) -> tuple[Instance, Prediction]:
        (instance,) = self.families[step % len(self.families)].fresh(1, self.seed, step)
        return instance, self.network.predict(instance)


def _whitening(sample: list[Prediction]) -> np.ndarray:
    """(2, facts, facts): turns white noise into moves that change the warm edges about equally."""
    facts, odds, at_depot = (
        np.concatenate([getattr(one, name) for one in sample])
        for name in ("facts", "balanced_odds", "at_depot")
    )
    warmth = (odds / (1 + odds) + 0.02) * np.stack((~at_depot, at_depot))
    warmth /= warmth.sum(axis=1, keepdims=True).clip(min=1)
    variances, axes = np.linalg.eigh(warmth[:, None] * facts.T @ facts)
    return axes * (np.sqrt(variances.clip(min=0)) / (variances + _LEAST_VARIANCE))[:, None]
