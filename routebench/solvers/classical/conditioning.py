"""Restates an instance's numbers in ranges that back ends cope with, keeping its best solutions."""

from dataclasses import replace

import numpy as np

from routebench.errors import InputError
from routebench.problems import CVRP, Instance, windows_of
from routebench.solvers.interface import NoSolution

_ORDINARY_SPREAD = 100  # a longest leg within this many typical legs needs no care


def capped_legs(instance: Instance) -> np.ndarray:
    """The matrix, with the huge entries that mark forbidden legs lowered as far as is safe.

    Scaling by such an entry would round every other leg to nothing.
    """
    matrix = instance.distances.matrix()
    if instance.distances.has_points or matrix.max() <= _ORDINARY_SPREAD * typical_leg(matrix):
        return matrix
    if windows := windows_of(instance):  # a leg longer than the day stays impossible
        return np.minimum(matrix, 2 * (windows.closes.max() - windows.opens[0]) or np.inf)
    # A leg longer than some whole solution is in no best one.
    matrix = np.minimum(matrix, 2 * cost_of_some_solution(instance, matrix) or np.inf)
    # The largest value need only outweigh a whole solution of other legs.
    second = matrix.max(where=matrix < matrix.max(), initial=0)
    return np.minimum(matrix, 2 * instance.nodes * second or np.inf)


def typical_leg(matrix: np.ndarray) -> float:
    """The median distance from a node to its nearest other place; 1 if there is only one place."""
    nearest = matrix.min(axis=1, where=matrix > 0, initial=np.inf)
    nearest = np.sort(nearest[np.isfinite(nearest)])
    return float(nearest[(len(nearest) - 1) // 2]) if len(nearest) else 1.0


def nearest_nodes(matrix: np.ndarray, count: int) -> np.ndarray:
    """For each node up to `count` others, the nearest first."""
    others = matrix + np.diag(np.full(len(matrix), np.inf))
    count = min(count, len(matrix) - 1)
    near = others.argpartition(count, axis=1)[:, :count]
    return np.take_along_axis(near, np.take_along_axis(others, near, 1).argsort(axis=1), 1)


def scale_factor(matrix: np.ndarray, resolution: float, limit: float) -> float:
    """Brings the longest ordinary leg to `resolution`, as far as no leg passes `limit`."""
    longest = matrix.max() or 1.0
    return min(resolution / min(longest, _ORDINARY_SPREAD * typical_leg(matrix)), limit / longest)


def require_resolution(instance: Instance, typical: float, least: float) -> None:
    """Refuses a matrix whose `typical` leg has been scaled below `least` by its huge entries."""
    if not instance.distances.has_points and typical < least:
        raise InputError(
            "the distances span too many orders of magnitude; "
            "give all forbidden legs one and the same large value"
        )


def fleet_size(instance: CVRP) -> int:
    """Enough vehicles for a best solution; solvers' own defaults can be too few for any."""
    customers, distances = instance.nodes - 1, instance.distances
    if instance.vehicles or windows_of(instance):
        return instance.vehicles or customers
    matrix = distances.values
    if not distances.has_points and (matrix > 1.01 * (matrix[:, :1] + matrix[0])).any():
        return customers
    # Where the depot is no shortcut, two routes that are both at most half full merge at no loss.
    return min(customers, 2 * int(instance.demands.sum()) // instance.capacity + 1)


def smallest_loads(instance: CVRP) -> CVRP:
    """The smallest demands and capacity that allow the same routes, and not all zero."""
    demands = instance.demands if instance.demands.any() else np.sign(np.arange(instance.nodes))
    capacity = instance.capacity if instance.demands.any() else instance.nodes
    unit = int(np.gcd.reduce(demands)) or 1
    capacity = max(1, min(capacity, int(demands.sum())) // unit)
    if instance.vehicles and instance.vehicles * capacity < demands.sum() // unit:
        raise NoSolution("the instance has no feasible solution")
    unchanged = instance.demands.any() and (unit, capacity) == (1, instance.capacity)
    return instance if unchanged else replace(instance, demands=demands // unit, capacity=capacity)


def cost_of_some_solution(instance: Instance, matrix: np.ndarray) -> float:
    """That of one route a customer, or of the nearest-neighbour tour."""
    if isinstance(instance, CVRP):
        return np.inf if instance.vehicles else matrix[0].sum() + matrix[:, 0].sum()
    here, cost, barred = 0, 0.0, np.zeros(len(matrix))
    for _ in range(len(matrix) - 1):
        barred[here] = np.inf
        nearest = int((matrix[here] + barred).argmin())
        here, cost = nearest, cost + matrix[here, nearest]
    return cost + matrix[here, 0]
