"""The capacitated vehicle routing problem: node 0 is the depot."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from routebench.errors import BadNode, InputError
from routebench.problems.instance import Infeasible, Instance, Routes, node_list, require_each_once

MAX_CAPACITY = 10**12


@dataclass(frozen=True, eq=False)
class CVRP(Instance):
    demands: np.ndarray  # (nodes,), whole numbers, 0 at the depot
    capacity: int
    vehicles: int | None = field(default=None, kw_only=True)  # None is an unlimited fleet
    load_unit: float = field(default=1.0, kw_only=True)  # one demand in the user's unit

    kind = "cvrp"
    max_loads: ClassVar[int] = 1  # how many full vehicles one demand may be

    def __post_init__(self) -> None:
        demands = np.asarray(self.demands)
        if demands.shape != (self.nodes,):
            raise InputError(f"There are {self.nodes} nodes but {demands.size} demands.")
        if not 0 < self.capacity <= MAX_CAPACITY or self.capacity != int(self.capacity):
            raise InputError(
                f"The capacity must be a whole number from 1 to 1e12, not {self.capacity}."
            )
        self.require_demands(demands, self.capacity)
        if (fractional := demands != np.round(demands)).any():
            node = int(fractional.argmax())
            raise BadNode(
                f"Node {{node}} has demand {demands[node]:.12g}; it must be a whole number.", node
            )
        if demands[0] != 0:
            raise BadNode(f"The depot, node {{node}}, has demand {demands[0]:.12g}, not 0.")
        if self.vehicles is not None and self.vehicles >= self.max_loads * (self.nodes - 1):
            object.__setattr__(self, "vehicles", None)  # a vehicle a customer is no limit
        if self.vehicles is not None and self.vehicles * self.capacity < max(1, demands.sum()):
            raise InputError(f"{self.vehicles} vehicle(s) cannot carry the total demand.")
        object.__setattr__(self, "demands", np.ascontiguousarray(demands, dtype=np.int64))
        object.__setattr__(self, "capacity", int(self.capacity))

    @classmethod
    def require_demands(cls, demands: np.ndarray, capacity: float) -> None:
        if not (fits := (demands >= 0) & (demands <= cls.max_loads * capacity)).all():
            node = int(fits.argmin())
            times = f"{cls.max_loads} times " if cls.max_loads > 1 else ""
            raise BadNode(
                f"Node {{node}} has demand {demands[node]:.12g}; it must be from 0 to {times}the "
                f"capacity, {capacity:.12g}.",
                node,
            )

    def cost(self, solution: Any) -> float:
        if not isinstance(solution, list):
            raise Infeasible(f"the solution is not a list of routes: {solution!r:.60}")
        routes = [node_list(route, f"route {k}") for k, route in enumerate(solution, 1)]
        visits = [customer for route in routes for customer in route]
        require_each_once(visits, 1, self.nodes - 1, "customer")
        demands = self.demands.tolist()
        return self._drive(routes, [sum(demands[stop] for stop in route) for route in routes])

    def _drive(self, routes: Routes, loads: list[int]) -> float:
        """Checks the loads and the fleet, and gives the length."""
        for number, load in enumerate(loads, 1):
            if load > self.capacity:
                raise Infeasible(
                    f"route {number} carries {self._amount(load)}, above the capacity of "
                    f"{self._amount(self.capacity)}"
                )
        used = sum(map(bool, routes))
        if self.vehicles is not None and used > self.vehicles:
            raise Infeasible(f"there are {used} routes, but only {self.vehicles} vehicles")
        walk = [node for route in routes if route for node in (0, *route)]
        return self.distances.cycle_length(np.array(walk, dtype=np.int64))

    def _amount(self, load: int) -> str:
        return f"{load * self.load_unit:.13g}"

    def content(self) -> list[str | np.ndarray]:
        fleet = [] if self.vehicles is None else [f"vehicles={self.vehicles}"]
        return [*super().content(), self.demands, str(self.capacity), *fleet]
