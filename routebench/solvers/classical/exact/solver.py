"""The `exact` solver: proven optima with no licence."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from routebench.problems import CVRP, OP, TSP, Distances, Instance, PrizeProblem, Solution
from routebench.solvers.classical.enumeration import enumerate_optimum
from routebench.solvers.interface import Context, Need, Solver
from routebench.solvers.policies.maintenance.rules import OptimalPolicy

_MAX_NODES = {
    "tsp": 2000,
    "atsp": 500,
    "cvrp": 301,
    "tsptw": 301,
    "vrptw": 301,
    "op": 1001,
    "pctsp": 1001,
}


@dataclass(frozen=True)
class Exact(Solver):
    name = "exact"
    summary = "Proven optima, by branch and cut on HiGHS, CP-SAT or backward induction"
    problems = (*_MAX_NODES, "maintenance")
    packages = ("highspy", "ortools")
    max_nodes = _MAX_NODES
    licence = "MIT (HiGHS), Apache 2.0 (CP-SAT)"

    def for_instance(self, instance: Any) -> Solver:
        return OptimalPolicy() if instance.kind == "maintenance" else self

    def budget(self, time_limit: float | None) -> str:
        return "until proved optimal"

    def unsupported(self, instance: Instance) -> str | None:
        lopsided = isinstance(instance, PrizeProblem) and not instance.distances.symmetric
        return super().unsupported(instance) or (Need.SYMMETRY.value if lopsided else None)

    def setup(self, threads: int) -> None:
        import routebench.solvers.classical.exact.cp_sat  # noqa: F401

        warm_up(Exact())

    def solve(self, instance: Instance, context: Context) -> Solution:
        from routebench.solvers.classical.exact.branch_and_cut import branch_and_cut
        from routebench.solvers.classical.exact.cp_sat import solve_with_cp_sat

        if is_too_small(instance):
            return enumerate_optimum(instance, context)
        if instance.kind in ("tsp", "cvrp", "op", "pctsp") and instance.distances.symmetric:
            return branch_and_cut(instance, context)
        return solve_with_cp_sat(instance, context)


def is_too_small(instance: Instance) -> bool:
    """A tour of one or two nodes is no solution of the edge formulation, unless it has loops."""
    return instance.nodes < 4 and not isinstance(instance, PrizeProblem)


def warm_up(solver: Solver) -> None:
    """Solves a small instance of each kind, which compiles every kernel of the formulations."""
    distances = Distances(np.random.default_rng(0).random((8, 2)))
    sizes = np.arange(8)
    for instance in (TSP(distances), CVRP(distances, sizes, 10), OP(distances, sizes, 2)):
        solver.solve(instance, Context())
