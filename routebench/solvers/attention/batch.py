"""Instances of one kind and size as tensors, in the scales that the networks were trained on."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from routebench.problems import Distances

SYMMETRIES = 8


class Batch:
    """With `symmetry`, each instance fills 8 rows in a run: the square's turns and mirrors."""

    def __init__(self, instances: Sequence[Any], device: str = "cpu", symmetry: bool = False):
        self.instances, self.device = instances, device
        self.kind, self.nodes = instances[0].kind, instances[0].nodes
        self.copies = SYMMETRIES if symmetry else 1
        self.rows = len(instances) * self.copies
        self._points = np.stack([instance.distances.points for instance in instances])
        self._moved = np.flatnonzero(~self._fit_as_they_are()).tolist()
        for k in self._moved:
            self._points[k] = instances[k].distances.unit_points()

    def column(self, value_of: Callable[[Any], Any]) -> Tensor:
        """A value or array from each instance: (rows, ...), in 64 bits."""
        return self._tensor(np.array([value_of(instance) for instance in self.instances]))

    @cached_property
    def points(self) -> Tensor:
        """(rows, nodes, 2), in the unit square."""
        points = self._tensor(self._points).float()
        views = points.view(-1, self.copies, self.nodes, 2)
        if self.copies > 1:
            views[:, 1::2] = views[:, :1].flip(-1)
            views[:, [2, 3, 6, 7], :, 0] = 1 - views[:, [2, 3, 6, 7], :, 0]
            views[:, 4:, :, 1] = 1 - views[:, 4:, :, 1]
        return points

    @cached_property
    def legs(self) -> Tensor:
        """(rows, nodes, nodes): the instances' own distances, which limits and costs are in."""
        return self.column(lambda instance: instance.distances.matrix())

    @cached_property
    def side(self) -> Tensor:
        """(rows, 1): the side of the unit square in the instances' own distances."""
        sides = np.ones((len(self.instances), 1))
        for k in self._moved:
            sides[k] = _own_per_unit(self.instances[k].distances, self._points[k])
        return self._tensor(sides)

    def lengths(self, walks: Tensor) -> Tensor:
        """(rows, rollouts, steps) to the length of each closed walk, (rows, rollouts)."""
        legs = (walks * self.nodes + walks.roll(-1, -1)).flatten(1)
        return self.legs.flatten(1).gather(1, legs).view_as(walks).sum(-1)

    def _fit_as_they_are(self) -> np.ndarray:
        """The papers' instances do: stretching them to the border would change their tours."""
        flat = self._points.transpose(0, 2, 1).copy()  # reducing along the last axis is faster
        low, high = flat.min(axis=2), flat.max(axis=2)
        exact = [instance.distances.rounding == "exact" for instance in self.instances]
        return exact & ((low >= 0) & (high <= 1)).all(axis=1) & (high - low >= 0.5).any(axis=1)

    def _tensor(self, values: np.ndarray) -> Tensor:
        repeated = values.repeat(self.copies, axis=0) if self.copies > 1 else values
        return torch.from_numpy(repeated).to(self.device)


def _own_per_unit(distances: Distances, unit_points: np.ndarray) -> float:
    own = distances.between(np.array(0), np.arange(len(distances))).sum()
    unit = np.linalg.norm(unit_points - unit_points[0], axis=1).sum()
    return own / unit if own and unit else 1.0
