"""Dispatch policies that learn nothing, and the hindsight reference."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from routebench.problems import DVRPTW, Epoch, Routes
from routebench.solvers.interface import Context, Solver
from routebench.solvers.policies.dispatch.routing import Dispatcher
from routebench.solvers.policies.maintenance.rules import MaintenanceGreedy

_HINDSIGHT_ITERATIONS = 1000
_FUTURE_ITERATIONS = 30
_FUTURE_SHARE = 0.8  # of a time limit; the router has the rest

PlanIterations = (
    Annotated[int, Meta(ge=1, le=10**9, description="on dvrptw, for each request (default 1000)")]
    | None
)


def _dispatching(chosen: np.ndarray) -> np.ndarray:
    return np.where(chosen, np.inf, 0.0)


def served(state: Epoch, routes: Routes) -> np.ndarray:
    """Whether each open request is on one of the routes."""
    return np.isin(state.waiting.ids, [request for one in routes for request in one])


@dataclass(frozen=True)
class Greedy(Dispatcher):
    name = "greedy"
    summary = "Dispatches every request at once; maintains what has failed or is about to"
    problems = ("dvrptw", "maintenance")

    def for_instance(self, instance: Any) -> Solver:
        return MaintenanceGreedy() if instance.kind == "maintenance" else self

    def prizes(self, state: Epoch, random: np.random.Generator, context: Context) -> np.ndarray:
        return np.full(len(state.waiting.ids), np.inf)


@dataclass(frozen=True)
class Lazy(Dispatcher):
    name = "lazy"
    summary = "Dispatches only the requests that cannot wait"

    def prizes(self, state: Epoch, random: np.random.Generator, context: Context) -> np.ndarray:
        return np.zeros(len(state.waiting.ids))


@dataclass(frozen=True)
class Random(Dispatcher):
    name = "random"
    summary = "Dispatches what cannot wait, and each other request on the toss of a coin"

    def prizes(self, state: Epoch, random: np.random.Generator, context: Context) -> np.ndarray:
        return _dispatching(random.random(len(state.waiting.ids)) < 0.5)


@dataclass(frozen=True)
class RollingHorizon(Dispatcher):
    name = "rolling-horizon"
    summary = "Plans for one sampled future, and dispatches the routes that cannot wait"

    @property
    def samples(self) -> int:
        return 1

    def budget(self, time_limit: float | None) -> str | None:
        plans = None if time_limit else f"{_FUTURE_ITERATIONS} iterations a request for a future"
        return ", ".join(filter(None, (plans, super().budget(time_limit)))) or None

    def prizes(self, state: Epoch, random: np.random.Generator, context: Context) -> np.ndarray:
        from routebench.solvers.policies.dispatch.planning import Model

        forced, votes = state.must_dispatch, np.zeros(len(state.waiting.ids))
        if forced.all() or not forced.any():
            return votes
        later = range(state.number + 1, state.region.epochs.stop)
        forced_ids = set(state.waiting.ids[forced].tolist())
        for done in range(1, self.samples + 1):
            future = state.region.draw(random, later, first_id=1 + state.waiting.ids[-1])
            plan = Model(state, future).search(
                math.inf if context.time_limit else _FUTURE_ITERATIONS,
                int(random.integers(2**31)),
                remaining=_until(context, _FUTURE_SHARE * done / self.samples),
            )
            votes += served(state, [one for one in plan.by_epoch[0] if forced_ids & set(one)])
        return _dispatching(votes > self.samples / 2)


@dataclass(frozen=True)
class MonteCarlo(RollingHorizon):
    futures: Annotated[int, Meta(ge=1, le=1000, description="sampled in each epoch")] = 9

    name = "monte-carlo"
    summary = "Dispatches what the plans for most of several sampled futures dispatch"

    @property
    def samples(self) -> int:
        return self.futures


@dataclass(frozen=True)
class DispatchHindsight(Solver):
    iterations: PlanIterations = None

    name = "hindsight"
    problems = ("dvrptw",)
    packages = ("numba",)

    def budget(self, time_limit: float | None) -> str | None:
        iterations = self._iterations(time_limit)
        return None if iterations == math.inf else f"{iterations:,} iterations a request"

    def setup(self, threads: int) -> None:
        Greedy(router="ruin").setup(threads)

    def solve(self, instance: DVRPTW, context: Context) -> list[Routes]:
        from routebench.solvers.policies.dispatch.planning import knowing_the_future

        model = knowing_the_future(instance, instance.start())
        iterations = self._iterations(context.time_limit)
        return model.search(iterations, context.seed, remaining=context.remaining).by_epoch

    def _iterations(self, time_limit: float | None) -> float:
        return self.iterations or (math.inf if time_limit else _HINDSIGHT_ITERATIONS)


def _until(context: Context, share: float) -> Callable[[], float]:
    """The seconds that remain until that share of the time limit has passed."""
    return lambda: max(0.0, context.remaining() - (1 - share) * (context.time_limit or 0))
