"""Hybrid genetic search (Vidal 2022), through the hygese binding of HGS-CVRP."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from routebench.problems import CVRP, SDVRP, Instance, Solution
from routebench.solvers.classical.conditioning import (
    capped_legs,
    fleet_size,
    require_resolution,
    scale_factor,
    smallest_loads,
    typical_leg,
)
from routebench.solvers.classical.enumeration import enumerate_optimum
from routebench.solvers.classical.splitting import pieces_of, solve_in_pieces
from routebench.solvers.interface import Context, Need, NoSolution, Solver

# HGS refuses a longest distance or a largest demand outside [0.1, 1e5].
_SIDE = 1000.0
_LARGEST = 100_000
_FORGIVEN_LOAD = 1e-5  # a smaller overload counts as none
_MAX_NODES = 5001
_DEFAULT_ITERATIONS = 2000
_RESTART_ITERATIONS = 20_000  # HGS's own default
# Its generator reads 0 as 1, and has no state to spare. So 0 shares one with an unlikely seed.
_SEED_FOR_ZERO = 1_870_432_519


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
    pieces: Annotated[
        int, Meta(ge=1, le=10, description="SDVRP: into how many each demand is cut beforehand")
    ] = 2

    name = "hgs"
    summary = "Hybrid genetic search, by Vidal"
    problems = ("cvrp", "sdvrp")
    revision = 2
    packages = ("hygese",)
    max_nodes = _MAX_NODES
    needs = (Need.SYMMETRY,)

    def budget(self, time_limit: float | None) -> str | None:
        return None if time_limit else f"{self._iterations(None)} idle iterations"

    def unsupported(self, instance: Instance) -> str | None:
        if isinstance(instance, SDVRP) and len(pieces_of(instance, self.pieces)) >= _MAX_NODES:
            return f"its demands would be cut into over {_MAX_NODES - 1:,} pieces"
        return super().unsupported(instance)

    def setup(self, threads: int) -> None:
        import hygese  # noqa: F401

    def solve(self, instance: CVRP, context: Context) -> Solution:
        import hygese

        if isinstance(instance, SDVRP):
            return solve_in_pieces(instance, self.pieces, lambda cut: self.solve(cut, context))
        if instance.nodes < 3:  # HGS hangs on one customer
            return enumerate_optimum(instance, context)
        data = {**_geometry(instance), **_loads(instance)}
        parameters = hygese.AlgorithmParameters(
            mu=self.population,
            lambda_=self.generation,
            nbIter=self._iterations(context.time_limit),
            timeLimit=max(context.remaining(), 1e-6) if context.time_limit else 0.0,
            seed=context.seed or _SEED_FOR_ZERO,
        )
        routes = hygese.Solver(parameters, verbose=False).solve_cvrp(data, rounding=False).routes
        if not routes and not context.time_limit:
            # Its overload penalty rises slowly, and can stay too low where one unit in a million
            # decides. Under a time limit it has gone on rising for as long as there was time.
            parameters.nbIterPenaltyManagement = 2
            routes = hygese.Solver(parameters, False).solve_cvrp(data, rounding=False).routes
        if not routes:
            raise NoSolution("HGS found no feasible solution")
        return routes

    def _iterations(self, time_limit: float | None) -> int:
        if time_limit:  # with 1 it would stop and not restart
            return max(2, self.iterations or _RESTART_ITERATIONS)
        return self.iterations or _DEFAULT_ITERATIONS


def _geometry(instance: CVRP) -> dict[str, Any]:
    distances, data = instance.distances, {}
    if distances.has_points:  # beside a matrix they still guide its SWAP* move
        points = distances.unit_points() * _SIDE
        data = {"x_coordinates": points[:, 0], "y_coordinates": points[:, 1]}
        if distances.rounding == "exact" and points.any():
            return data
    matrix = capped_legs(instance)
    if not matrix.any():  # every solution costs nothing, so any distances will do
        matrix = 1 - np.eye(instance.nodes)
    matrix *= scale_factor(matrix, _SIDE, 0.99 * _LARGEST)
    require_resolution(instance, typical_leg(matrix), least=0.01)
    return {**data, "distance_matrix": matrix}


def _loads(instance: CVRP) -> dict[str, Any]:
    instance = smallest_loads(instance)
    # Halving is exact in floating point, so a full vehicle stays exactly full.
    divisor = 2.0 ** max(0, np.ceil(np.log2(instance.demands.max() / _LARGEST)))
    demands, capacity = instance.demands / divisor, instance.capacity / divisor
    vehicles = fleet_size(instance)
    if 1 / divisor < _FORGIVEN_LOAD:  # round against the vehicle, if the fleet has room for that
        coarse = np.minimum(np.ceil(demands), np.floor(capacity))
        if coarse.sum() <= vehicles * np.floor(capacity):
            demands, capacity = coarse, np.floor(capacity)
    return {"demands": demands, "vehicle_capacity": capacity, "num_vehicles": vehicles}
