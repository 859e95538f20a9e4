"""PyVRP. Since version 0.13 it runs an iterated local search, and is no longer HGS."""

import math
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from routebench.problems import CVRP, Instance, Solution, windows_of
from routebench.problems.walks import solution_from_walk
from routebench.solvers.classical.conditioning import fleet_size, smallest_loads
from routebench.solvers.classical.integers import as_integers
from routebench.solvers.interface import Context, NoSolution, Solver

_DEFAULT_ITERATIONS = 2000
# Its penalties are capped at 1e5 a unit, so a unit of load must not be tiny beside a leg.
_MAX_PENALTY = 1e5
_MAX_PRICE = 2**62  # of an overload, which it computes in 64 bits
_RESOLUTION = 1e4
_WINDOW_RESOLUTION = 1e6  # finer, because times are rounded against the vehicle


@dataclass(frozen=True)
class PyVRP(Solver):
    iterations: (
        Annotated[int, Meta(ge=1, le=10**9, description="default 2000, or no end")] | None
    ) = None

    name = "pyvrp"
    summary = "PyVRP's iterated local search"
    problems = ("tsp", "atsp", "cvrp", "tsptw", "vrptw")
    revision = 2
    packages = ("pyvrp",)
    max_nodes = 10_001

    def budget(self, time_limit: float | None) -> str | None:
        return f"{limit} iterations" if (limit := self._iterations(time_limit)) else None

    def setup(self, threads: int) -> None:
        import pyvrp  # noqa: F401

    def solve(self, instance: Instance, context: Context) -> Solution:
        import pyvrp

        if instance.nodes == 1:
            return solution_from_walk(instance, [0])
        data = problem_data(instance)
        limit, iterations = self._iterations(context.time_limit) or math.inf, count()

        def stop(best_cost: int) -> bool:
            return next(iterations) >= limit or not context.remaining()

        penalty = pyvrp.PenaltyParams(max_penalty=min(_MAX_PENALTY, _highest_load_price(instance)))
        params = pyvrp.SolveParams(penalty=penalty)
        best = pyvrp.solve(data, stop, context.seed, collect_stats=False, params=params).best
        if not best.is_feasible():
            raise NoSolution("PyVRP found no feasible solution")
        # Clients are numbered from 0, apart from the depot.
        visits = (visit for route in best.routes() for visit in list(route)[:-1])
        return solution_from_walk(instance, [v.idx + 1 if v.is_client() else 0 for v in visits])

    def _iterations(self, time_limit: float | None) -> int | None:
        return self.iterations or (None if time_limit else _DEFAULT_ITERATIONS)


def _highest_load_price(instance: Instance) -> float:
    """What a unit of overload can cost before the price of all the load overflows."""
    if not isinstance(instance, CVRP):
        return math.inf
    return _MAX_PRICE / max(1, int(smallest_loads(instance).demands.sum()))


def problem_data(instance: Instance) -> Any:
    import pyvrp

    resolution = _WINDOW_RESOLUTION if windows_of(instance) else _RESOLUTION
    scaled = as_integers(instance, resolution, limit=1e10).instance
    matrix = scaled.distances.matrix().astype(np.int64)
    nodes: list[dict[str, Any]] = [{} for _ in range(instance.nodes)]
    vehicle: dict[str, Any] = {}
    if windows := windows_of(scaled):
        for node, opens, closes in zip(nodes, windows.opens, windows.closes, strict=True):
            node.update(tw_early=int(opens), tw_late=int(closes))
        vehicle.update(nodes[0])
    if isinstance(scaled, CVRP):
        most = int(_highest_load_price(scaled) / _MAX_PENALTY)
        unit = max(1, min(round(matrix.max() / _RESOLUTION), most))
        vehicle.update(num_available=fleet_size(scaled), capacity=[unit * scaled.capacity])
        for node, demand in zip(nodes[1:], scaled.demands[1:].tolist(), strict=True):
            node["delivery"] = [unit * demand]
    return pyvrp.ProblemData(
        [pyvrp.Location(0, 0) for _ in nodes],  # its search reads only the matrices
        [pyvrp.Client(k, **node) for k, node in enumerate(nodes) if k],
        [pyvrp.Depot(0, **nodes[0])],
        [pyvrp.VehicleType(**vehicle)],
        [matrix],
        [matrix if windows else np.zeros_like(matrix)],
    )
