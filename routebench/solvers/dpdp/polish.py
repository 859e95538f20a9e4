"""Local search on routes: rounds of annealing, then the best mix of the routes that they met."""

import math
import time

import numpy as np

from routebench.problems import CVRP, Routes
from routebench.solvers.classical.conditioning import nearest_nodes
from routebench.solvers.dpdp import ruin
from routebench.solvers.dpdp.partition import best_partition
from routebench.solvers.interface import Context

_LONGEST_LEG = 2**28  # as a whole number
_NEIGHBOURS = 100
_SPARE_ROUTES = 10
_POOL_SLOTS = 1 << 13
_AT_ONCE = 1000  # iterations between looks at the clock
_NO_TOTAL = 1 << 62
# Temperatures and the margin are in the legs between near customers, which a move changes.
_HOT, _COLD = 1.5, 0.15
_POOL_MARGIN = 3  # solutions this near the best give their routes to the pool
_MIXED_ROUTES = 2000
_ROUND = 150  # iterations for each node
_ROUNDS_AN_EPOCH = 12
_SHORTEST_MIXED_EPOCH = 200  # iterations for each node
_HOT_SHARE = 0.75  # of an epoch; the rest polishes the mix


def improve_routes(
    instance: CVRP, legs: np.ndarray, routes: Routes, iterations: int | None, context: Context
) -> Routes:
    """Runs for `iterations`, or until the deadline if that is sooner."""
    if instance.nodes < 3 or not legs.any():
        return routes
    search = _Search(instance, legs, routes, iterations, context)
    round_length = _ROUND * instance.nodes
    search.anneal(_COLD, until=search.left() - _AT_ONCE)  # which also measures the pace
    while (left := search.left()) > 0:
        epoch = (
            left if left < 2 * _ROUNDS_AN_EPOCH * round_length else _ROUNDS_AN_EPOCH * round_length
        )
        if epoch < _SHORTEST_MIXED_EPOCH * instance.nodes:
            search.anneal(_HOT, until=0)
            break
        rounds = max(1, round(_HOT_SHARE * epoch / round_length))
        for done in range(1, rounds + 1):
            search.anneal(_HOT, left - _HOT_SHARE * epoch * done / rounds)
        search.mix()
        search.anneal(_COLD, until=left - epoch)
    return search.best_routes()


class _Search:
    def __init__(
        self,
        instance: CVRP,
        legs: np.ndarray,
        routes: Routes,
        iterations: int | None,
        context: Context,
    ) -> None:
        self._context, self._random = context, np.random.default_rng(context.seed)
        self._iterations, self._pace = iterations or math.inf, 1e5  # iterations a second
        self._annealed, self._annealing_time = 0, 0.0
        whole = np.rint(legs * (_LONGEST_LEG / legs.max())).astype(np.int32)
        customers = np.arange(1, instance.nodes)[:, None]
        near = np.hstack((customers, 1 + nearest_nodes(legs[1:, 1:], _NEIGHBOURS)))
        self._problem = ruin.Problem(
            whole,
            whole if instance.distances.symmetric else np.ascontiguousarray(whole.T),
            instance.demands,
            instance.capacity,
            np.pad(near, ((1, 0), (0, 0))).astype(np.uint16),
            self._random.integers(1, 2**63, instance.nodes),
        )
        longest = np.sort(instance.demands[1:]).cumsum().searchsorted(instance.capacity, "right")
        self._best_stops = np.zeros((len(routes) + _SPARE_ROUTES, longest + 3), np.uint16)
        self._best = self._take(routes)
        self._unit = float(whole[customers, near[:, 1:6]].mean()) or 1.0
        self._pool = ruin.Pool(
            np.zeros(_POOL_SLOTS, np.int64),
            np.zeros(_POOL_SLOTS, np.int64),
            np.full(_POOL_SLOTS, _NO_TOTAL),
            np.zeros((_POOL_SLOTS, longest + 3), np.uint16),
        )

    def left(self) -> float:
        """The iterations that the count and the clock still allow."""
        return min(self._iterations - self._annealed, self._context.remaining() * self._pace)

    def anneal(self, hot: float, until: float) -> None:
        """One round from the best solution. It has cooled when `left` is down to `until`."""
        stops, done = self._best_stops.copy(), 0
        while (to_go := self.left() - until) > 0:
            count, started = min(_AT_ONCE, math.ceil(to_go)), time.perf_counter()
            progress = np.array([done, min(done + count, done + to_go)]) / (done + to_go)
            temperatures = self._unit * hot * (_COLD / hot) ** progress
            best = ruin.anneal(
                self._problem,
                stops,
                self._best_stops,
                self._best,
                *temperatures,
                count,
                self._random.integers(2**63),
                self._pool,
                int(_POOL_MARGIN * self._unit),
            )
            if best < self._best:
                self._best = best
                self._context.report(self.best_routes())
            done, self._annealed = done + count, self._annealed + count
            self._annealing_time += time.perf_counter() - started
            self._pace = self._annealed / self._annealing_time

    def mix(self) -> None:
        pool = self._pool
        chosen = pool.totals.argsort(kind="stable")[
            : min(_MIXED_ROUTES, np.count_nonzero(pool.keys))
        ]
        stops = np.vstack((self._best_stops, pool.stops[chosen]))[:, 1:]
        stops *= np.logical_and.accumulate(stops > 0, axis=1)  # what follows the depot is stale
        stops = stops[stops[:, 0] > 0]
        found = best_partition(
            stops, self._lengths(stops), self._best, self._context.remaining() / 2
        )
        if found is not None and len(found) <= len(self._best_stops):
            self._best = self._take(_as_routes(stops[found]))
            self._context.report(self.best_routes())

    def best_routes(self) -> Routes:
        return _as_routes(self._best_stops[:, 1:])

    def _take(self, routes: Routes) -> int:
        """Makes them the best solution, and returns its length."""
        self._best_stops[:] = 0
        for row, route in zip(self._best_stops, routes, strict=False):
            row[1 : len(route) + 1] = route
        return int(self._lengths(self._best_stops[:, 1:]).sum())

    def _lengths(self, stops: np.ndarray) -> np.ndarray:
        """Of rows of customers that are padded with the depot."""
        return self._problem.legs[np.roll(stops, 1, axis=1), stops].sum(axis=1, dtype=np.int64)


def _as_routes(stops: np.ndarray) -> Routes:
    return [row[: row.index(0)] for row in stops.tolist() if row[0]]
