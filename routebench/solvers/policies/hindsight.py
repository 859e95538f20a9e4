"""The best that could be done if the scenario were known: a bound for policies, not one of them."""

from dataclasses import dataclass
from typing import Any

from routebench.problems import SPCTSP, Solution
from routebench.problems.walks import walk_of
from routebench.solvers.classical.exact.solver import Exact
from routebench.solvers.interface import Context, Need, Solver
from routebench.solvers.policies.dispatch.baselines import DispatchHindsight, PlanIterations
from routebench.solvers.policies.maintenance.foresight import MaintenanceHindsight


@dataclass(frozen=True)
class Hindsight(Solver):
    iterations: PlanIterations = None

    name = "hindsight"
    summary = "Solves an episode with its whole scenario known: a reference, not a policy"
    problems = ("spctsp", "dvrptw", "maintenance")
    packages = ("highspy",)
    max_nodes = 1001
    needs = (Need.SYMMETRY,)

    def for_instance(self, instance: Any) -> Solver:
        if instance.kind == "dvrptw":
            return DispatchHindsight(self.iterations)
        return MaintenanceHindsight() if instance.kind == "maintenance" else Hindsight()

    def budget(self, time_limit: float | None) -> str:
        return Exact().budget(time_limit)

    def setup(self, threads: int) -> None:
        Exact().setup(threads)

    def solve(self, instance: SPCTSP, context: Context) -> Solution:
        return [*walk_of(Exact().solve(instance.hindsight, context))[1:], 0]
