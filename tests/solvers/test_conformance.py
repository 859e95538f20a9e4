"""Awkward instances of every problem, on every solver and back end.

Most have ten nodes: the fewest that every adapter hands to its back end.
"""

from functools import cache

import numpy as np
import pytest

from routebench.problems import ATSP, CVRP, TSP, TSPTW, VRPTW, Distances, TimeWindows
from routebench.solvers import Context, make_solver
from routebench.solvers.classical.enumeration import enumerate_optimum
from routebench.solvers.registry import SOLVERS

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.random((10, 2))
DETOURS = 1 + RANDOM.random((10, 10))
DEMANDS = np.array([0, 3, 5, 2, 7, 4, 6, 1, 8, 4])

EXACT = ["dpdp:beam=100000", "concorde:via=program", "concorde:via=pyconcorde", "exact"]
EXACT += ["gurobi", "gurobi:eliminate=false"]
SEARCHES = ["hgs:iterations=200", "ortools:iterations=100", "pyvrp:iterations=700"]
SEARCHES += [f"lkh:via={via},MAX_TRIALS=100" for via in ("program", "lkhpy", "elkai")]
CONSTRUCTIONS = ["nearest-neighbor", "savings", "sweep"]
CONSTRUCTIONS += [f"{rule}-insertion" for rule in ("nearest", "random", "farthest")]
SPECS = [*EXACT, *SEARCHES, *CONSTRUCTIONS]


def build(kind, points=POINTS, rounding="exact", demands=DEMANDS, capacity=10, vehicles=None):
    nodes = len(points)
    distances = Distances(points, rounding)
    if kind == "atsp":
        return ATSP(Distances(distances.matrix() * DETOURS[:nodes, :nodes], "explicit"))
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


def traps(kind):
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
        fleet = (DEMANDS, 20) if kind == "vrptw" else ()
        return {
            name: (VRPTW if fleet else TSPTW)(
                Distances(points), *fleet, TimeWindows(opens, [np.inf, *closes[1:]], np.zeros(10))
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


@cache
def cases(kind):
    changes = {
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
    if kind in ("cvrp", "vrptw"):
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
    instances |= {f"{kind} {name}": instance for name, instance in traps(kind).items()}
    return {
        name: (instance, instance.cost(enumerate_optimum(instance, Context())))
        for name, instance in instances.items()
    }


def test_every_solver_is_covered():
    assert {make_solver(spec).name for spec in SPECS} == set(SOLVERS)


@pytest.mark.parametrize("spec", SPECS)
def test_awkward_instances_get_a_right_answer_or_a_refusal(spec, installed, solve_all):
    solver = installed(spec)
    known = {name: case for kind in solver.problems for name, case in cases(kind).items()}
    records = solve_all(spec, {name: instance for name, (instance, _) in known.items()})
    slack = 1e-6 if spec in EXACT else 0.1
    faults = {}
    for name, (instance, optimum) in known.items():
        record = records[name]
        if solver.unsupported(instance):
            assert record.message.startswith("declined: ")
        elif spec in CONSTRUCTIONS and record.cost is not None:
            assert record.cost >= optimum * (1 - 1e-9)
        elif record.cost is None or not optimum * (1 - 1e-9) <= record.cost <= optimum * (
            1 + slack
        ):
            faults[name] = record.message or f"{record.cost} against {optimum}"
        elif record.details.get("optimal") and "bound" in record.details:
            assert record.details["bound"] == pytest.approx(optimum, rel=1e-6), name
    assert not faults

    for kind in solver.problems:
        costs = [records[f"{kind} {name}"].cost for name in ("plain", "huge", "tiny", "negative")]
        if costs[0] is not None:
            assert costs == pytest.approx([costs[0] * f for f in (1, 1e9, 1e-6, 1)], rel=1e-6)


@pytest.mark.parametrize("spec", ["exact", "gurobi", *SEARCHES[:5]])
def test_an_infeasible_instance_is_a_counted_failure(spec, solve_all):
    # Six vehicles hold the total, but no two customers fit in one.
    demands = {"equal": 6 * np.sign(DEMANDS), "unequal": np.array([0, 7, *[6] * 8])}
    instances = {name: build("cvrp", demands=each, vehicles=6) for name, each in demands.items()}
    for record in solve_all(spec, instances).values():
        assert (record.status, record.cost) == ("error", None)
        assert "no feasible solution" in record.message


@pytest.mark.parametrize("spec", ["exact", "concorde:via=program", "lkh", "ortools", "pyvrp"])
def test_a_matrix_that_no_scale_suits_is_refused(spec, solve_all):
    matrix = Distances(POINTS).matrix()
    matrix[9] = matrix[:, 9] = 1e14 * DETOURS[0]
    (record,) = solve_all(spec, {"wide": TSP(Distances(matrix, "explicit"))}).values()
    assert "too many orders of magnitude" in record.message
