"""OR-Tools' routing library, with guided local search."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from routebench.problems import CVRP, Instance, Solution, windows_of
from routebench.problems.walks import solution_from_walk
from routebench.solvers.classical.conditioning import fleet_size
from routebench.solvers.classical.enumeration import enumerate_optimum
from routebench.solvers.classical.integers import as_integers
from routebench.solvers.interface import Context, NoSolution, Solver

_DEFAULT_SOLUTIONS = 500
# Guided local search goes on for ever if it can find no neighbour, and so no further solution.
_SMALLEST = 6


@dataclass(frozen=True)
class ORTools(Solver):
    iterations: (
        Annotated[
            int, Meta(ge=1, le=10**9, description="solutions to visit (default 500, or no end)")
        ]
        | None
    ) = None

    name = "ortools"
    summary = "OR-Tools routing with guided local search"
    problems = ("tsp", "atsp", "cvrp", "tsptw", "vrptw")
    packages = ("ortools",)
    licence = "Apache 2.0"
    max_nodes = 3000

    def budget(self, time_limit: float | None) -> str | None:
        return f"{count} solutions" if (count := self._solutions(time_limit)) else None

    def setup(self, threads: int) -> None:
        from ortools.constraint_solver import pywrapcp, routing_enums_pb2  # noqa: F401

    def solve(self, instance: Instance, context: Context) -> Solution:
        from ortools.constraint_solver import pywrapcp, routing_enums_pb2

        if instance.nodes < _SMALLEST:
            return enumerate_optimum(instance, context)
        scaled = as_integers(instance, resolution=1e6, limit=1e10).instance
        vehicles = fleet_size(scaled) if isinstance(scaled, CVRP) else 1
        manager = pywrapcp.RoutingIndexManager(instance.nodes, vehicles, 0)
        model = pywrapcp.RoutingModel(manager)
        _add_constraints(model, manager, scaled)

        parameters = pywrapcp.DefaultRoutingSearchParameters()
        starts = routing_enums_pb2.FirstSolutionStrategy
        parameters.first_solution_strategy = (
            starts.PARALLEL_CHEAPEST_INSERTION if _is_tight(scaled) else starts.PATH_CHEAPEST_ARC
        )
        parameters.local_search_metaheuristic = (
            routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
        )
        if count := self._solutions(context.time_limit):
            parameters.solution_limit = count
        if context.time_limit:
            parameters.time_limit.FromMicroseconds(max(1000, int(1e6 * context.remaining())))
        model.CloseModelWithParameters(parameters)
        start = _deadline_order(model, manager, scaled) if instance.kind == "tsptw" else None
        if start:
            assignment = model.SolveFromAssignmentWithParameters(start, parameters)
        else:
            assignment = model.SolveWithParameters(parameters)
        walk = _walk(model, manager, assignment) if assignment else []
        if len(walk) < instance.nodes - 1 + vehicles:
            raise NoSolution("OR-Tools found no feasible solution")
        return solution_from_walk(instance, walk)

    def _solutions(self, time_limit: float | None) -> int | None:
        return self.iterations or (None if time_limit else _DEFAULT_SOLUTIONS)


def _is_tight(instance: Instance) -> bool:
    """Whether a first solution may be hard to find."""
    limited_fleet = isinstance(instance, CVRP) and instance.vehicles is not None
    return limited_fleet or windows_of(instance) is not None


def _add_constraints(model: Any, manager: Any, instance: Instance) -> None:
    matrix = instance.distances.matrix().astype(np.int64)
    travel = model.RegisterTransitMatrix(matrix.tolist())  # a Python callback is far slower
    model.SetArcCostEvaluatorOfAllVehicles(travel)
    customers = [manager.NodeToIndex(node) for node in range(1, instance.nodes)]
    if isinstance(instance, CVRP):
        demand = model.RegisterUnaryTransitVector(instance.demands.tolist())
        model.AddDimension(demand, 0, instance.capacity, True, "load")
    if windows := windows_of(instance):
        horizon = int(windows.closes[0])
        model.AddDimension(travel, horizon, horizon, False, "time")
        time = model.GetDimensionOrDie("time")
        for index, opens, closes in zip(
            customers, windows.opens[1:], windows.closes[1:], strict=True
        ):
            time.CumulVar(index).SetRange(int(opens), int(min(closes, horizon)))
    if _is_tight(instance):
        # Skipping a customer at a price above any tour's lets the search start and then repair.
        price = int(matrix.max(axis=1).sum() + matrix[0].sum()) + 1
        for index in customers:
            model.AddDisjunction([index], price)


def _deadline_order(model: Any, manager: Any, instance: Any) -> Any:
    """The tour in order of closing time or mid-window, if one of them is feasible."""
    windows = instance.windows
    for key in (windows.closes, windows.opens + windows.closes):
        order = [manager.NodeToIndex(int(node)) for node in key[1:].argsort(kind="stable") + 1]
        if start := model.ReadAssignmentFromRoutes([order], True):
            return start
    return None


def _walk(model: Any, manager: Any, assignment: Any) -> list[int]:
    walk = []
    for vehicle in range(model.vehicles()):
        index = model.Start(vehicle)
        while not model.IsEnd(index):
            walk.append(manager.IndexToNode(index))
            index = assignment.Value(model.NextVar(index))
    return walk
