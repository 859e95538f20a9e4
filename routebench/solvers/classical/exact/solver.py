"""The `exact` solver: proven optima with no licence."""

from dataclasses import dataclass

import numpy as np

from routebench.problems import CVRP, TSP, Distances, Instance, Solution
from routebench.solvers.classical.enumeration import enumerate_optimum
from routebench.solvers.interface import Context, Solver

SMALLEST = 4  # the edge formulation has no solution for one or two nodes

_MAX_NODES = {"tsp": 2000, "atsp": 500, "cvrp": 301, "tsptw": 301, "vrptw": 301}


@dataclass(frozen=True)
class Exact(Solver):
    name = "exact"
    summary = "Proven optima, by branch and cut on HiGHS or by CP-SAT"
    problems = tuple(_MAX_NODES)
    packages = ("highspy", "ortools")
    max_nodes = _MAX_NODES
    licence = "MIT (HiGHS), Apache 2.0 (CP-SAT)"

    def budget(self, time_limit: float | None) -> str:
        return "until proved optimal"

    def setup(self, threads: int) -> None:
        import routebench.solvers.classical.exact.cp_sat  # noqa: F401

        warm_up(self)

    def solve(self, instance: Instance, context: Context) -> Solution:
        from routebench.solvers.classical.exact.branch_and_cut import branch_and_cut
        from routebench.solvers.classical.exact.cp_sat import solve_with_cp_sat

        if instance.nodes < SMALLEST:
            return enumerate_optimum(instance, context)
        if instance.kind in ("tsp", "cvrp") and instance.distances.symmetric:
            return branch_and_cut(instance, context)
        return solve_with_cp_sat(instance, context)


def warm_up(solver: Solver) -> None:
    """Solves a small TSP and a small CVRP, which compiles every kernel of the formulation."""
    distances = Distances(np.random.default_rng(0).random((8, 2)))
    for instance in (TSP(distances), CVRP(distances, np.arange(8), capacity=10)):
        solver.solve(instance, Context())
