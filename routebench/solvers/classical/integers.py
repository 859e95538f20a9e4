"""An instance restated in whole numbers, for the solvers that know no others."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from routebench.problems import CVRP, Distances, Instance, TimeWindows, windows_of
from routebench.solvers.classical.conditioning import (
    capped_legs,
    require_resolution,
    scale_factor,
    smallest_loads,
    typical_leg,
)

_PROOF_PRECISION = 1e-4  # of the cost; the usual error is a hundredth of this bound on it


class Scaled(NamedTuple):
    instance: Any  # of the same type, with the same node numbers
    factor: float  # its lengths over the original's
    faithful: bool  # whether it has the same feasible solutions and the same best ones

    def proves(self, original: Instance, cost: float) -> bool:
        """Whether an optimum here, which costs `cost` in the original, is one there too.

        Real distances can only be optimal to the resolution. Whole ones must be so exactly.
        """
        if self.faithful or cost == 0:
            return True
        error = original.nodes / self.factor
        decimals = original.distances.decimals
        return bool(error <= (_PROOF_PRECISION * cost if decimals is None else 0.5 / 10**decimals))


def as_integers(
    instance: Instance, resolution: float, limit: float, lenient: bool = False
) -> Scaled:
    """Keeps the instance's own arithmetic if its longest leg then stays within `limit`.

    Otherwise the longest leg becomes about `resolution`. Times are then rounded against the
    vehicle, so that what is feasible there is feasible in the original; if `lenient`, the other
    way. Service times are folded into the next leg, which adds a constant to every cost.
    """
    if isinstance(instance, CVRP):
        instance = smallest_loads(instance)
    distances, windows = instance.distances, windows_of(instance)
    if windows is None and distances.planar:
        extent = np.ptp(distances.points, axis=0).max()
        if distances.rounding == "exact":
            points = Distances(np.rint(distances.unit_points() * resolution), "nearest")
            return Scaled(replace(instance, distances=points), resolution / (extent or 1), False)
        # LKH and Concorde compute these as TSPLIB does, but elkai misreads far-off points.
        is_small = math.sqrt(2) * extent <= limit and np.abs(distances.points).max() <= limit
        if distances.rounding in ("nearest", "ceil", "att") and is_small:
            return Scaled(instance, 1.0, True)

    matrix = capped_legs(instance)
    if windows:
        matrix += windows.service[:, None]
        np.fill_diagonal(matrix, 0)
    decimals = windows.decimals(distances) if windows else distances.decimals
    faithful = decimals is not None and matrix.max() * 10**decimals <= limit
    factor = 10.0 ** (decimals or 0) if faithful else scale_factor(matrix, resolution, limit)
    if not faithful:
        require_resolution(instance, factor * typical_leg(matrix), least=10)
    if windows is None:
        legs = Distances(np.rint(matrix * factor), "explicit")
        return Scaled(replace(instance, distances=legs), factor, faithful)

    factor = 10.0 ** math.floor(math.log10(factor) + 1e-9)  # so that round numbers stay exact
    start = windows.opens[0]
    times = [
        factor * t for t in (matrix, np.maximum(windows.opens - start, 0), windows.closes - start)
    ]
    rounded = map(np.rint, times) if faithful else (_loosened if lenient else _tightened)(*times)
    matrix, opens, closes = rounded
    closes = np.minimum(closes, opens.max() + matrix.max(axis=1).sum())  # no route ends later
    changes: dict[str, Any] = {"windows": _Unchecked(opens, closes, np.zeros(len(opens)))}
    return Scaled(
        replace(instance, distances=Distances(matrix, "explicit"), **changes), factor, faithful
    )


class _Unchecked(TimeWindows):
    """Windows derived from valid ones. If rounding broke them, the solver finds no solution."""

    def validate(self, distances: Distances) -> None:
        pass


def _loosened(legs: np.ndarray, opens: np.ndarray, closes: np.ndarray) -> tuple[np.ndarray, ...]:
    return np.floor(legs), np.floor(opens), np.ceil(closes) + 1


def _tightened(legs: np.ndarray, opens: np.ndarray, closes: np.ndarray) -> tuple[np.ndarray, ...]:
    noise = 1e-14  # scaling can leave 500 as 500.00000000001, which must not become 501
    legs, opens = np.ceil(legs * (1 - noise)), np.ceil(opens * (1 - noise))
    closes = np.floor(closes * (1 + noise))
    # Rounding can shut a narrow window, or one that the direct leg only just meets. Such a
    # customer is served a unit early, and its next leg takes a unit longer.
    just_missed = legs[0] == closes + 1
    borrows = just_missed | (opens > closes)
    legs[0] -= just_missed
    legs += borrows[:, None]
    return legs, np.minimum(opens, closes), closes
