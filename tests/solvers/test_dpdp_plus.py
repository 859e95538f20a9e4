from itertools import combinations

import numpy as np
import pytest
from brute_force import all_routes, cheapest
from hypothesis import given
from hypothesis import strategies as st

import routebench
from routebench.datasets import load_problem
from routebench.problems import CVRP, Distances
from routebench.solvers import Context, make_solver
from routebench.solvers.dpdp.annealer import Annealer
from routebench.solvers.dpdp.partition import best_partition
from routebench.solvers.dpdp.polish import improve_routes

seeds = st.integers(0, 2**32 - 1)


def test_the_score_and_the_polish_each_lower_the_gap():
    specs = ["dpdp-plus:beam=1000,iterations=50000", "dpdp-plus:beam=1000,polish=false"]
    gaps = (
        routebench.run([*specs, "dpdp:beam=1000"], "vrp100", limit=20).groupby("solver").gap.mean()
    )
    assert gaps.max() == gaps["dpdp:beam=1000"] > gaps.median() + 0.5
    assert gaps.filter(like="iterations").item() == gaps.min() < 0.6


@pytest.mark.parametrize("problem", ["vrp100", "tsp200"])
def test_incumbents_lead_to_the_answer(problem):
    (solve,) = routebench.run("dpdp-plus:beam=2", problem, limit=1, time_limit=0.3).itertuples()
    costs = [cost for _, cost in solve.incumbents]
    assert len(costs) > 1
    assert costs[-1] == pytest.approx(solve.cost)


def test_the_seed_alone_decides_the_answer_without_a_time_limit():
    def run(results, **settings):
        spec = "dpdp-plus:beam=5,iterations=90000,heat=distance"
        return routebench.run(
            spec, "vrp100", limit=3, results=results, **settings
        ).solution.tolist()

    assert run("a", workers=1) == run("b", workers=2) != run("c", seed=1)


@given(seeds, st.integers(3, 7), st.integers(9, 30), st.sampled_from([4000, 22_000]))
def test_the_polish_finds_the_optimum_of_small_asymmetric_instances(
    seed, nodes, capacity, iterations
):
    random = np.random.default_rng(seed)
    legs = Distances(random.random((nodes, 2))).matrix() + 0.2 * random.random((nodes, nodes))
    demands = np.append(0, random.integers(0, 10, nodes - 1))
    instance = CVRP(Distances(legs, "explicit"), demands, capacity)
    alone = [[customer] for customer in range(1, nodes)]
    legs = instance.distances.matrix()
    routes = improve_routes(instance, legs, alone, lambda _: alone, iterations, Context(seed))
    assert instance.cost(routes) == pytest.approx(cheapest(instance, all_routes(nodes)), rel=0.02)


def test_a_population_gets_further_than_one_annealing(monkeypatch):
    cases = load_problem("vrp100:split=validation", 0, 12).cases
    solver = make_solver("dpdp-plus:beam=100,iterations=200000,heat=distance")

    def total():
        return sum(case.instance.cost(solver.solve(case.instance, Context())) for case in cases)

    evolved = total()
    monkeypatch.setattr("routebench.solvers.dpdp.polish._FEWEST_MEMBERS", 100)
    assert evolved < total()


@pytest.mark.parametrize("scale", [1, 10**6])
def test_a_route_is_given_up_only_if_the_rest_can_carry_its_load(scale):
    def with_one_fewer(demands):
        points = Distances(np.random.default_rng(0).random((5, 2)))
        instance = CVRP(points, scale * np.array([0, *demands]), scale * 100)
        routes = [[1, 2], [3], [4]]
        annealer = Annealer(instance, points.matrix(), routes, 5000, Context())
        found = annealer.anneal_fewer(routes, 1.0, 5000)
        assert instance.cost(annealer.best.routes) <= instance.cost(routes)
        return found and sorted(map(sorted, found.routes))

    assert with_one_fewer([40, 42, 60, 57]) == [[1, 3], [2, 4]]
    assert with_one_fewer([40, 42, 61, 56]) is None  # 61 and 40 overload a vehicle by one


@given(seeds, st.integers(3, 9))
def test_the_partition_is_the_best_one_under_the_bound(seed, customers):
    random = np.random.default_rng(seed)
    sets = [c for size in (1, 2, 3) for c in combinations(range(1, customers + 1), size)]
    lengths = np.array([random.integers(500, 1000) + 300 * len(nodes) for nodes in sets])
    stops = np.array([[*nodes, 0, 0, 0][:4] for nodes in sets], np.uint16)

    def shortest(left):
        fitting = (k for k, nodes in enumerate(sets) if min(left) in nodes and left >= set(nodes))
        return min(lengths[k] + shortest(left - set(sets[k])) for k in fitting) if left else 0

    optimum = shortest(set(range(1, customers + 1)))
    found = best_partition(stops, lengths, optimum + 100, np.inf)
    assert sorted(stops[found][stops[found] > 0]) == list(range(1, customers + 1))
    assert lengths[found].sum() == optimum
    assert best_partition(stops, lengths, optimum, np.inf) is None
