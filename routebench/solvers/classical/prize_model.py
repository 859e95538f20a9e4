"""OP and PCTSP in one form, which every classical solver of the two starts from."""

import math
from typing import NamedTuple

import numpy as np

from routebench.problems import OP, PCTSP, Tour
from routebench.problems.prizes import TOLERANCE

_SLACK = TOLERANCE / 2  # an exact fit stays allowed, and within what the checker forgives


class PrizeModel(NamedTuple):
    """Minimise `length_cost` * length + the forfeits of the customers left out."""

    legs: np.ndarray  # (nodes, nodes)
    length_cost: float  # 0 or 1
    forfeits: np.ndarray  # (nodes,), 0 at the depot
    max_length: float
    prizes: np.ndarray  # (nodes,), 0 at the depot
    min_prize: float  # which all of `prizes` together reach

    def loss(self, tour: Tour) -> float:
        length = self.legs[tour, np.roll(tour, -1)].sum()
        return float(self.length_cost * length + np.delete(self.forfeits, tour).sum())


def prize_model(instance: OP | PCTSP) -> PrizeModel:
    legs, customers = instance.distances.matrix(), np.arange(instance.nodes) > 0
    prizes = instance.prizes * customers
    if isinstance(instance, OP):
        return PrizeModel(legs, 0.0, prizes, instance.max_length * (1 + _SLACK), 0 * prizes, 0.0)
    owed = instance.min_prize * (1 - _SLACK) - instance.prizes[0]
    return PrizeModel(
        legs, 1.0, instance.penalties * customers, math.inf, *reachable_minimum(prizes, owed)
    )


def reachable_minimum(prizes: np.ndarray, owed: float) -> tuple[np.ndarray, float]:
    """Prizes and a minimum that they reach. If these do not, everyone must be visited."""
    if prizes.sum() >= owed:
        return prizes, max(0.0, float(owed))
    return np.sign(np.arange(len(prizes))).astype(np.float64), len(prizes) - 1.0
