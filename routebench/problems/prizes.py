"""Problems in which one tour from the depot visits some of the customers, for their prizes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from routebench.errors import BadNode, InputError
from routebench.problems.distances import MAX_MAGNITUDE
from routebench.problems.instance import Infeasible, Instance, node_list, require_at_most_once

# Relative. It forgives the order of a sum of floats, and is below 1 for whole numbers up to 1e12.
TOLERANCE = 1e-13


@dataclass(frozen=True, eq=False)
class PrizeProblem(Instance):
    prizes: np.ndarray  # (nodes,); every tour collects the depot's, as in OPLib

    def __post_init__(self) -> None:
        self._require_amounts("prizes", "prize")

    def content(self) -> list[str | np.ndarray]:
        return [*super().content(), self.prizes]

    def _visited(self, solution: Any) -> np.ndarray:
        tour = node_list(solution, "the tour")
        require_at_most_once(tour, 0, self.nodes - 1, "node")
        if 0 not in tour:
            raise Infeasible("the tour does not pass the depot, node {node}")
        return np.array(tour)

    def _require_amounts(self, field: str, noun: str) -> None:
        """Checks that a field has one number of at least 0 for each node."""
        values = np.array(getattr(self, field), dtype=np.float64) + 0.0  # -0.0 hashes apart
        if values.shape != (self.nodes,):
            raise InputError(f"There are {self.nodes} nodes but {values.size} {noun} values.")
        valid = (values >= 0) & (values <= MAX_MAGNITUDE)
        if not valid.all():
            node = int(np.argmin(valid))
            raise BadNode(
                f"Node {{node}} has the {noun} {values[node]:.12g}; "
                f"it must be a number from 0 to {MAX_MAGNITUDE:g}.",
                node,
            )
        object.__setattr__(self, field, values)

    def _require_bound(self, field: str, noun: str) -> None:
        value = getattr(self, field)
        if not 0 <= value <= MAX_MAGNITUDE:
            raise InputError(f"The {noun} must be from 0 to {MAX_MAGNITUDE:g}, not {value}.")
        object.__setattr__(self, field, float(value) + 0.0)


@dataclass(frozen=True, eq=False)
class OP(PrizeProblem):
    """Orienteering: the largest prize on a tour of limited length."""

    max_length: float

    kind = "op"
    maximise = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_bound("max_length", "length limit")

    def cost(self, solution: Any) -> float:
        visited = self._visited(solution)
        length = self.distances.cycle_length(visited)
        if length > self.max_length * (1 + TOLERANCE):
            raise Infeasible(
                f"the tour is {length:.15g} long, above the limit of {self.max_length:.15g}"
            )
        return math.fsum(self.prizes[visited].tolist())

    def content(self) -> list[str | np.ndarray]:
        return [*super().content(), repr(self.max_length)]


@dataclass(frozen=True, eq=False)
class PCTSP(PrizeProblem):
    """Prize collecting: the least length plus penalties, with a minimum prize to collect."""

    penalties: np.ndarray  # (nodes,), paid for each customer left out
    min_prize: float = 1.0  # waived for a tour that visits everyone

    kind = "pctsp"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_amounts("penalties", "penalty")
        self._require_bound("min_prize", "minimum prize")

    def cost(self, solution: Any) -> float:
        visited = self._visited(solution)
        collected = math.fsum(self.prizes[visited].tolist())
        if collected < self.min_prize * (1 - TOLERANCE) and len(visited) < self.nodes:
            raise Infeasible(
                f"the tour collects {collected:.15g}, below the minimum of {self.min_prize:.15g}"
            )
        return (
            self.distances.cycle_length(visited) + np.delete(self.penalties, visited).sum().item()
        )

    def content(self) -> list[str | np.ndarray]:
        return [*super().content(), self.penalties, repr(self.min_prize)]
