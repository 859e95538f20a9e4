"""Optima by trying everything, sharing no code with any solver."""

import contextlib
from itertools import permutations, product

from routebench.problems import Infeasible


def cheapest(instance, solutions):
    """The lowest cost among the feasible ones, or None."""
    costs = []
    for solution in solutions:
        with contextlib.suppress(Infeasible):
            costs.append(instance.cost(solution))
    return min(costs, default=None)


def all_tours(nodes):
    return ([0, *rest] for rest in permutations(range(1, nodes)))


def all_routes(nodes):
    for order in permutations(range(1, nodes)):
        for cuts in product((False, True), repeat=max(0, nodes - 2)):
            routes = [list(order[:1])]
            for customer, cut in zip(order[1:], cuts, strict=True):
                routes += [[]] * cut
                routes[-1] = [*routes[-1], customer]
            if routes == sorted(routes):
                yield routes
