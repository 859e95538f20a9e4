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


def best_prize_cost(instance):
    """For OP or PCTSP: the shortest tour through each set of customers, by Held and Karp."""
    legs = instance.distances.matrix().tolist()
    paths = {(frozenset(), 0): (0.0, [0])}
    tours = {}
    for _ in range(instance.nodes):
        longer = {}
        for (visited, last), (length, path) in paths.items():
            closed = (length + legs[last][0], path)
            tours[visited] = min(tours.get(visited, closed), closed)
            for node in set(range(1, instance.nodes)) - visited:
                key, found = (visited | {node}, node), (length + legs[last][node], [*path, node])
                longer[key] = min(longer.get(key, found), found)
        paths = longer
    costs = [cheapest(instance, [tour]) for _, tour in tours.values()]
    return (max if instance.maximise else min)(cost for cost in costs if cost is not None)
