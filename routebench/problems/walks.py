"""Solutions as one closed walk that passes the depot between routes, as many solvers give them."""

from collections.abc import Iterable
from itertools import groupby

from routebench.problems.cvrp import CVRP
from routebench.problems.instance import Instance, Routes, Solution


def split_routes(walk: Iterable[int]) -> Routes:
    """The stretches of a walk between its visits to the depot."""
    return [list(nodes) for is_route, nodes in groupby(walk, bool) if is_route]


def solution_from_walk(instance: Instance, walk: list[int]) -> Solution:
    """Routes for a problem with vehicles, and otherwise a tour. The walk may start anywhere."""
    start = walk.index(0) if 0 in walk else 0
    from_depot = walk[start:] + walk[:start]
    return split_routes(from_depot) if isinstance(instance, CVRP) else from_depot


def walk_of(solution: Solution) -> list[int]:
    """The closed walk of a tour or of routes, without the return to its start."""
    parts = ([0, *part] if isinstance(part, list) else [part] for part in solution if part != [])
    return [node for part in parts for node in part]
