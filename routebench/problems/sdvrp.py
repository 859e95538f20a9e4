"""The split delivery vehicle routing problem: a demand may be shared among visits."""

from dataclasses import dataclass
from typing import Any

from routebench.problems.cvrp import CVRP
from routebench.problems.instance import Infeasible


@dataclass(frozen=True, eq=False)
class SDVRP(CVRP):
    kind = "sdvrp"
    max_loads = 100

    def cost(self, solution: Any) -> float:
        if not isinstance(solution, list) or not all(map(_is_route, solution)):
            raise Infeasible(
                f"the solution is not routes of [customer, quantity] pairs: {solution!r:.60}"
            )
        received: dict[int, int] = {}
        for customer, quantity in (stop for route in solution for stop in route):
            if not 0 < customer < self.nodes:
                raise Infeasible("there is no customer {node}", customer)
            if quantity < 0:
                raise Infeasible("customer {node} gets a negative quantity", customer)
            received[customer] = received.get(customer, 0) + quantity
        for customer, demand in enumerate(self.demands.tolist()[1:], 1):
            if customer not in received:
                raise Infeasible("customer {node} is not visited", customer)
            if received[customer] != demand:
                amounts = f"{self._amount(received[customer])} of {self._amount(demand)}"
                raise Infeasible(f"customer {{node}} receives {amounts}", customer)
        return self._drive(
            [[customer for customer, _ in route] for route in solution],
            [sum(quantity for _, quantity in route) for route in solution],
        )


def _is_route(route: Any) -> bool:
    return isinstance(route, list) and all(
        isinstance(stop, list) and list(map(type, stop)) == [int, int] for stop in route
    )
