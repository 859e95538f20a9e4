"""SDVRP for a CVRP solver: demands are cut into pieces beforehand (Chen et al., 2017)."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

import numpy as np

from routebench.problems import CVRP, SDVRP, Deliveries, Distances


def pieces_of(instance: SDVRP, most: int) -> list[tuple[int, int]]:
    """(customer, quantity): its full loads, and the rest in up to `most` pieces that halve."""
    pieces = []
    for customer, demand in enumerate(instance.demands.tolist()[1:], 1):
        full_loads = max(0, demand - 1) // instance.capacity
        sizes, left = [instance.capacity] * full_loads, demand - full_loads * instance.capacity
        for _ in range(most - 1):
            if left > 1:
                sizes.append(-(-left // 2))
                left -= sizes[-1]
        pieces += [(customer, size) for size in (*sizes, left)]
    return pieces


def solve_in_pieces(instance: SDVRP, most: int, solve: Callable[[CVRP], Any]) -> Deliveries:
    pieces = [(0, 0), *pieces_of(instance, most)]
    owners, quantities = np.array(pieces).T
    values, rounding = instance.distances.values[owners], instance.distances.rounding
    distances = Distances(values[:, owners] if rounding == "explicit" else values, rounding)
    routes = solve(CVRP(distances, quantities, instance.capacity, vehicles=instance.vehicles))
    return [
        [
            [customer, sum(quantity for _, quantity in stop)]
            for customer, stop in groupby((pieces[k] for k in route), lambda piece: piece[0])
        ]
        for route in routes
    ]
