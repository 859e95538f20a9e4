"""Hybrid genetic search (Vidal 2022), through the hygese binding of HGS-CVRP."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from routebench.problems import CVRP, Routes
from routebench.solvers.interface import Context, NoSolution, Solver

# HGS refuses a longest distance or a largest demand outside [0.1, 1e5].
_SIDE = 1000.0
_MAX_DEMAND = 100_000
_DEFAULT_ITERATIONS = 2000
_RESTART_ITERATIONS = 20_000  # HGS's own default


@dataclass(frozen=True)
class HGS(Solver):
    iterations: (
        Annotated[
            int,
            Meta(
                ge=1,
                le=10**9,
                description="stop after this many without improvement (default 2000); "
                "under a time limit, restart instead (default 20000)",
            ),
        ]
        | None
    ) = None
    population: Annotated[int, Meta(ge=2, le=10**4, description="smallest population (mu)")] = 25
    generation: Annotated[int, Meta(ge=1, le=10**4, description="generation size (lambda)")] = 40

    name = "hgs"
    summary = "Hybrid genetic search, by Vidal"
    problems = ("cvrp",)
    packages = ("hygese",)
    max_nodes = 5001

    def budget(self, time_limit: float | None) -> str | None:
        return None if time_limit else f"{self._iterations(None)} idle iterations"

    def setup(self, threads: int) -> None:
        import hygese  # noqa: F401

    def solve(self, instance: CVRP, context: Context) -> Routes:
        import hygese

        customers = instance.nodes - 1
        points = instance.distances.unit_points() * _SIDE
        if customers < 2 or not points.any():
            # HGS hangs on one customer and fails on equal points; any routes are optimal there.
            return [[customer] for customer in range(1, instance.nodes)]
        demands, capacity = _loads(instance)
        parameters = hygese.AlgorithmParameters(
            mu=self.population,
            lambda_=self.generation,
            nbIter=self._iterations(context.time_limit),
            timeLimit=context.time_limit or 0.0,
            seed=context.seed,
        )
        data = {
            "x_coordinates": points[:, 0],
            "y_coordinates": points[:, 1],
            "demands": demands,
            "vehicle_capacity": capacity,
            # HGS's default fleet can be too small. This one cannot: two routes that are both at
            # most half full merge at no loss.
            "num_vehicles": min(customers, int(2 * demands.sum() // capacity) + 1),
        }
        routes = hygese.Solver(parameters, verbose=False).solve_cvrp(data, rounding=False).routes
        if not routes:
            raise NoSolution("HGS found no feasible solution")
        return routes

    def _iterations(self, time_limit: float | None) -> int:
        return self.iterations or (_RESTART_ITERATIONS if time_limit else _DEFAULT_ITERATIONS)


def _loads(instance: CVRP) -> tuple[np.ndarray, float]:
    """Demands and a capacity within HGS's range that allow the same routes."""
    if not instance.demands.any():
        return np.append(0, np.ones(instance.nodes - 1)), instance.nodes
    # Halving is exact in floating point, so a full vehicle stays exactly full.
    divisor = 2.0 ** max(0, np.ceil(np.log2(instance.demands.max() / _MAX_DEMAND)))
    return instance.demands / divisor, instance.capacity / divisor
