"""Random instances. docs/problems.md gives each distribution and its source.

A generator draws each field for `count` instances before the next field, as the papers' code
does. It returns a function from a position to that instance.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from routebench.datasets.uchoa import draw_uchoa
from routebench.problems import (
    ATSP,
    CVRP,
    OP,
    PCTSP,
    SDVRP,
    SPCTSP,
    TSP,
    TSPTW,
    VRPTW,
    Distances,
    Instance,
    TimeWindows,
)

Drawn = Callable[[int], Instance]
Split = Literal["test", "validation", "train"]

PAPER_CAPACITIES = {10: 20, 20: 30, 50: 40, 100: 50}
PAPER_LENGTHS = {20: 2.0, 50: 3.0, 100: 4.0}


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
class OrienteeringSetOptions(SetOptions):
    prize: Annotated[Literal["dist", "const", "unif"], Meta(description="dist, const or unif")] = (
        "dist"
    )
    max_length: (
        Annotated[float, Meta(gt=0, le=1e9, description="default: follows the size")] | None
    ) = None


@dataclass(frozen=True)
class WindowSetOptions(SetOptions):
    windows: Annotated[Literal["large", "small"], Meta(description="large or small")] = "large"


@dataclass(frozen=True)
class UchoaSetOptions(SetOptions):
    design: Annotated[
        Literal["dpdp", "original"],
        Meta(description="dpdp (the paper's variant) or original (longer routes, as in set X)"),
    ] = "dpdp"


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


def default_length(customers: int) -> float:
    """The papers' limits, linear in sqrt(n) between them and in proportion to it outside.

    That keeps about half of the customers within reach of one tour.
    """
    sizes, lengths = zip(*PAPER_LENGTHS.items(), strict=True)
    inside = min(max(customers, sizes[0]), sizes[-1])
    length = np.interp(math.sqrt(inside), np.sqrt(sizes), lengths) * math.sqrt(customers / inside)
    return round(float(length), 2)


def draw_tsp(random: np.random.RandomState, count: int, size: int, _: SetOptions) -> Drawn:
    points = random.uniform(size=(count, size, 2))
    return lambda k: TSP(Distances(points[k]))


def _depot_and_customers(random: np.random.RandomState, count: int, size: int) -> np.ndarray:
    depots = random.uniform(size=(count, 1, 2))
    return np.concatenate((depots, random.uniform(size=(count, size, 2))), axis=1)


def _with_depot(values: np.ndarray) -> np.ndarray:
    """(count, size) to (count, size + 1), with 0 for the depot."""
    return np.insert(values, 0, 0, axis=1)


def draw_cvrp(
    random: np.random.RandomState,
    count: int,
    size: int,
    options: VehicleSetOptions,
    problem: type[CVRP] = CVRP,
) -> Drawn:
    points = _depot_and_customers(random, count, size)
    demands = _with_depot(random.randint(1, 10, size=(count, size), dtype=np.int64))
    capacity = options.capacity or default_capacity(size)
    return lambda k: problem(Distances(points[k]), demands[k], capacity)


def draw_op(
    random: np.random.RandomState, count: int, size: int, options: OrienteeringSetOptions
) -> Drawn:
    points = _depot_and_customers(random, count, size)
    if options.prize == "const":
        hundredths = np.full((count, size), 100)
    elif options.prize == "unif":
        hundredths = 1 + random.randint(0, 100, size=(count, size), dtype=np.int64)
    else:
        away = np.linalg.norm(points[:, :1] - points[:, 1:], axis=-1)
        hundredths = 1 + (away / away.max(axis=-1, keepdims=True) * 99).astype(np.int64)
    prizes, max_length = _with_depot(hundredths / 100), options.max_length or default_length(size)
    return lambda k: OP(Distances(points[k]), prizes[k], max_length)


def draw_spctsp(
    random: np.random.RandomState, count: int, size: int, _: SetOptions, stochastic: bool = True
) -> Drawn:
    points = _depot_and_customers(random, count, size)
    penalties = _with_depot(random.uniform(size=(count, size)) * (default_length(size) * 3 / size))
    prizes = _with_depot(random.uniform(size=(count, size)) * 4 / size)
    if not stochastic:
        return lambda k: PCTSP(Distances(points[k]), prizes[k], penalties[k])
    real_prizes = _with_depot(random.uniform(size=(count, size))) * prizes * 2
    return lambda k: SPCTSP(Distances(points[k]), prizes[k], penalties[k], real_prizes[k])


def draw_atsp(random: np.random.RandomState, count: int, size: int, _: SetOptions) -> Drawn:
    lengths = random.randint(1, 10**6, size=(count, size, size), dtype=np.int64)

    def instance(k: int) -> ATSP:
        matrix = lengths[k]
        for via in range(size):  # Floyd-Warshall, so that the triangle inequality holds
            np.minimum(matrix, matrix[:, via, None] + matrix[via], out=matrix)
        return ATSP(Distances(matrix, "explicit"))

    return instance


def draw_tsptw(
    random: np.random.RandomState, count: int, size: int, options: WindowSetOptions
) -> Drawn:
    seeds = random.randint(0, 2**31 - 1, count, dtype=np.int64)
    if options == WindowSetOptions(windows="small") and count > 1:  # the paper's test set
        seeds = np.arange(1, count + 1)

    def instance(k: int) -> TSPTW:
        own = Random(int(seeds[k]))
        coordinates = [own.uniform(0, 100) for _ in range(2 * size)]
        distances = Distances(np.reshape(coordinates, (2, size)).T, "nearest")
        customers = list(range(1, size))
        own.shuffle(customers)
        # Each window lies around the time at which this random tour arrives.
        tour = np.array([0, *customers])
        legs = distances.between(tour[:-1], tour[1:]).tolist()
        opens, closes = (
            np.zeros(size),
            np.full(size, max(100_000.0, (142.0 if options.windows == "large" else 153.0) * size)),
        )
        clock = 0.0
        for customer, leg in zip(customers, legs, strict=True):
            if options.windows == "large":
                clock += leg
                start, end = own.uniform(clock - 500, clock), own.uniform(clock, clock + 500)
            else:
                start = own.uniform(clock + leg, clock + leg + 10)
                end, clock = own.uniform(start, start + 100), math.floor(start)
            opens[customer], closes[customer] = math.floor(start), math.ceil(end)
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
    "sdvrp": Family(
        "Split delivery vehicle routing, on the instances of vrp",
        partial(draw_cvrp, problem=SDVRP),
        tuple(PAPER_CAPACITIES),
        VehicleSetOptions,
    ),
    "op": Family(
        "Orienteering, the largest prize from n customers on a tour of limited length",
        draw_op,
        tuple(PAPER_LENGTHS),
        OrienteeringSetOptions,
    ),
    "pctsp": Family(
        "Prize collecting TSP, n customers with prizes and penalties",
        partial(draw_spctsp, stochastic=False),
        tuple(PAPER_LENGTHS),
    ),
    "spctsp": Family(
        "Stochastic PCTSP, where a real prize shows on arrival", draw_spctsp, tuple(PAPER_LENGTHS)
    ),
    "atsp": Family("Asymmetric TSP, a random matrix", draw_atsp, max_size=1000, has_matrix=True),
    "tsptw": Family(
        "TSP with time windows, n nodes with the depot", draw_tsptw, (100,), WindowSetOptions
    ),
    "uchoa": Family(
        "CVRP with the varied layouts and demands of Uchoa et al.",
        lambda random, count, size, options: draw_uchoa(random, count, size, options.design),
        (100,),
        UchoaSetOptions,
        max_size=100_000,
    ),
    "vrptw": Family(
        "Vehicle routing with time windows, n customers", draw_vrptw, options=VehicleSetOptions
    ),
}
