"""Random instances. docs/problems.md gives each distribution and its source.

A generator draws each field for `count` instances before the next field, as the papers' code
does. It returns a function from a position to that instance.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from routebench.problems import ATSP, CVRP, TSP, TSPTW, VRPTW, Distances, Instance, TimeWindows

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
    max_size: int = 1_000_000
    has_matrix: bool = False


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


def draw_atsp(random: np.random.RandomState, count: int, size: int, _: SetOptions) -> Drawn:
    lengths = random.randint(1, 10**6, size=(count, size, size), dtype=np.int64)

    def instance(k: int) -> ATSP:
        matrix = lengths[k]
        for via in range(size):  # Floyd-Warshall, so that the triangle inequality holds
            np.minimum(matrix, matrix[:, via, None] + matrix[via], out=matrix)
        return ATSP(Distances(matrix, "explicit"))

    return instance


def draw_tsptw(random: np.random.RandomState, count: int, size: int, _: SetOptions) -> Drawn:
    seeds = random.randint(0, 2**31 - 1, count, dtype=np.int64)

    def instance(k: int) -> TSPTW:
        own = Random(int(seeds[k]))
        coordinates = [own.uniform(0, 100) for _ in range(2 * size)]
        distances = Distances(np.reshape(coordinates, (2, size)).T, "nearest")
        customers = list(range(1, size))
        own.shuffle(customers)
        # Each window lies around the time at which this random tour arrives.
        tour = np.array([0, *customers])
        arrivals = distances.between(tour[:-1], tour[1:]).cumsum().tolist()
        opens, closes = np.zeros(size), np.full(size, max(100_000.0, 142.0 * size))
        for customer, arrival in zip(customers, arrivals, strict=True):
            opens[customer] = math.floor(own.uniform(arrival - 500, arrival))
            closes[customer] = math.ceil(own.uniform(arrival, arrival + 500))
        return TSPTW(distances, TimeWindows(opens, closes, np.zeros(size)))

    return instance


def draw_vrptw(
    random: np.random.RandomState, count: int, size: int, options: VehicleSetOptions
) -> Drawn:
    vehicle_routing = draw_cvrp(random, count, size, options)
    centres = random.uniform(size=(count, size + 1))
    widths = random.randint(200, 1001, size=(count, size + 1))
    horizon, service = 4600, np.append(0, np.full(size, 100))

    def instance(k: int) -> VRPTW:
        plain = vehicle_routing(k)
        assert isinstance(plain, CVRP)
        distances = Distances(1000 * plain.distances.points, "nearest")
        earliest = distances.between(np.array(0), np.arange(size + 1))
        latest = horizon - service - earliest
        centre = earliest + centres[k] * (latest - earliest)
        opens = np.floor(np.maximum(centre - widths[k] / 2, 0))
        closes = np.ceil(np.minimum(centre + widths[k] / 2, latest))
        opens[0], closes[0] = 0, horizon
        return VRPTW(distances, plain.demands, plain.capacity, TimeWindows(opens, closes, service))

    return instance


FAMILIES = {
    "tsp": Family("Travelling salesman, n points in the unit square", draw_tsp, (20, 50, 100)),
    "vrp": Family(
        "Capacitated vehicle routing, n customers with demands 1 to 9",
        draw_cvrp,
        tuple(PAPER_CAPACITIES),
        VehicleSetOptions,
    ),
    "atsp": Family("Asymmetric TSP, a random matrix", draw_atsp, max_size=1000, has_matrix=True),
    "tsptw": Family("TSP with large time windows, n nodes with the depot", draw_tsptw, (100,)),
    "vrptw": Family(
        "Vehicle routing with time windows, n customers", draw_vrptw, options=VehicleSetOptions
    ),
}
