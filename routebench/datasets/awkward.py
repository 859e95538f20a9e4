"""Awkward instances of every problem, for trying a solver.

Most have ten nodes: the fewest that every adapter hands to its back end.
"""

from typing import Any

import numpy as np

from routebench.datasets.load import load_problem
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
    TimeWindows,
)

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.random((10, 2))
DETOURS = 1 + RANDOM.random((10, 10))
DEMANDS = np.array([0, 3, 5, 2, 7, 4, 6, 1, 8, 4])
PRIZES = np.array([0, 0.3, 0.1, 0.25, 0.05, 0.4, 0.2, 0.15, 0.35, 0.1])
PRIZE_KINDS = ("op", "pctsp", "spctsp")
_EPISODES = {
    "dvrptw": [
        f"dvrptw:customers={n},candidates={k}" for n, k in ((1, 1), (2, 30), (30, 1), (30, 9))
    ],
    "maintenance": [
        f"maintenance:horizon=6,{options}"
        for options in ("components=1", "crews=5", "wear=0", "wear=1", "levels=2", "repair_cost=0")
    ],
}


def build(
    kind: str,
    points: np.ndarray = POINTS,
    rounding: Any = "exact",
    demands: np.ndarray = DEMANDS,
    capacity: int = 10,
    vehicles: int | None = None,
) -> Any:
    nodes = len(points)
    distances = Distances(points, rounding)
    if kind == "atsp":
        return ATSP(Distances(distances.matrix() * DETOURS[:nodes, :nodes], "explicit"))
    if kind in PRIZE_KINDS:
        return with_prizes(kind, distances)
    if kind == "sdvrp":
        return SDVRP(distances, demands[:nodes], capacity, vehicles=vehicles)
    # Windows lie around the tour 0, 1, 2, ..., in units of the longest leg.
    unit, order = distances.matrix().max(), np.arange(nodes)
    service = np.sign(order) * (unit // 8 if distances.decimals is not None else unit / 8)
    arrivals = np.append(0, (distances.between(order[:-1], order[1:]) + service[:-1]).cumsum())
    ends = np.append(0, arrivals[1:] - unit), np.append(np.inf, arrivals[1:] + unit)
    if distances.decimals is not None:
        ends = np.floor(ends[0]), np.ceil(ends[1])
    if kind in ("tsp", "tsptw"):
        return TSP(distances) if kind == "tsp" else TSPTW(distances, TimeWindows(*ends, service))
    fleet = (distances, demands[:nodes], capacity)
    if kind == "cvrp":
        return CVRP(*fleet, vehicles=vehicles)
    return VRPTW(*fleet, TimeWindows(*ends, service), vehicles=vehicles)


def with_prizes(
    kind: str, distances: Distances, prizes: np.ndarray = PRIZES, limit: float = 1.0
) -> Any:
    """The limit is a minimum prize, or a length in twice the way to the farthest customer."""
    prizes, unit = prizes[: len(distances)], distances.matrix()[0].max()
    if kind == "op":
        return OP(distances, prizes, 2.1 * limit * unit)
    penalties = PRIZES[::-1][: len(distances)] * unit / 2
    if kind == "pctsp":
        return PCTSP(distances, prizes, penalties, limit)
    return SPCTSP(
        distances, prizes, penalties, prizes * (DETOURS[0, : len(distances)] - 1) * 2, limit
    )


def _prize_traps(kind: str) -> dict[str, Any]:
    plain, line = Distances(POINTS), Distances(np.c_[np.arange(10), np.zeros(10)])
    changes = {
        "no limit": (PRIZES, 0.0),
        "out of reach": (PRIZES, 100.0),
        "no prizes": (0 * PRIZES, 1.0),
        "some without a prize": (PRIZES * (np.arange(10) % 2), 1.0),
        "a prize at the depot": (PRIZES[::-1], 1.0),
        "every prize needed": (PRIZES, 1.9),
        "huge prizes": (PRIZES * 1e12, 1.0 if kind == "op" else 1e12),
    }
    instances = {name: with_prizes(kind, plain, *change) for name, change in changes.items()}
    if kind == "op":
        instances["exact fit"] = OP(line, np.ones(10), 12)
        instances["short by a hair"] = OP(line, np.ones(10), 12 - 1e-10)
    if kind == "pctsp":
        instances["exact fit"] = PCTSP(line, np.arange(10).clip(0, 1) / 10, np.zeros(10), 0.7)
        instances["short by a hair"] = PCTSP(line, np.ones(10), np.zeros(10), 7 + 1e-10)
    return instances


def _traps(kind: str) -> dict[str, Any]:
    """Instances that careless scaling, or a careless fleet size, gets wrong."""
    real = Distances(POINTS).matrix()
    if kind in ("tsptw", "vrptw"):
        line = np.c_[np.arange(10), np.zeros(10)]
        arrivals = np.append(0, np.diag(real, 1).cumsum()) + np.arange(10) / 3
        layouts = {
            "no slack": (line, np.zeros(10), np.arange(10.0)),
            "no width": (POINTS, arrivals, arrivals),
            "timestamps": (POINTS * 1e3, 1.8e9 + 1e3 * arrivals, 1.8e9 + 1e3 * arrivals + 60),
        }
        fleet: Any = (DEMANDS, 20) if kind == "vrptw" else ()
        problem: Any = VRPTW if fleet else TSPTW
        return {
            name: problem(
                Distances(points),
                *fleet,
                TimeWindows(opens, np.append(np.inf, closes[1:]), np.zeros(10)),
            )
            for name, (points, opens, closes) in layouts.items()
        }
    is_forbidden = (real > np.median(real)) & (np.add.outer(range(10), range(10)) % 3 == 0)
    is_forbidden[0] = is_forbidden[:, 0] = False
    matrices = {
        "forbidden legs": np.where(is_forbidden, 1e14, np.rint(100 * real)),
        "forbidden real legs": np.where(is_forbidden, 1e9, real),
        "depot as a shortcut": np.where(np.outer(range(10), range(10)), 100, 10),
    }
    if kind == "atsp":
        return {name: ATSP(Distances(matrix, "explicit")) for name, matrix in matrices.items()}
    return {name: build(kind, matrix, "explicit", capacity=40) for name, matrix in matrices.items()}


def awkward_instances(kind: str) -> dict[str, Any]:
    if kind in _EPISODES:
        return {spec: load_problem(spec, 0, 1).cases[0].instance for spec in _EPISODES[kind]}
    changes: dict[str, dict[str, Any]] = {
        **{f"{n} customers": {"points": POINTS[: n + 1]} for n in (0, 1, 2, 3, 5)},
        "plain": {},
        "equal points": {"points": np.ones((10, 2))},
        "pairs of equal points": {"points": POINTS[:5].repeat(2, axis=0)},
        "huge": {"points": POINTS * 1e9},
        "tiny": {"points": POINTS * 1e-6},
        "negative": {"points": POINTS - 5},
        "rounded": {"points": POINTS * 100 - 50, "rounding": "nearest"},
        "rounded and huge": {"points": POINTS * 1e9, "rounding": "nearest"},
        "rounded and far off": {"points": POINTS * 100 + 1e12, "rounding": "nearest"},
        "truncated": {"points": POINTS * 100, "rounding": "truncate1"},
        "on the globe": {"points": POINTS * 40, "rounding": "geo"},
        "matrix": {"points": np.rint(Distances(POINTS).matrix() * 1e3), "rounding": "explicit"},
    }
    if kind == "sdvrp":
        changes["several loads"] = {"demands": DEMANDS * 4}
        changes["below a float's step"] = {
            "demands": np.sign(DEMANDS) * 10**9 + DEMANDS,
            "capacity": 2 * 10**9,
        }
    if kind in ("cvrp", "vrptw", "sdvrp"):
        changes |= {
            "zero demands": {"demands": 0 * DEMANDS},
            "just over half": {"demands": 6 * np.sign(DEMANDS)},
            "one unit too many": {
                "demands": np.array([0, 12_002, *[12_001] * 8]),
                "capacity": 24_000,
            },
            "huge demands": {"demands": DEMANDS * 10**9, "capacity": 10**10},
            "huge capacity": {"capacity": 10**12},
            "small fleet": {"capacity": 14, "vehicles": 3},
        }
    if kind != "tsp":
        one_way = np.rint(Distances(POINTS).matrix() * DETOURS * 1e3)
        changes["asymmetric"] = {"points": one_way, "rounding": "explicit"}
    instances = {f"{kind} {name}": build(kind, **change) for name, change in changes.items()}
    instances |= {f"{kind} {name}": instance for name, instance in _traps(kind).items()}
    if kind in PRIZE_KINDS:
        instances |= {f"{kind} {name}": instance for name, instance in _prize_traps(kind).items()}
    return instances
