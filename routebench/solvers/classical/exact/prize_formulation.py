"""The edge formulation of OP and PCTSP: a node that is left out uses its loop instead."""

import numpy as np

from routebench.problems import OP, PCTSP, Infeasible, Instance, Solution
from routebench.problems.distances import decimals_of
from routebench.solvers.classical.conditioning import typical_leg
from routebench.solvers.classical.exact import separation
from routebench.solvers.classical.exact.formulation import (
    Budget,
    Cut,
    Formulation,
    distinct,
    near_edges,
)
from routebench.solvers.classical.ils import best_path
from routebench.solvers.classical.prize_model import prize_model
from routebench.solvers.interface import Context

_BUDGET = 1000.0  # the side constraint is scaled to this, as LP tolerances are absolute
_FIRST_ITERATIONS = 60  # of the local search, for each node


def formulate(instance: Instance) -> Formulation:
    return PrizeFormulation(instance) if isinstance(instance, OP | PCTSP) else Formulation(instance)


class PrizeFormulation(Formulation):
    """A loop costs the node's forfeit. The depot's loop is the tour that stays at home."""

    instance: OP | PCTSP

    def __init__(self, instance: OP | PCTSP) -> None:
        self.instance, self.nodes, self.fleet = instance, instance.nodes, None
        self.model = model = prize_model(instance)
        costs = model.length_cost * model.legs + np.diag(model.forfeits)
        typical = typical_leg(costs)
        self.scale = min(100 / typical, 1e10 / (costs.max() or typical))
        self.costs = costs * self.scale
        self.tolerance = self._tolerance(decimals_of(costs))
        self.min_degrees = self.max_degrees = np.full(self.nodes, 2.0)
        if isinstance(instance, OP):
            weights, limit = model.legs, model.max_length
        else:  # the prizes left out
            weights, limit = np.diag(model.prizes), model.prizes.sum() - model.min_prize
        # A weight above the limit rules its edge out, however far above it is.
        self.budget = Budget(np.minimum(weights / (limit or 1e-200), 2) * _BUDGET, _BUDGET)

    def possible_edges(self) -> np.ndarray:
        legs = self.model.legs
        home, settled = legs[0].copy(), np.zeros(self.nodes)
        for _ in range(self.nodes):  # Dijkstra, as rounding can make a detour shorter
            nearest = (home + settled).argmin()
            home, settled[nearest] = np.minimum(home, home[nearest] + legs[nearest]), np.inf
        within_reach = home[:, None] + legs + home <= self.model.max_length
        return within_reach | within_reach.T | np.eye(self.nodes, dtype=bool)

    def core_edges(self) -> np.ndarray:
        return near_edges(self.model.legs)

    def max_uses(self, edges: np.ndarray) -> np.ndarray:
        return np.where((edges[0] == 0) & (edges[1] > 0), 2.0, 1.0)

    def first_solution(self, context: Context) -> Solution:
        def first_half() -> float:
            return max(0.0, context.remaining() - 0.5 * (context.time_limit or 0))

        return best_path(self.model, _FIRST_ITERATIONS * self.nodes, context.seed, first_half)

    def uses(self, solution: Solution) -> np.ndarray:
        uses = super().uses(solution)
        np.fill_diagonal(uses, 0)
        return uses + np.diag(~uses.any(axis=1))

    def branching_promise(self, edges: np.ndarray) -> np.ndarray:
        """Whether to visit a node decides far more than how to get there."""
        return np.where(edges[0] == edges[1], 100.0, 1.0)

    def required_cuts(self, x: np.ndarray) -> list[Cut]:
        cuts = [self._must_enter(nodes, x) for nodes in distinct(separation.detached_sets(x))]
        return cuts or self._against_overrun(x)

    def strengthening_cuts(self, x: np.ndarray) -> list[Cut]:
        """Blossoms, in which the loops of the handle count, and no tooth may be taken twice."""
        edges = x - np.diag(x.diagonal())
        cuts = self._blossoms(edges, self._smaller_sides(separation.blossom_handles(edges)))
        return [cut._replace(loops=cut.sets[0]) for cut in cuts if not cut.sets[1:, 0].any()]

    def solution(self, x: np.ndarray) -> Solution:
        return super().solution(x - np.diag(x.diagonal())) or [0]

    def _must_enter(self, nodes: np.ndarray, x: np.ndarray) -> Cut:
        """The tour enters the set if it visits the node that is now visited most."""
        most_visited = np.where(nodes, x.diagonal(), np.inf).argmin()
        side = self._smaller_sides(nodes[None])
        loops = side[0].astype(np.int8)
        loops[most_visited] -= 1
        return Cut(side, int(side.sum()) - 1, loops)

    def _against_overrun(self, x: np.ndarray) -> list[Cut]:
        """Forbids a tour that passes the budget by less than the LP's tolerance."""
        whole = np.rint(x)
        if np.abs(x - whole).max() > 1e-6:
            return []
        try:
            self.instance.cost(self.solution(whole))
        except Infeasible:
            ends = np.array(np.nonzero(np.triu(whole, 1)))
            pairs = np.zeros((ends.shape[1], self.nodes), bool)
            pairs[np.arange(len(pairs)), ends] = True
            return [Cut(pairs, int(np.triu(whole).sum()) - 1, whole.diagonal() > 0)]
        return []

    def _own_units(self, cost: float) -> float:
        loss = super()._own_units(cost)
        return self.instance.prizes.sum() - loss if self.instance.maximise else loss
