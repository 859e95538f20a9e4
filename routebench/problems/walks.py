"""Solutions as one closed walk that passes the depot between routes, as many solvers give them."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from routebench.problems.cvrp import CVRP
from routebench.problems.instance import Deliveries, Instance, Routes, Solution
from routebench.problems.sdvrp import SDVRP


def split_routes(walk: Iterable[int]) -> Routes:
    """The stretches of a walk between its visits to the depot."""
    return [list(nodes) for is_route, nodes in groupby(walk, bool) if is_route]


def solution_from_walk(instance: Instance, walk: list[int]) -> Solution:
    """Routes for a problem with vehicles, and otherwise a tour. The walk may start anywhere."""
    start = walk.index(0) if 0 in walk else 0
    from_depot = walk[start:] + walk[:start]
    if isinstance(instance, CVRP):
        return with_quantities(instance, split_routes(from_depot))
    return from_depot


def with_quantities(instance: CVRP, routes: Routes) -> Solution:
    """For SDVRP, each visit hands over as much as it can. Other routes stay as they are."""
    if not isinstance(instance, SDVRP):
        return routes
    wanted = dict(enumerate(instance.demands.tolist()))
    deliveries: Deliveries = []
    for route in routes:
        room = instance.capacity
        deliveries.append([])
        for customer in route:
            quantity = min(wanted.get(customer, 0), room)
            wanted[customer], room = wanted.get(customer, 0) - quantity, room - quantity
            deliveries[-1].append([customer, quantity])
    return deliveries


def walk_of(solution: Any) -> list[int]:
    """The closed walk of a tour or of routes, without the return to its start."""
    parts = ([0, *part] if isinstance(part, list) else [part] for part in solution if part != [])
    return [node for part in parts for node in part]
