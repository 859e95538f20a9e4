"""From the network's odds to the heat that the paper's score expects.

That heat is class-balanced: every plausible edge is close to one. How close, and which edges count
as plausible, is a linear function of a few facts about the edge, whose weights training finds.
"""

from typing import NamedTuple

import numpy as np

from routebench.problems import CVRP, Instance
from routebench.solvers.classical.conditioning import capped_legs
from routebench.solvers.dpdp.checkpoint import CALIBRATION_SHAPE
from routebench.solvers.dpdp.heat import COLD, Heatmap, distance_heat, expected_legs

# The factors on the odds of an edge and of one at node 0, and the heat of the shortest edge outside
# the graph: a TSPTW's graph misses a needed edge in one instance of five. Tuned on validation.
_BALANCES = {"cvrp": (50, 10, 0.0), "tsp": (15, 15, 0.0), "tsptw": (50, 50, 0.01)}
_PLAUSIBLE_ODDS = 0.05
_LARGEST_FACT = 8  # which keeps an unusual instance within what training saw


class Prediction(NamedTuple):
    """What the network says about one instance."""

    chances: np.ndarray  # (nodes, nodes)
    outside: np.ndarray  # (nodes, nodes): the heat of an edge that the graph lacks
    ends: tuple[np.ndarray, ...]  # two of (edges,), for those that it has
    at_depot: np.ndarray  # bool (edges,): these have weights of their own
    balanced_odds: np.ndarray  # (edges,)
    facts: np.ndarray  # (edges, facts)

    def heatmap(self, weights: np.ndarray) -> Heatmap:
        """`weights` are (other or depot edge, facts, on the log of the odds or of the heat)."""
        shift, scale = np.where(self.at_depot[:, None], *(self.facts @ weights)[::-1]).T
        odds = self.balanced_odds * np.exp(shift.clip(-30, 30))
        values = odds / (1 + odds) * np.exp(scale.clip(-30, 30))
        heat = self.outside.copy()
        heat[self.ends] = values / max(1, values.max())
        return Heatmap(heat.clip(min=COLD), self.chances)


def prediction(instance: Instance, log_odds: np.ndarray) -> Prediction:
    odds, legs = np.exp(np.minimum(log_odds, 30)), capped_legs(instance)
    chances, plausible = odds / (1 + odds), odds / (_PLAUSIBLE_ODDS + odds)
    i, j = ends = np.nonzero(np.isfinite(log_odds))
    balance, depot_balance, outside = _BALANCES[instance.kind]
    is_fleet, at_start = isinstance(instance, CVRP), (i == 0) | (j == 0)

    def relative(values: np.ndarray) -> np.ndarray:
        return values / (values[1:].mean() or 1) - 1

    def at_ends(values: np.ndarray) -> np.ndarray:
        values = np.append(values[0] * (not is_fleet), values[1:])  # a depot is no usual node
        return values[i] + values[j]

    expected = expected_legs(instance, legs, chances)
    unit, remoteness = expected[1:].mean() or 1, relative(legs[0])
    facts = [
        np.ones(len(i)),
        log_odds[ends].clip(max=4),
        chances[ends],
        plausible[ends],
        legs[ends] / unit,
        at_ends(remoteness),
        at_ends(relative(plausible.sum(axis=1))),
        at_ends(relative(expected)),
    ]
    if isinstance(instance, CVRP):
        facts.append(np.abs(remoteness[i] - remoteness[j]))
        facts += map(at_ends, (relative(instance.demands), chances[0], plausible[0]))
    table = np.zeros((len(i), CALIBRATION_SHAPE[1]))
    table[:, : len(facts)] = np.stack(facts, axis=1).clip(-_LARGEST_FACT, _LARGEST_FACT)
    return Prediction(
        chances,
        outside * distance_heat(legs).heat ** 4 if outside else 0 * legs,
        ends,
        at_start & is_fleet,
        np.where(at_start, depot_balance, balance) * odds[ends],
        table,
    )
