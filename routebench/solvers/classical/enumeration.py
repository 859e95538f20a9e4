"""Optimal solutions of instances too small for the back ends, which crash or hang on them."""

import math
from functools import cache

from routebench.problems import CVRP, Instance, Solution, windows_of
from routebench.problems.walks import solution_from_walk
from routebench.solvers.interface import Context, NoSolution

_Priced = tuple[float, tuple[int, ...]]  # a cost and its walk

_NOISE = 1e-13  # of a window's end; below what the checker forgives


def enumerate_optimum(instance: Instance, context: Context) -> Solution:
    """Dynamic programming over subsets of customers; quick up to about ten nodes."""
    routes = _best_routes(instance)

    @cache
    def cover(left: int, vehicles: int) -> _Priced:
        """The cheapest walk that serves the set `left` with at most `vehicles` routes."""
        if not left or not vehicles:
            return (math.inf if left else 0.0), ()
        options: list[_Priced] = [(math.inf, ())]
        subset = left
        while subset:
            if subset & left & -left and subset in routes:  # the route with the first customer
                (cost, route), (rest, walk) = routes[subset], cover(left ^ subset, vehicles - 1)
                options.append((cost + rest, (*route, *walk)))
            subset = (subset - 1) & left
        return min(options)

    fleet = (instance.vehicles or instance.nodes) if isinstance(instance, CVRP) else 1
    cost, walk = cover((1 << instance.nodes) - 2, fleet)
    if cost == math.inf:
        raise NoSolution("the instance has no feasible solution")
    context.details.update(enumerated=True, optimal=True, bound=cost)
    return solution_from_walk(instance, list(walk) or [0])


def _best_routes(instance: Instance) -> dict[int, _Priced]:
    """For each set of customers (as bits) that one vehicle can serve, its cheapest route."""
    nodes, lengths = instance.nodes, instance.distances.matrix().tolist()
    opens, closes, service = [0.0] * nodes, [math.inf] * nodes, [0.0] * nodes
    if windows := windows_of(instance):
        opens, service = windows.opens.tolist(), windows.service.tolist()
        closes = (windows.closes + _NOISE * abs(windows.closes)).tolist()
    demands, capacity = [0] * nodes, 0
    if isinstance(instance, CVRP):
        demands, capacity = instance.demands.tolist(), instance.capacity

    best: dict[int, _Priced] = {}
    layer = {(0, 0): [(0.0, opens[0], 0, (0,))]}  # (set, last): (cost, clock, load, route)
    while layer:
        following: dict[tuple[int, int], list] = {}
        for (visited, last), labels in layer.items():
            earliest = math.inf
            for cost, clock, load, route in sorted(labels):
                if clock >= earliest:
                    continue  # a cheaper route to here is no later
                earliest = clock
                for node, leg in enumerate(lengths[last]):
                    arrival = max(clock + leg, opens[node]) if windows else 0.0
                    if visited >> node & 1 or arrival > closes[node]:
                        continue
                    if node == 0:
                        best[visited] = min(best.get(visited, (math.inf, ())), (cost + leg, route))
                    elif load + demands[node] <= capacity:
                        following.setdefault((visited | 1 << node, node), []).append(
                            (
                                cost + leg,
                                arrival + service[node],
                                load + demands[node],
                                (*route, node),
                            )
                        )
        layer = following
    return best
