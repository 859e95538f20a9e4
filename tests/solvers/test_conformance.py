"""Awkward instances of every problem, on every solver and back end."""

import numpy as np
import pytest
from awkward import cases

from routebench.datasets.awkward import DEMANDS, DETOURS, POINTS, awkward_instances, build
from routebench.problems import TSP, Distances, loss_of
from routebench.solvers import Context, make_solver
from routebench.solvers.registry import SOLVERS

EXACT = ["dpdp:beam=100000", "concorde:via=program", "concorde:via=pyconcorde", "exact"]
EXACT += ["gurobi", "gurobi:eliminate=false", "hindsight"]
SEARCHES = ["hgs:iterations=200", "ortools:iterations=100", "pyvrp:iterations=700"]
SEARCHES += [f"lkh:via={via},MAX_TRIALS=100" for via in ("program", "lkhpy", "elkai")]
SEARCHES += ["ils", "dpdp-plus:beam=1,iterations=3000"]
CONSTRUCTIONS = ["nearest-neighbor", "savings", "sweep"]
CONSTRUCTIONS += [f"{rule}-insertion" for rule in ("nearest", "random", "farthest")]
CONSTRUCTIONS += ["am:checkpoint=bundled", "tsiligirides", "tsiligirides:decode=sample", "reopt"]
POLICIES = ["greedy:iterations=20", "lazy:iterations=20", "threshold", "exact", "hindsight"]
POLICIES += [
    f"{name}:router=ruin"
    for name in ("random", "rolling-horizon", "monte-carlo", "imitation", "dagger", "primal-dual")
]
SPECS = [*EXACT, *SEARCHES, *CONSTRUCTIONS]


def test_every_solver_is_covered():
    elsewhere = {"external", "protocol"} | {make_solver(spec).name for spec in POLICIES}
    assert {make_solver(spec).name for spec in SPECS} | elsewhere == set(SOLVERS)


@pytest.mark.parametrize("spec", POLICIES)
def test_policies_answer_awkward_episodes(spec):
    solver = make_solver(spec)
    is_learned = hasattr(solver, "checkpoint")  # which would train for each plant
    for kind in {"dvrptw", "maintenance" * (not is_learned)} & set(solver.problems):
        for episode in awkward_instances(kind).values():
            assert episode.cost(solver.for_instance(episode).solve(episode, Context())) >= 0


@pytest.mark.parametrize("spec", SPECS)
def test_awkward_instances_get_a_right_answer_or_a_refusal(spec, installed, solve_all):
    solver = installed(spec)
    kinds = [kind for kind in solver.problems if kind not in ("dvrptw", "maintenance")]
    known = {name: case for kind in kinds for name, case in cases(kind).items()}
    records = solve_all(spec, {name: instance for name, (instance, _) in known.items()})
    slack = 1e-6 if spec in EXACT else 0.1
    faults = {}
    for name, (instance, optimum) in known.items():
        record = records[name]
        if solver.unsupported(instance):
            assert record.message.startswith("declined: ")
        elif record.cost is None:
            faults[name] = record.message
        elif optimum is None:
            continue
        elif (
            not -1e-9 * optimum
            <= loss_of(instance.kind, record.cost - optimum)
            <= (np.inf if spec in CONSTRUCTIONS else slack * optimum)
        ):
            faults[name] = f"{record.cost} against {optimum}"
        elif record.details.get("optimal") and "bound" in record.details:
            assert record.details["bound"] == pytest.approx(optimum, rel=1e-6), name
    assert not faults

    for kind in kinds:
        costs = [records[f"{kind} {name}"].cost for name in ("plain", "huge", "tiny", "negative")]
        factors = (1, 1, 1, 1) if kind == "op" else (1, 1e9, 1e-6, 1)
        if costs[0] is not None and solver.name != "am":  # it leaves the unit square as it is
            assert costs == pytest.approx([costs[0] * f for f in factors], rel=1e-6)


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
