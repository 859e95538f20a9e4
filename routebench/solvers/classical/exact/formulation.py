"""The edge formulation of symmetric TSP and CVRP, shared by `exact` and `gurobi`.

A variable counts the uses of an edge. Degrees are fixed, and cuts are added when violated.
"""

from typing import NamedTuple

import numpy as np

from routebench.problems import CVRP, Instance, Solution
from routebench.problems.walks import solution_from_walk, walk_of
from routebench.solvers.classical.conditioning import capped_legs, require_resolution, typical_leg
from routebench.solvers.classical.constructions import savings_routes
from routebench.solvers.classical.exact import separation
from routebench.solvers.classical.tour_search import short_tour
from routebench.solvers.interface import Context

_CORE_NEIGHBOURS = 8


class Cut(NamedTuple):
    """The edges within each of the node sets, summed over the sets, are at most `limit`."""

    sets: np.ndarray  # bool (sets, nodes)
    limit: int
    loops: np.ndarray | None = None  # (nodes,): how often each loop counts, whatever the sets

    def coefficients(self, edges: np.ndarray) -> np.ndarray:
        within = (self.sets[:, edges[0]] & self.sets[:, edges[1]]).sum(axis=0)
        if self.loops is None:
            return within
        return np.where(edges[0] == edges[1], self.loops[edges[0]], within)


class Budget(NamedTuple):
    """The weights of the edges used are at most `limit`."""

    weights: np.ndarray  # (nodes, nodes)
    limit: float


class Formulation:
    """Edges are given as an int array (2, edges) with the lower node number first."""

    budget: Budget | None = None

    def __init__(self, instance: Instance) -> None:
        self.instance, self.nodes = instance, instance.nodes
        self.fleet = instance if isinstance(instance, CVRP) else None
        lengths = capped_legs(instance)
        # LP tolerances are absolute, so a typical leg becomes 100 unless that makes others vast.
        typical = typical_leg(lengths)
        self.scale = min(100 / typical, 1e10 / (lengths.max() or typical))
        require_resolution(instance, self.scale * typical, least=0.1)
        self.costs = lengths * self.scale
        self.tolerance = self._tolerance(instance.distances.decimals)
        self.min_degrees, self.max_degrees = np.full((2, self.nodes), 2.0)
        if self.fleet:
            self.min_degrees[0] = 2 * self._vehicles_for(np.ones(self.nodes, bool))
            self.max_degrees[0] = 2 * (self.fleet.vehicles or self.nodes)

    def possible_edges(self) -> np.ndarray:
        """A boolean matrix."""
        return ~np.eye(self.nodes, dtype=bool)

    def core_edges(self) -> np.ndarray:
        """A boolean matrix of the edges to start from: loops, and those to a few near nodes."""
        return near_edges(self.costs)

    def max_uses(self, edges: np.ndarray) -> np.ndarray:
        """A route with one customer takes its depot edge twice."""
        return np.where((edges[0] == 0) & (self.fleet is not None), 2.0, 1.0)

    def first_solution(self, context: Context) -> Solution | None:
        if self.fleet is None:
            return solution_from_walk(self.instance, short_tour(self.costs, context))
        routes = savings_routes(self.fleet)
        return routes if len(routes) <= (self.fleet.vehicles or self.nodes) else None

    def uses(self, solution: Solution) -> np.ndarray:
        """How often the solution takes each edge, as a symmetric matrix."""
        walk = np.array(walk_of(solution))
        uses = np.zeros_like(self.costs)
        np.add.at(uses, (walk, np.roll(walk, 1)), 1)
        return uses + uses.T

    def cost(self, solution: Solution) -> float:
        return self.cost_of_uses(self.uses(solution))

    def cost_of_uses(self, uses: np.ndarray) -> float:
        return float(np.triu(uses * self.costs).sum())

    def branching_promise(self, edges: np.ndarray) -> np.ndarray:
        """How much a fractional use of each edge is worth branching on."""
        return self.costs[edges[0], edges[1]] + 1

    def record_proof(self, solution: Solution, bound: float, context: Context) -> None:
        """Stores a bound, given as a lower one on `costs`, and whether it is a proof."""
        proved = self.cost(solution) - bound <= max(self.tolerance, 1e-12 * bound)
        bound = self.instance.cost(solution) if proved else self._own_units(max(0.0, bound))
        context.details.update(optimal=bool(proved), bound=float(bound))

    def as_matrix(self, edges: np.ndarray, values: np.ndarray) -> np.ndarray:
        x = np.zeros_like(self.costs)
        x[edges[0], edges[1]] = x[edges[1], edges[0]] = values
        return x

    def required_cuts(self, x: np.ndarray) -> list[Cut]:
        """Violated constraints. A whole `x` that has none is a solution."""
        if self.fleet:
            sets = separation.overloaded_sets(x, self.fleet.demands, self.fleet.capacity)
            return [Cut(s[None], int(s.sum()) - self._vehicles_for(s)) for s in distinct(sets)]
        sets = distinct(self._smaller_sides(separation.subtours(x)))
        return [Cut(nodes[None], int(nodes.sum()) - 1) for nodes in sets]

    def strengthening_cuts(self, x: np.ndarray) -> list[Cut]:
        """Violated blossoms: a handle, and an odd number of edges out of it as teeth."""
        if self.fleet:
            return []
        return self._blossoms(x, self._smaller_sides(separation.blossom_handles(x)))

    def _blossoms(self, x: np.ndarray, handles: np.ndarray) -> list[Cut]:
        cuts = []
        for handle in distinct(handles):
            inner, outer = np.nonzero((x > 1e-7) & handle[:, None] & ~handle)
            values = x[inner, outer]
            is_tooth = values > 0.5
            is_tooth[np.abs(1 - 2 * values).argmin()] ^= is_tooth.sum() % 2 == 0
            sets = np.zeros((1 + is_tooth.sum(), self.nodes), bool)
            teeth = np.arange(1, len(sets))
            sets[0], sets[teeth, inner[is_tooth]], sets[teeth, outer[is_tooth]] = handle, True, True
            cuts.append(Cut(sets, int(handle.sum()) + len(teeth) // 2))
        return cuts

    def solution(self, x: np.ndarray) -> Solution:
        """Follows the edges of a whole `x` that violates nothing."""
        left, walk = np.rint(x), [0]
        while left[walk[-1]].any():
            walk.append(int(left[walk[-1]].argmax()))
            left[walk[-2], walk[-1]] -= 1
            left[walk[-1], walk[-2]] -= 1
        return solution_from_walk(self.instance, walk[:-1])

    def _own_units(self, cost: float) -> float:
        return cost / self.scale

    def _tolerance(self, decimals: int | None) -> float:
        """A bound within this of a solution's cost proves it optimal."""
        return max(1e-6, 0.0 if decimals is None else 0.99 * self.scale / 10**decimals)

    def _smaller_sides(self, sets: np.ndarray) -> np.ndarray:
        """A set and its complement give the same cut, and the smaller has fewer edges."""
        return sets ^ (2 * sets.sum(axis=1, keepdims=True) > self.nodes)

    def _vehicles_for(self, customers: np.ndarray) -> int:
        assert self.fleet
        return max(1, -(-int(self.fleet.demands[customers].sum()) // self.fleet.capacity))


def listed(chosen: np.ndarray) -> np.ndarray:
    """The edges of a symmetric boolean matrix."""
    return np.array(np.nonzero(np.triu(chosen)))


def near_edges(lengths: np.ndarray) -> np.ndarray:
    chosen = np.zeros(lengths.shape, bool)
    near = lengths.argsort(axis=1, kind="stable")[:, : _CORE_NEIGHBOURS + 1]
    chosen[np.arange(len(lengths))[:, None], near] = True
    np.fill_diagonal(chosen, True)
    return chosen | chosen.T


def distinct(sets: np.ndarray) -> list[np.ndarray]:
    return list({nodes.tobytes(): nodes for nodes in sets}.values())
