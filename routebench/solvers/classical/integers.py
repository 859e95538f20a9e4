"""An instance restated in whole numbers, for the solvers that know no others."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from routebench.problems import CVRP, Distances, Instance, TimeWindows, windows_of
from routebench.solvers.interface import NoSolution

# Scaling leaves 5.0 as 500.00000000001 now and then, which must not round up to 501.
_NOISE = 1e-9


class Scaled(NamedTuple):
    instance: Any  # of the same type, with the same node numbers
    factor: float  # its lengths over the original's
    faithful: bool  # whether it has the same feasible solutions in the same order of cost


def as_integers(instance: Instance, resolution: float, limit: float) -> Scaled:
    """Keeps the instance's own arithmetic if its longest leg then stays within `limit`.

    Otherwise the longest leg becomes about `resolution`. Times are then rounded against the
    vehicle, so that what is feasible there is feasible in the original. Service times are
    folded into the legs that follow them, which adds a constant to every solution's cost.
    """
    if isinstance(instance, CVRP):
        instance = smallest_loads(instance)
    distances, windows = instance.distances, windows_of(instance)
    if windows is None and distances.rounding != "truncate1":
        extent = np.ptp(distances.points, axis=0).max() if distances.planar else math.inf
        if distances.rounding == "exact":
            points = Distances(np.rint(distances.unit_points() * resolution), "nearest")
            return Scaled(replace(instance, distances=points), resolution / (extent or 1), False)
        # LKH and Concorde compute these as TSPLIB does, but elkai misreads far-off points.
        is_small = math.sqrt(2) * extent <= limit and np.abs(distances.values).max() <= limit
        if distances.rounding in ("nearest", "ceil", "att") and is_small:
            return Scaled(instance, 1.0, True)

    matrix = distances.matrix()
    if windows:
        matrix += windows.service[:, None]
        np.fill_diagonal(matrix, 0)
    decimals = windows.decimals(distances) if windows else distances.decimals
    faithful = decimals is not None and matrix.max() * 10**decimals <= limit
    factor = 10.0 ** (decimals or 0) if faithful else resolution / (matrix.max() or 1)

    def up(values: np.ndarray) -> np.ndarray:
        return np.rint(values * factor) if faithful else np.ceil(values * factor - _NOISE)

    matrix = up(matrix) if windows else np.rint(matrix * factor)
    changes: dict[str, Any] = {"distances": Distances(matrix, "explicit")}
    if windows:
        start = windows.opens[0]
        opens = up(np.maximum(windows.opens - start, 0))
        horizon = opens.max() + matrix.max(axis=1).sum()  # no route can end later
        closes = np.clip(-up(start - windows.closes), opens, horizon)
        # Rounding must not put a customer out of reach when the direct leg is in time.
        direct = start + distances.between(np.array(0), np.arange(len(opens)))
        closes = np.where(direct <= windows.closes, np.maximum(closes, matrix[0]), closes)
        changes["windows"] = _Unchecked(opens, closes, np.zeros(len(opens)))
    return Scaled(replace(instance, **changes), factor, faithful)


class _Unchecked(TimeWindows):
    """Windows derived from valid ones. If rounding broke them, the solver finds no solution."""

    def validate(self, distances: Distances) -> None:
        pass


def fleet_size(instance: CVRP) -> int:
    """Enough vehicles for a best solution; solvers' own defaults can be too few for any."""
    customers = instance.nodes - 1
    if instance.vehicles or windows_of(instance):
        return instance.vehicles or customers
    # Two routes that are both at most half full merge at no loss, given the triangle inequality.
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
