"""What decides which states stay in the beam. Higher is better."""

from typing import NamedTuple

import numpy as np

from routebench.problems import CVRP, TSPTW, Instance
from routebench.solvers.dpdp.heat import expected_legs

_REFILL_DISCOUNT = 0.1  # discourages routes that end early
_NEAR_DEPOT_BONUS = 0.1  # favours keeping nodes near the depot for last
_COST_WEIGHT = 0.25  # the heat that a mean leg is worth
_COST_AWARE_REFILL = 0.5  # replaces the discount, as the cost now discourages early ends


class Score(NamedTuple):
    """The sum of the gains so far, the potential that is left and the worth of the spare room."""

    gain: np.ndarray  # (nodes, nodes): of moving from row to column
    refill_gain: np.ndarray  # the same via the depot
    potential: np.ndarray  # [j, i]: counts while j is unvisited, and i is too or is the depot
    full_room_worth: np.ndarray  # (nodes,): of having all of the capacity, or of the day, left
    inherited: bool = False  # by a state from one that it dominates, if that is higher


def cost_score(legs: np.ndarray) -> Score:
    """Classical restricted dynamic programming: the cheapest states go on."""
    costs = legs / (legs.max() or 1)
    return Score(-costs, -(costs[:, :1] + costs[0]), 0 * costs, 0 * costs[0])


def heat_score(legs: np.ndarray, heat: np.ndarray, with_potential: bool) -> Score:
    """The paper's. `heat` is positive."""
    heat = heat - np.diag(heat.diagonal())
    refill_gain = _REFILL_DISCOUNT * np.outer(heat[:, 0], heat[0])
    remoteness = legs[0] / (legs[0].max() or 1.0)
    importance = heat.max(axis=0) * (1 - _NEAR_DEPOT_BONUS * (remoteness - 0.5))
    return Score(
        heat, refill_gain, with_potential * importance * heat / heat.sum(axis=0), 0 * heat[0]
    )


def urgency_score(instance: TSPTW) -> Score:
    """For finding any tour: states that are early, and have the earliest deadlines behind them."""
    windows, zeros = instance.windows, np.zeros((instance.nodes, instance.nodes))
    deadlines = windows.closes.argsort(kind="stable").argsort() / instance.nodes
    return Score(zeros - deadlines, zeros, zeros, np.ones(instance.nodes))


def cost_aware_score(
    instance: Instance, legs: np.ndarray, heat: np.ndarray, chances: np.ndarray
) -> Score:
    """The paper's, less the cost so far and an estimate of the cost to go.

    A customer still costs half of the two legs that `chances` expect of it. With vehicles it also
    costs its demand's share of a round trip, and the room left in the vehicle earns such a share.
    """
    score, is_fleet = heat_score(legs, heat, with_potential=True), isinstance(instance, CVRP)
    expected = expected_legs(instance, legs, chances)
    expected[0] *= not is_fleet
    weight = _COST_WEIGHT / (expected.mean() or legs.max() or 1)
    if not isinstance(instance, CVRP):
        return score._replace(gain=score.gain - weight * (legs - expected), inherited=True)
    home, round_trip = legs[:, 0], legs[0] + legs[:, 0]
    return Score(
        score.gain - weight * (legs + home - home[:, None] - expected),
        score.refill_gain * (_COST_AWARE_REFILL / _REFILL_DISCOUNT) + weight * expected,
        score.potential,
        weight * round_trip,
        inherited=True,
    )
