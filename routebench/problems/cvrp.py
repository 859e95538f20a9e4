"""The capacitated vehicle routing problem: node 0 is the depot."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from routebench.errors import BadNode, InputError
from routebench.problems.instance import Infeasible, Instance, node_list, require_each_once

MAX_CAPACITY = 10**12


@dataclass(frozen=True, eq=False)
class CVRP(Instance):
    demands: np.ndarray  # (nodes,), whole numbers, 0 at the depot
    capacity: int
    vehicles: int | None = field(default=None, kw_only=True)  # None is an unlimited fleet
    load_unit: float = field(default=1.0, kw_only=True)  # one demand in the user's unit

    kind = "cvrp"

    def __post_init__(self) -> None:
        demands = np.asarray(self.demands)
        if demands.shape != (self.nodes,):
            raise InputError(f"There are {self.nodes} nodes but {demands.size} demands.")
        if not 0 < self.capacity <= MAX_CAPACITY or self.capacity != int(self.capacity):
            raise InputError(
                f"The capacity must be a whole number from 1 to 1e12, not {self.capacity}."
            )
        valid = (demands >= 0) & (demands <= self.capacity) & (demands == np.round(demands))
        if not valid.all():
            node = int(np.argmin(valid))
            raise BadNode(
                f"Node {{node}} has demand {demands[node]:.12g}; it must be a whole number "
                f"from 0 to the capacity, {self.capacity:.12g}.",
                node,
            )
        if demands[0] != 0:
            raise BadNode(f"The depot, node {{node}}, has demand {demands[0]:.12g}, not 0.")
        if self.vehicles is not None and self.vehicles >= self.nodes - 1:
            object.__setattr__(self, "vehicles", None)  # a vehicle a customer is no limit
        if self.vehicles is not None and self.vehicles * self.capacity < max(1, demands.sum()):
            raise InputError(f"{self.vehicles} vehicle(s) cannot carry the total demand.")
        object.__setattr__(self, "demands", np.ascontiguousarray(demands, dtype=np.int64))
        object.__setattr__(self, "capacity", int(self.capacity))

    def cost(self, solution: Any) -> float:
        if not isinstance(solution, list):
            raise Infeasible(f"the solution is not a list of routes: {solution!r:.60}")
        routes = [node_list(route, f"route {k}") for k, route in enumerate(solution, 1)]
        visits = [customer for route in routes for customer in route]
        require_each_once(visits, 1, self.nodes - 1, "customer")
        demands = self.demands.tolist()
        for number, route in enumerate(routes, 1):
            load = sum(demands[customer] for customer in route)
            if load > self.capacity:
                raise Infeasible(
                    f"route {number} carries {load * self.load_unit:.13g}, above the capacity of "
                    f"{self.capacity * self.load_unit:.13g}"
                )
        used = sum(map(bool, routes))
        if self.vehicles is not None and used > self.vehicles:
            raise Infeasible(f"there are {used} routes, but only {self.vehicles} vehicles")
        walk = [node for route in routes if route for node in (0, *route)]
        return self.distances.cycle_length(np.array(walk, dtype=np.int64))

    def content(self) -> list[str | np.ndarray]:
        fleet = [] if self.vehicles is None else [f"vehicles={self.vehicles}"]
        return [*super().content(), self.demands, str(self.capacity), *fleet]
