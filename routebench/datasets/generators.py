"""Random instances, drawn as in Kool, van Hoof and Welling (2019).

A generator draws each field for `count` instances before the next field, as the paper's code
does. It returns a function from a position to that instance.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from routebench.problems import CVRP, TSP, Distances, Instance

Drawn = Callable[[int], Instance]
Split = Literal["test", "validation", "train"]

PAPER_CAPACITIES = {10: 20, 20: 30, 50: 40, 100: 50}


@dataclass(frozen=True)
class SetOptions:
    split: Annotated[Split, Meta(description="test, validation or train")] = "test"
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1, description="any other draw")] | None = None


@dataclass(frozen=True)
class VehicleSetOptions(SetOptions):
    capacity: (
        Annotated[int, Meta(ge=9, le=10**12, description="default: follows the size")] | None
    ) = None


@dataclass(frozen=True)
class Family:
    summary: str
    draw: Callable[[np.random.RandomState, int, int, Any], Drawn]
    paper_sizes: tuple[int, ...] = ()
    options: type[SetOptions] = SetOptions


def default_capacity(customers: int) -> int:
    """The papers' capacities, linear in log(n) between them, and 10 more a doubling past 100."""
    if customers > 100:
        return round(50 + 10 * math.log2(customers / 100))
    sizes, capacities = zip(*PAPER_CAPACITIES.items(), strict=True)
    return round(float(np.interp(math.log(customers), np.log(sizes), capacities)))


def draw_tsp(random: np.random.RandomState, count: int, size: int, _: SetOptions) -> Drawn:
    points = random.uniform(size=(count, size, 2))
    return lambda k: TSP(Distances(points[k]))


def draw_cvrp(
    random: np.random.RandomState, count: int, size: int, options: VehicleSetOptions
) -> Drawn:
    depots = random.uniform(size=(count, 1, 2))
    customers = random.uniform(size=(count, size, 2))
    demands = random.randint(1, 10, size=(count, size), dtype=np.int64)
    capacity = options.capacity or default_capacity(size)
    return lambda k: CVRP(
        Distances(np.concatenate((depots[k], customers[k]))), np.append(0, demands[k]), capacity
    )


FAMILIES = {
    "tsp": Family("Travelling salesman, n points in the unit square", draw_tsp, (20, 50, 100)),
    "vrp": Family(
        "Capacitated vehicle routing, n customers with demands 1 to 9",
        draw_cvrp,
        tuple(PAPER_CAPACITIES),
        VehicleSetOptions,
    ),
}
