"""Local search on routes: one long annealing, or with more time a population of short ones."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from routebench.problems import CVRP, Routes
from routebench.problems.walks import walk_of
from routebench.solvers.dpdp.annealer import Annealer, Measured
from routebench.solvers.interface import Context

Start = Callable[[np.random.Generator], Routes]

# Temperatures, as the annealer counts them.
_ALONE, _FOUNDER, _CHILD, _SETTLING = 1.5, 1.0, 0.6, 0.2
# Iterations for each node.
_FOUNDER_RUN, _CHILD_RUN, _SETTLING_RUN, _SHORTEST_MIXED_RUN = 35, 30, 7, 200
_MEMBER_COST = 0.5  # a population of k takes this many times (k * nodes) ** 2 iterations to settle
_FEWEST_MEMBERS, _MOST_MEMBERS = 4, 40
_MIXES = 5
_FEWER_ROUTES = 0.2  # the share of children that are a parent less its lightest route
_ALIKE = 0.08  # the share of their edges by which two solutions differ if only one may stay


def improve_routes(
    instance: CVRP,
    legs: np.ndarray,
    routes: Routes,
    another_start: Start,
    iterations: int | None,
    context: Context,
) -> Routes:
    """Runs for `iterations`, or until the deadline if that is sooner."""
    nodes = instance.nodes
    if nodes < 3 or not legs.any():
        return routes
    annealer = Annealer(instance, legs, routes, iterations, context)
    annealer.anneal(routes, _SETTLING, min(_SETTLING_RUN * nodes, 1500))  # and measures the pace
    budget = annealer.left()
    members = min(_MOST_MEMBERS, int(math.sqrt(budget / _MEMBER_COST) / max(nodes, 50)))
    if members >= _FEWEST_MEMBERS:
        _evolve(annealer, legs, another_start, members)
    elif budget < _SHORTEST_MIXED_RUN * nodes:
        annealer.anneal(annealer.best.routes, _ALONE)
    else:
        annealer.anneal(annealer.best.routes, _ALONE, until=0.15 * budget)
        annealer.mix()
        annealer.anneal(annealer.best.routes, _SETTLING)
    return annealer.best.routes


def _evolve(annealer: Annealer, legs: np.ndarray, another_start: Start, size: int) -> None:
    """One annealing seldom changes how the far customers are split; different founders do."""
    nodes, random, population = len(legs), annealer.random, _Population(size)
    population.add(annealer.anneal(annealer.best.routes, _FOUNDER, _FOUNDER_RUN * nodes))
    while len(population.members) < size and annealer.left():
        population.add(annealer.anneal(another_start(random), _FOUNDER, _FOUNDER_RUN * nodes))
    budget = annealer.left()
    for share_left in (*np.linspace(0.7, 0.05, _MIXES), 0):
        alike = _ALIKE * nodes * min(1, 2 * share_left)
        while annealer.left() > share_left * budget:
            first, second = (population.members[k].routes for k in random.permutation(size)[:2])
            child = None
            if random.random() < _FEWER_ROUTES:
                child = annealer.anneal_fewer(first, _FOUNDER, _FOUNDER_RUN * nodes)
            crossed = _crossed(first, second, legs, random)
            population.add(child or annealer.anneal(crossed, _CHILD, _CHILD_RUN * nodes), alike)
        if share_left and annealer.mix():
            mixed = annealer.anneal(annealer.best.routes, _SETTLING, _CHILD_RUN * nodes)
            population.add(mixed, alike)


def _crossed(
    first: Routes, second: Routes, legs: np.ndarray, random: np.random.Generator
) -> Routes:
    """The first's routes around a random customer, and what they leave of the second's."""
    away = legs[random.integers(1, len(legs))].tolist()
    nearest = sorted(first, key=lambda route: sum(away[node] for node in route) / len(route))
    taken = nearest[: random.integers(1, max(2, len(first) // 2 + 1))]
    served = {node for route in taken for node in route}
    rest = ([node for node in route if node not in served] for route in second)
    return taken + [route for route in rest if route]


class _Member(NamedTuple):
    length: int
    routes: Routes
    edges: set[tuple[int, int]]  # each both ways


class _Population:
    def __init__(self, size: int) -> None:
        self.members: list[_Member] = []
        self._size = size

    def add(self, solution: Measured, alike: float = 0) -> None:
        """Once it is full, the worst goes: among those within `alike` edges, if there are any."""
        walk = [*walk_of(solution.routes), 0]
        new = _Member(*solution, {*pairwise(walk), *pairwise(walk[::-1])})
        self.members.append(new)
        if len(self.members) > self._size:
            rivals = [one for one in self.members if len(one.edges - new.edges) <= 2 * alike]
            among = rivals if len(rivals) > 1 else self.members
            self.members.remove(max(among, key=lambda member: member.length))
