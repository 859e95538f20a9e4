"""The distances between an instance's nodes, and the conventions that round them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from routebench.errors import BadNode, InputError

PlanarRounding = Literal["exact", "nearest", "ceil", "floor", "truncate1"]
Rounding = PlanarRounding | Literal["att", "geo", "haversine", "explicit"]

MAX_MAGNITUDE = 1e15  # whole numbers up to here are exact in a float
MAX_DECIMALS = 6

_PLANAR = {
    "exact": lambda squares: np.sqrt(squares),
    "nearest": lambda squares: np.floor(np.sqrt(squares) + 0.5),  # TSPLIB: halves go up
    "ceil": lambda squares: np.ceil(np.sqrt(squares)),
    "floor": lambda squares: np.floor(np.sqrt(squares)),
    "truncate1": lambda squares: np.floor(10 * np.sqrt(squares)) / 10,  # Solomon
    "att": lambda squares: np.ceil(np.sqrt(squares / 10)),
}
_DECIMALS = {"nearest": 0, "ceil": 0, "floor": 0, "att": 0, "geo": 0, "truncate1": 1}
_MATRIX_BLOCK = 1 << 18  # entries computed at once, which bounds the temporaries


@dataclass(frozen=True, eq=False)
class Distances:
    """Distances from coordinates are computed on demand, so they need no n-by-n matrix."""

    values: np.ndarray  # coordinates (nodes, 2), or for "explicit" the matrix (nodes, nodes)
    rounding: Rounding = "exact"
    display: np.ndarray | None = None  # (nodes, 2): where to draw the nodes of a matrix

    def __post_init__(self) -> None:
        values = np.array(self.values, dtype=np.float64, order="C") + 0.0  # -0.0 hashes apart
        explicit = self.rounding == "explicit"
        noun, columns = ("distance", "nodes") if explicit else ("coordinate", "2")
        if not values.size or values.shape[1:] != (len(values) if explicit else 2,):
            raise InputError(f"The {noun}s have shape {values.shape}, not (nodes, {columns}).")
        if explicit:
            np.fill_diagonal(values, 0)  # files hold anything there
        lowest = 0 if explicit else -MAX_MAGNITUDE
        valid = (values >= lowest) & (values <= MAX_MAGNITUDE)
        if not valid.all():
            node, column = np.argwhere(~valid)[0]
            raise BadNode(
                f"Node {{node}} has the {noun} {values[node, column]}; "
                f"it must be a number from {lowest:g} to {MAX_MAGNITUDE:g}.",
                node,
            )
        if self.rounding == "haversine" and (off := np.abs(values) > [90, 360]).any():
            node = int(off.any(axis=1).argmax())
            place = f"latitude {values[node, 0]:g} and longitude {values[node, 1]:g}"
            raise BadNode(f"Node {{node}} has {place}, which is not on the globe.", node)
        object.__setattr__(self, "values", values)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def planar(self) -> bool:
        """Whether distances are Euclidean, up to rounding and a constant factor."""
        return self.rounding in _PLANAR

    @property
    def has_points(self) -> bool:
        return self.rounding != "explicit"

    @property
    def points(self) -> np.ndarray:
        assert self.has_points
        return self.values

    @cached_property
    def symmetric(self) -> bool:
        return self.has_points or np.array_equal(self.values, self.values.T)

    @cached_property
    def decimals(self) -> int | None:
        """How many decimals every distance has; None for real numbers."""
        return _DECIMALS.get(self.rounding) if self.has_points else decimals_of(self.values)

    def between(self, origins: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The length of each leg. The two index arrays broadcast."""
        if not self.has_points:
            return self.values[origins, targets]
        if self.planar:
            x, y = self.values.T
            dx, dy = x[origins] - x[targets], y[origins] - y[targets]
            return _PLANAR[self.rounding](dx * dx + dy * dy)
        measure = _tsplib_geo if self.rounding == "geo" else _haversine
        return measure(self.values[origins], self.values[targets]) * (origins != targets)

    def matrix(self) -> np.ndarray:
        """A new (nodes, nodes) array."""
        nodes = np.arange(len(self))
        matrix = np.empty((len(nodes), len(nodes)))
        rows = max(1, _MATRIX_BLOCK // len(nodes))
        for first in range(0, len(nodes), rows):
            block = slice(first, first + rows)
            matrix[block] = self.between(nodes[block, None], nodes[None, :])
        return matrix

    def cycle_length(self, nodes: np.ndarray) -> float:
        """The length of the walk through `nodes` and back to the first."""
        legs = self.between(nodes, np.concatenate((nodes[1:], nodes[:1])))
        if not self.decimals:
            return float(legs.sum())
        return float(np.rint(legs * 10**self.decimals).sum() / 10**self.decimals)

    def unit_points(self) -> np.ndarray:
        """The points shifted and scaled, equally on both axes, to just fit the unit square."""
        points = self.points
        if not self.planar:  # latitude and longitude: a flat map, true at the mean latitude
            points = points * [1, np.cos(np.radians(points[:, 0].mean()))]
        shifted = points - points.min(axis=0)
        return shifted / (shifted.max() or 1.0)

    def drawing_points(self) -> np.ndarray:
        """(nodes, 2) as x and y. A bare matrix is laid out by multidimensional scaling."""
        if self.has_points:
            return self.values if self.planar else self.values[:, ::-1]
        if self.display is not None and np.isfinite(self.display).all():
            return self.display
        squares = ((self.values + self.values.T) / 2) ** 2
        centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
        strengths, axes = np.linalg.eigh(-centred / 2)
        return (axes * np.sqrt(strengths.clip(min=0)))[:, [-1, -2 % len(self)]]

    def content(self) -> list[str | np.ndarray]:
        return [self.rounding, self.values]


def decimals_of(values: np.ndarray) -> int | None:
    """The fewest decimals, up to `MAX_DECIMALS`, that write every finite value exactly."""
    values = values[np.isfinite(values)]
    for decimals in range(MAX_DECIMALS + 1):
        scaled = np.rint(values * 10**decimals)
        if np.array_equal(scaled / 10**decimals, values):
            return decimals if np.abs(scaled).max(initial=0) <= MAX_MAGNITUDE else None
    return None


def _tsplib_geo(origins: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """TSPLIB's GEO, with its own pi and radius. Coordinates are degrees.minutes."""

    def radians(points: np.ndarray) -> np.ndarray:
        degrees = np.trunc(points)
        return 3.141592 * (degrees + 5 * (points - degrees) / 3) / 180

    a, b = radians(origins), radians(targets)
    q1 = np.cos(a[..., 1] - b[..., 1])
    q2, q3 = np.cos(a[..., 0] - b[..., 0]), np.cos(a[..., 0] + b[..., 0])
    cosine = np.clip(0.5 * ((1 + q1) * q2 - (1 - q1) * q3), -1, 1)
    return np.floor(6378.388 * np.arccos(cosine) + 1)


def _haversine(origins: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Kilometres over the mean sphere. Coordinates are decimal (latitude, longitude)."""
    a, b = np.radians(origins), np.radians(targets)
    halves = np.sin((a - b) / 2) ** 2
    chord = halves[..., 0] + np.cos(a[..., 0]) * np.cos(b[..., 0]) * halves[..., 1]
    return 2 * 6371.0088 * np.arcsin(np.sqrt(np.clip(chord, 0, 1)))
