"""Anneals solutions of one CVRP within a budget, and keeps the best one and a pool of routes."""

import math
import time
from typing import NamedTuple

import numpy as np

from routebench.problems import CVRP, Routes
from routebench.solvers.classical.conditioning import nearest_nodes
from routebench.solvers.dpdp import ruin
from routebench.solvers.dpdp.partition import best_partition
from routebench.solvers.interface import Context

_LONGEST_LEG = 2**28  # as a whole number
_NEIGHBOURS = 100
_SPARE_ROUTES = 5
_POOL_SLOTS = 1 << 13
_MIXED_ROUTES = 800
_AT_ONCE = 750  # iterations between looks at the clock
_NO_TOTAL = 1 << 62
# Temperatures and the margin are in the legs between near customers, which a move changes.
_COLD = 0.15
_POOL_MARGIN = 2  # solutions this near a run's best give their routes to the pool
_MOST_OVER = 0.07  # of the capacity
_FEASIBLE = 0.3  # the share of iterations without an overload, which the fine is steered to
_FIRST_FINE = 4  # in those legs, for the worst overload


class Measured(NamedTuple):
    length: int
    routes: Routes


class Annealer:
    def __init__(
        self,
        instance: CVRP,
        legs: np.ndarray,
        routes: Routes,
        iterations: int | None,
        context: Context,
    ) -> None:
        self._context, self.random = context, np.random.default_rng(context.seed)
        self._iterations, self._pace = iterations or math.inf, 1e5  # iterations a second
        self._annealed, self._annealing_time = 0, 0.0
        whole = np.rint(legs * (_LONGEST_LEG / legs.max())).astype(np.int32)
        customers = np.arange(1, instance.nodes)[:, None]
        near = np.hstack((customers, 1 + nearest_nodes(legs[1:, 1:], _NEIGHBOURS)))
        most_over = int(_MOST_OVER * instance.capacity)
        self._problem = ruin.Problem(
            whole,
            whole if instance.distances.symmetric else np.ascontiguousarray(whole.T),
            instance.demands,
            instance.capacity,
            most_over,
            np.pad(near, ((1, 0), (0, 0))).astype(np.uint16),
            self.random.integers(1, 2**63, instance.nodes),
        )
        lightest_loads = np.sort(instance.demands[1:]).cumsum()
        heaviest_load = instance.capacity + max(most_over, instance.demands.max())
        self._width = 3 + lightest_loads.searchsorted(heaviest_load, "right")
        self._unit = float(whole[customers, near[:, 1:6]].mean()) or 1.0
        self._fine = _FIRST_FINE * self._unit
        self._pool = ruin.Pool(
            np.zeros(_POOL_SLOTS, np.int64),
            np.zeros(_POOL_SLOTS, np.int64),
            np.full(_POOL_SLOTS, _NO_TOTAL),
            np.zeros((_POOL_SLOTS, self._width), np.uint16),
        )
        self.best = Measured(int(self._lengths(self._stops(routes)).sum()), routes)

    def left(self) -> float:
        """The iterations that the count and the clock still allow."""
        return min(self._iterations - self._annealed, self._context.remaining() * self._pace)

    def anneal(
        self, routes: Routes, hot: float, iterations: float = math.inf, until: float = 0
    ) -> Measured:
        """The best of one run. It has cooled after `iterations`, or when `left` is `until`."""
        stops = self._stops(routes)
        return self._run(stops, int(self._lengths(stops).sum()), hot, iterations, until)

    def anneal_fewer(self, routes: Routes, hot: float, iterations: float) -> Measured | None:
        """The same with one route fewer, if it gets rid of the overload that this causes."""
        demands = self._problem.demands
        if demands.sum() >= (len(routes) - 1) * self._problem.capacity:
            return None
        lightest, *others = sorted(map(list, routes), key=lambda route: demands[route].sum())
        for customer in lightest:
            min(others, key=lambda route: demands[route].sum()).append(customer)
        found = self._run(self._stops(others)[: len(others)], _NO_TOTAL, hot, iterations, 0)
        return found if found.length < _NO_TOTAL else None

    def _run(
        self, stops: np.ndarray, best: int, hot: float, iterations: float, until: float
    ) -> Measured:
        best_stops, done = stops.copy(), 0
        while (to_go := min(iterations - done, self.left() - until)) > 0:
            count, started = min(_AT_ONCE, math.ceil(to_go)), time.perf_counter()
            progress = np.array([done, min(done + count, done + to_go)]) / (done + to_go)
            temperatures = self._unit * hot * (_COLD / hot) ** progress
            best, feasible = ruin.anneal(
                self._problem,
                stops,
                best_stops,
                best,
                *temperatures,
                self._fine / max(1, self._problem.most_over),
                count,
                self.random.integers(2**63),
                self._pool,
                int(_POOL_MARGIN * self._unit),
            )
            self._fine *= 1.1 if feasible < _FEASIBLE * count else 0.93
            self._fine = min(max(self._fine, 0.1 * self._unit), 16.0 * _LONGEST_LEG)
            self._offer(best, best_stops)
            done, self._annealed = done + count, self._annealed + count
            self._annealing_time += time.perf_counter() - started
            self._pace = self._annealed / self._annealing_time
        return Measured(best, _as_routes(best_stops))

    def mix(self) -> bool:
        """Whether some choice of the pooled routes beats the best solution, and so replaces it."""
        pool = self._pool
        count = min(_MIXED_ROUTES, np.count_nonzero(pool.keys))
        stops = np.vstack(
            (self._stops(self.best.routes), pool.stops[pool.totals.argsort(kind="stable")[:count]])
        )
        stops[:, 1:] *= np.logical_and.accumulate(stops[:, 1:] > 0, axis=1)  # the rest is stale
        stops = stops[stops[:, 1] > 0]
        lengths, seconds = self._lengths(stops), self._context.remaining() / 2
        found = best_partition(stops[:, 1:], lengths, self.best.length, seconds)
        if found is not None:
            self._offer(int(lengths[found].sum()), stops[found])
        return found is not None

    def _offer(self, length: int, stops: np.ndarray) -> None:
        if length < self.best.length:
            self.best = Measured(length, _as_routes(stops))
            self._context.report(self.best.routes)

    def _stops(self, routes: Routes) -> np.ndarray:
        stops = np.zeros((len(routes) + _SPARE_ROUTES, self._width), np.uint16)
        for row, route in zip(stops, routes, strict=False):
            row[1 : len(route) + 1] = route
        return stops

    def _lengths(self, stops: np.ndarray) -> np.ndarray:
        """Of rows that are padded with the depot."""
        return self._problem.legs[stops[:, :-1], stops[:, 1:]].sum(axis=1, dtype=np.int64)


def _as_routes(stops: np.ndarray) -> Routes:
    return [row[1 : row.index(0, 1)] for row in stops.tolist() if row[1]]
