"""What all problems share: an identity, and the check that every node is visited once."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from routebench.errors import AboutNode
from routebench.problems.distances import Distances

Tour = list[int]  # no node twice; the return to the first is implied
Routes = list[list[int]]  # the customers of each vehicle; the depot, node 0, is implied
Deliveries = list[list[list[int]]]  # routes of [customer, quantity] pairs
Solution = Tour | Routes | Deliveries


class Infeasible(AboutNode):
    """A solution breaks the constraint that the message names."""


class BaseInstance(ABC):
    """All that the runner knows of an instance."""

    kind: ClassVar[str]
    maximise: ClassVar[bool] = False  # whether a higher `cost` is better

    @property
    @abstractmethod
    def nodes(self) -> int:
        """Its size. For routing, the number of nodes with the depot."""

    @property
    def rounding(self) -> str:
        """The convention of its distances, if it has any."""
        return ""

    @property
    def budgets(self) -> int:
        """How often a solver is given the time limit."""
        return 1

    @abstractmethod
    def cost(self, solution: Any) -> float:
        """Checks a solution, which may be any object, and prices it. Raises `Infeasible`."""

    @abstractmethod
    def content(self) -> list[str | np.ndarray]:
        """Everything that feasibility and cost depend on."""

    @cached_property
    def digest(self) -> str:
        """Identifies the content. Stores and references depend on it, so it must never change."""
        hasher = hashlib.sha256()
        for part in self.content():
            data = part.encode() if isinstance(part, str) else part.tobytes()
            hasher.update(len(data).to_bytes(8, "little") + data)
        return hasher.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Instance(BaseInstance):
    """A routing problem on a fixed set of nodes."""

    distances: Distances

    @property
    def nodes(self) -> int:
        return len(self.distances)

    @property
    def rounding(self) -> str:
        return self.distances.rounding

    def content(self) -> list[str | np.ndarray]:
        return [self.kind, *self.distances.content()]


def node_list(value: Any, what: str) -> list[int]:
    """Returns `value` if it is a list of whole numbers."""
    if not isinstance(value, list) or not set(map(type, value)) <= {int}:
        raise Infeasible(f"{what} is not a list of node numbers: {value!r:.60}")
    return value


def require_each_once(visits: list[int], first: int, last: int, noun: str) -> None:
    if sorted(visits) != list(range(first, last + 1)):
        require_at_most_once(visits, first, last, noun)
        missing = min(set(range(first, last + 1)).difference(visits))
        raise Infeasible(f"{noun} {{node}} is not visited", missing)


def require_at_most_once(visits: list[int], first: int, last: int, noun: str) -> None:
    seen = set()
    for node in visits:
        if not first <= node <= last:
            raise Infeasible(f"there is no {noun} {{node}}", node)
        if node in seen:
            raise Infeasible(f"{noun} {{node}} is visited more than once", node)
        seen.add(node)
