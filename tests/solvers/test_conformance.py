"""Awkward instances, on every solver."""

import numpy as np
import pytest
from brute_force import all_routes, cheapest

from routebench.datasets import Case, ProblemSet
from routebench.problems import CVRP, Distances
from routebench.runner.messages import Settings
from routebench.runner.run import run_solvers
from routebench.solvers import make_solver

POINTS = np.random.default_rng(0).random((7, 2))
DEMANDS = np.array([0, 3, 5, 2, 7, 4, 6])


def cvrp(points=POINTS, demands=DEMANDS, capacity=10):
    return CVRP(Distances(points), demands[: len(points)], capacity)


CASES = {
    **{f"{n} customers": cvrp(POINTS[: n + 1]) for n in (0, 1, 2, 3, 5)},
    "equal points": cvrp(np.ones((7, 2))),
    "huge": cvrp(POINTS * 1e9),
    "tiny": cvrp(POINTS * 1e-6),
    "negative": cvrp(POINTS - 5),
    "zero demands": cvrp(demands=0 * DEMANDS),
    "just over half": cvrp(demands=6 * np.sign(DEMANDS)),
    "huge demands": cvrp(demands=DEMANDS * 10**9, capacity=10**10),
}


@pytest.mark.parametrize("spec", ["dpdp", "hgs:iterations=200"])
def test_awkward_instances_are_solved_to_optimality(spec, tmp_path):
    problem = ProblemSet("awkward", [Case(name, instance) for name, instance in CASES.items()])
    found = run_solvers([make_solver(spec)], [problem], Settings(0, None, 1), tmp_path, "test", 1)
    for solve in found.solves:
        instance = CASES[solve.instance]
        optimum = cheapest(instance, all_routes(instance.nodes))
        assert solve.cost == pytest.approx(optimum), (solve.instance, solve.message)
