from concurrent.futures import ThreadPoolExecutor

import highspy
import numpy as np
import pytest
from brute_force import all_routes, all_tours, cheapest
from hypothesis import given
from hypothesis import strategies as st

import routebench
from routebench.datasets import load_problem
from routebench.problems import ATSP, CVRP, OP, TSP, TSPTW, VRPTW, Distances, TimeWindows
from routebench.solvers import Context, NoSolution, make_solver
from routebench.solvers.classical.enumeration import enumerate_optimum
from routebench.solvers.classical.exact import formulation


def random_instance(kind, nodes, seed):
    """Small whole distances, which bring ties and break the triangle inequality."""
    random = np.random.default_rng(seed)
    matrix = random.integers(0, 12, (nodes, nodes))
    distances = Distances(matrix + matrix.T if kind in ("tsp", "cvrp") else matrix, "explicit")
    opens = np.append(0, random.integers(0, 30, nodes - 1))
    closes = np.append(99, opens[1:] + random.integers(12, 30, nodes - 1))
    windows = TimeWindows(opens, closes, np.append(0, random.integers(0, 4, nodes - 1)))
    demands = np.append(0, random.integers(0, 8, nodes - 1))
    vehicles = int(random.integers(max(1, -(-demands.sum() // 10)), nodes + 1))
    return {
        "tsp": lambda: TSP(distances),
        "atsp": lambda: ATSP(distances),
        "tsptw": lambda: TSPTW(distances, windows),
        "cvrp": lambda: CVRP(distances, demands, 10, vehicles=vehicles),
        "vrptw": lambda: VRPTW(distances, demands, 10, windows, vehicles=vehicles),
    }[kind]()


def cost_or_none(solve, instance):
    try:
        return instance.cost(solve(instance, Context()))
    except NoSolution:
        return None


KINDS = pytest.mark.parametrize("kind", ["tsp", "atsp", "cvrp", "tsptw", "vrptw"])


@KINDS
@given(st.integers(2, 6), st.integers(0, 10**6))
def test_enumeration_equals_brute_force(kind, nodes, seed):
    instance = random_instance(kind, nodes, seed)
    everything = all_routes(nodes) if isinstance(instance, CVRP) else all_tours(nodes)
    assert cost_or_none(enumerate_optimum, instance) == cheapest(instance, everything)


@KINDS
@given(st.integers(4, 9), st.integers(0, 10**6))
def test_exact_equals_enumeration(kind, nodes, seed):
    instance = random_instance(kind, nodes, seed)
    found = cost_or_none(make_solver("exact").solve, instance)
    assert found == cost_or_none(enumerate_optimum, instance)


@pytest.mark.parametrize("spec", ["exact", "gurobi", "concorde:via=pyconcorde"])
def test_exact_solvers_reach_the_shipped_optima_of_tsp100(spec, installed):
    solves = routebench.run(installed(spec), "tsp100", limit=12)
    assert solves.optimal.all()
    assert solves.gap.abs().max() < 1e-4


def test_the_proof_does_not_rest_on_a_good_first_tour(monkeypatch):
    instances = [case.instance for case in load_problem("tsp50", 0, 10).cases]
    solver = make_solver("exact")
    expected = [cost_or_none(solver.solve, instance) for instance in instances]
    monkeypatch.setattr(formulation, "short_tour", lambda costs, _: list(range(len(costs))))
    assert [cost_or_none(solver.solve, i) for i in instances] == pytest.approx(expected)


@pytest.mark.parametrize("spec", ["exact", "gurobi"])
def test_small_cvrps_match_the_shipped_hgs_costs(spec, installed):
    solves = routebench.run(installed(spec), "vrp20", limit=10)
    assert solves.optimal.all()
    assert solves.gap.abs().max() < 1e-6


@pytest.mark.parametrize("spec", ["exact", "gurobi"])
def test_a_time_limit_gives_a_solution_and_a_true_bound(spec, installed):
    (solve,) = routebench.run(installed(spec), "vrp50", limit=1, time_limit=0.05).itertuples()
    assert (solve.status, solve.optimal) == ("ok", False)
    assert solve.bound is None or 0 <= solve.bound < solve.reference_cost <= solve.cost + 1e-9


def test_gurobi_stops_at_its_gap_and_does_not_call_that_optimal(installed):
    (solve,) = routebench.run(installed("gurobi:gap=0.5"), "vrp50", limit=1).itertuples()
    assert not solve.optimal
    assert 0.5 * solve.cost <= solve.bound < solve.reference_cost


def test_gurobi_says_when_a_model_is_past_the_pip_licence(installed):
    (solve,) = routebench.run(installed("gurobi:eliminate=false"), "tsp100", limit=1).itertuples()
    if solve.status == "ok":  # a full licence
        assert abs(solve.gap) < 1e-4
    else:
        assert "4,950 variables, and Gurobi's pip licence allows 2,000" in solve.message


def test_every_edge_of_63_nodes_fits_the_pip_licence(installed):
    instance = load_problem("tsp63", 0, 1).cases[0].instance
    assert cost_or_none(installed("gurobi:eliminate=false,gap=1").solve, instance)


@pytest.mark.parametrize("seed", range(4))
def test_gurobis_gap_is_of_the_prize_collected(installed, seed):
    prizes = np.append(0, np.random.default_rng(seed).integers(1, 100, 24))
    instance = OP(Distances(np.random.default_rng(seed).random((25, 2))), prizes, 1.2)
    context = Context()
    prize = instance.cost(installed("gurobi:gap=0.2,eliminate=false").solve(instance, context))
    best = cost_or_none(make_solver("exact").solve, instance)
    assert best - 1e-6 <= context.details["bound"] <= 1.2 * prize + 1e-6


@pytest.mark.parametrize("far", [2, 4])
def test_a_customer_that_no_arc_can_reach_makes_the_instance_infeasible(far):
    """Only a detour is quick enough, and no two customers fit in one vehicle."""
    matrix = 1 - np.eye(5)
    matrix[0, far] = matrix[far, 0] = 50
    windows = TimeWindows(np.zeros(5), np.full(5, 20), np.zeros(5))
    instance = VRPTW(Distances(matrix, "explicit"), np.array([0, 6, 6, 6, 6]), 10, windows)
    assert cost_or_none(make_solver("exact").solve, instance) is None


def test_exact_runs_after_highs_was_used_with_more_threads():
    instance = random_instance("tsp", 8, 0)

    def solve():
        other = highspy.Highs()
        other.setOptionValue("threads", 2)
        other.addVar(0, 1)
        other.run()
        return cost_or_none(make_solver("exact").solve, instance)

    with ThreadPoolExecutor(1) as pool:  # HiGHS keeps the count for the life of the thread
        assert pool.submit(solve).result() == cost_or_none(enumerate_optimum, instance)
