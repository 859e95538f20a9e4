"""OR-Tools' routing library, with guided local search."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from routebench.problems import (
    CVRP,
    OP,
    PCTSP,
    TSPTW,
    Infeasible,
    Instance,
    Solution,
    Tour,
    windows_of,
)
from routebench.problems.walks import solution_from_walk
from routebench.solvers.classical.conditioning import fleet_size, scale_factor
from routebench.solvers.classical.enumeration import enumerate_optimum
from routebench.solvers.classical.integers import as_integers
from routebench.solvers.classical.prize_model import PrizeModel, prize_model
from routebench.solvers.interface import Context, NoSolution, Solver

_DEFAULT_SOLUTIONS = 500
_FAILURES_A_SOLUTION = 30  # a search that moves has about three
_SMALLEST = 6
_LATENESS_PRICE = 10**6  # for each unit: about a longest leg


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
    problems = ("tsp", "atsp", "cvrp", "tsptw", "vrptw", "op", "pctsp")
    packages = ("ortools",)
    licence = "Apache 2.0"
    max_nodes = 3000

    def budget(self, time_limit: float | None) -> str | None:
        return f"{count} solutions" if (count := self._solutions(time_limit)) else None

    def setup(self, threads: int) -> None:
        from ortools.constraint_solver import pywrapcp, routing_enums_pb2  # noqa: F401

    def solve(self, instance: Instance, context: Context) -> Solution:
        from ortools.constraint_solver import pywrapcp, routing_enums_pb2
        from ortools.util import optional_boolean_pb2

        if isinstance(instance, OP | PCTSP):
            scaled = instance
        elif instance.nodes < _SMALLEST:
            return enumerate_optimum(instance, context)
        else:
            scaled = as_integers(instance, resolution=1e6, limit=1e10).instance
        vehicles = fleet_size(scaled) if isinstance(scaled, CVRP) else 1
        manager = pywrapcp.RoutingIndexManager(instance.nodes, vehicles, 0)
        model = pywrapcp.RoutingModel(manager)
        order = _window_order(scaled) if isinstance(scaled, TSPTW) else None
        if isinstance(scaled, OP | PCTSP):
            _add_prizes(model, manager, prize_model(scaled))
        else:
            soft = bool(order and not _is_feasible(scaled, order))
            _add_constraints(model, manager, scaled, soft)

        parameters = pywrapcp.DefaultRoutingSearchParameters()
        starts = routing_enums_pb2.FirstSolutionStrategy
        parameters.first_solution_strategy = (
            starts.PARALLEL_CHEAPEST_INSERTION if _is_tight(scaled) else starts.PATH_CHEAPEST_ARC
        )
        parameters.local_search_metaheuristic = (
            routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
        )
        if isinstance(scaled, OP | PCTSP):  # without these, a tour at its limit hardly changes
            operators = parameters.local_search_operators
            operators.use_extended_swap_active = optional_boolean_pb2.BOOL_TRUE
            operators.use_relocate_and_make_active = optional_boolean_pb2.BOOL_TRUE
        if count := self._solutions(context.time_limit):
            parameters.solution_limit = count
            # With no feasible neighbour it finds no further solution, and would go on for ever.
            failures = _FAILURES_A_SOLUTION * (count + instance.nodes)
            model.AddSearchMonitor(model.solver().FailuresLimit(failures))
        if context.time_limit:
            parameters.time_limit.FromMicroseconds(max(1000, int(1e6 * context.remaining())))
        model.CloseModelWithParameters(parameters)
        if order:
            route = [manager.NodeToIndex(node) for node in order[1:]]
            start = model.ReadAssignmentFromRoutes([route], True)
            assignment = model.SolveFromAssignmentWithParameters(start, parameters)
        else:
            assignment = model.SolveWithParameters(parameters)
        solution = solution_from_walk(
            instance, _walk(model, manager, assignment) if assignment else []
        )
        if not assignment or (_is_tight(scaled) and not _is_feasible(instance, solution)):
            raise NoSolution("OR-Tools found no feasible solution")
        return solution

    def _solutions(self, time_limit: float | None) -> int | None:
        return self.iterations or (None if time_limit else _DEFAULT_SOLUTIONS)


def _is_tight(instance: Instance) -> bool:
    """Whether a first solution may be hard to find."""
    limited_fleet = isinstance(instance, CVRP) and instance.vehicles is not None
    return limited_fleet or windows_of(instance) is not None


def _is_feasible(instance: Instance, solution: Solution) -> bool:
    try:
        instance.cost(solution)
    except Infeasible:
        return False
    return True


def _window_order(instance: TSPTW) -> Tour:
    """A start for the search, which insertion rarely finds: by closing time or by mid-window."""
    windows = instance.windows
    keys = (windows.closes, windows.opens + windows.closes)
    by_close, by_middle = ([0, *(key[1:].argsort(kind="stable") + 1).tolist()] for key in keys)
    return by_close if _is_feasible(instance, by_close) else by_middle


def _add_constraints(model: Any, manager: Any, instance: Instance, soft: bool) -> None:
    """A search that starts late for some windows needs them `soft`, to repair that."""
    matrix = instance.distances.matrix().astype(np.int64)
    travel = model.RegisterTransitMatrix(matrix.tolist())  # a Python callback is far slower
    model.SetArcCostEvaluatorOfAllVehicles(travel)
    longest_solution = int(matrix.max(axis=1).sum() + matrix[0].sum())
    customers = [manager.NodeToIndex(node) for node in range(1, instance.nodes)]
    if isinstance(instance, CVRP):
        demand = model.RegisterUnaryTransitVector(instance.demands.tolist())
        model.AddDimension(demand, 0, instance.capacity, True, "load")
        # Skipping a customer at a price above any solution's lets the search start, and repair.
        for index in customers if _is_tight(instance) else ():
            model.AddDisjunction([index], longest_solution + 1)
    if windows := windows_of(instance):
        horizon = int(windows.opens.max() + longest_solution if soft else windows.closes[0])
        model.AddDimension(travel, horizon, horizon, False, "time")
        time = model.GetDimensionOrDie("time")
        for node, index in enumerate([model.End(0), *customers]):
            opens, closes = int(windows.opens[node]), min(int(windows.closes[node]), horizon)
            time.CumulVar(index).SetRange(opens, horizon if soft else closes)
            if soft:
                time.SetCumulVarSoftUpperBound(index, closes, _LATENESS_PRICE)


def _add_prizes(model: Any, manager: Any, prizes: PrizeModel) -> None:
    """Whole numbers are rounded against the vehicle, so that a solution stays one."""
    costs = prizes.length_cost * prizes.legs
    scale = scale_factor(costs + np.diag(prizes.forfeits), resolution=1e7, limit=1e13)
    if not prizes.length_cost:
        # Guided local search penalises legs by their cost, so they need one. All the legs of a
        # tour together weigh a tenth of a typical prize.
        costs = prizes.legs * 0.1 * prizes.forfeits.mean() / (prizes.max_length or 1)
        costs = np.minimum(costs, prizes.forfeits.max())
    model.SetArcCostEvaluatorOfAllVehicles(model.RegisterTransitMatrix(_whole(costs * scale)))
    if prizes.max_length < np.inf:
        legs, limit = _in_units_of(prizes.legs, prizes.max_length, np.ceil)
        model.AddDimension(model.RegisterTransitMatrix(_whole(legs)), 0, limit, True, "length")
    if prizes.min_prize:
        gains, least = _in_units_of(prizes.prizes, prizes.min_prize, np.floor)
        if gains.sum() < least:  # only every prize together is enough
            gains, least = np.sign(prizes.prizes), int((prizes.prizes > 0).sum())
        collect = model.RegisterUnaryTransitVector(_whole(gains))
        model.AddDimension(collect, 0, int(gains.sum()), True, "prize")
        model.GetDimensionOrDie("prize").CumulVar(model.End(0)).SetMin(least)
    for node, forfeit in enumerate(_whole(prizes.forfeits * scale)[1:], 1):
        model.AddDisjunction([manager.NodeToIndex(node)], forfeit)


def _in_units_of(values: np.ndarray, bound: float, rounding: np.ufunc) -> tuple[np.ndarray, int]:
    """Values and their bound, times a power of ten, which keeps an exact fit of round numbers."""
    factor = 10.0 ** (9 - math.ceil(math.log10(bound or 1e-100)))

    def whole(numbers: Any, rounding: np.ufunc) -> Any:
        scaled = np.minimum(numbers * factor, 1e10)
        return np.where(
            np.abs(scaled - np.rint(scaled)) < 1e-13 * scaled, np.rint(scaled), rounding(scaled)
        )

    return whole(values, rounding), int(whole(bound, np.floor if rounding is np.ceil else np.ceil))


def _whole(values: np.ndarray) -> list[Any]:
    return np.rint(values).astype(np.int64).tolist()


def _walk(model: Any, manager: Any, assignment: Any) -> list[int]:
    walk = []
    for vehicle in range(model.vehicles()):
        index = model.Start(vehicle)
        while not model.IsEnd(index):
            walk.append(manager.IndexToNode(index))
            index = assignment.Value(model.NextVar(index))
    return walk
