"""The distances between an instance's nodes."""

from dataclasses import dataclass

import numpy as np

from routebench.errors import InputError


@dataclass(frozen=True, eq=False)
class Distances:
    """Euclidean distances, computed on demand so that no n-by-n matrix is ever required."""

    points: np.ndarray  # (nodes, 2)

    def __post_init__(self) -> None:
        points = np.ascontiguousarray(self.points, dtype=np.float64)
        if points.ndim != 2 or points.shape[1] != 2 or len(points) == 0:
            raise InputError(f"Coordinates must have the shape (nodes, 2), not {points.shape}.")
        if not np.isfinite(points).all():
            node = np.argwhere(~np.isfinite(points))[0, 0]
            raise InputError(f"Node {node} has a coordinate that is not a finite number.")
        object.__setattr__(self, "points", points)

    def __len__(self) -> int:
        return len(self.points)

    def between(self, origins: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The length of each leg. The two index arrays broadcast."""
        x, y = self.points.T
        dx, dy = x[origins] - x[targets], y[origins] - y[targets]
        return np.sqrt(dx * dx + dy * dy)

    def matrix(self) -> np.ndarray:
        nodes = np.arange(len(self))
        return self.between(nodes[:, None], nodes[None, :])

    def cycle_length(self, nodes: np.ndarray) -> float:
        """The length of the walk through `nodes` and back to the first."""
        return float(self.between(nodes, np.concatenate((nodes[1:], nodes[:1]))).sum())

    def unit_points(self) -> np.ndarray:
        """The points shifted and scaled, equally on both axes, to just fit the unit square."""
        shifted = self.points - self.points.min(axis=0)
        return shifted / (shifted.max() or 1.0)

    def content(self) -> list[str | np.ndarray]:
        return ["exact", self.points]
