"""The best that could be done if the scenario were known: a bound for policies, not one of them."""

from dataclasses import dataclass

from routebench.problems import SPCTSP, Solution
from routebench.problems.walks import walk_of
from routebench.solvers.classical.exact.solver import Exact
from routebench.solvers.interface import Context, Need, Solver


@dataclass(frozen=True)
class Hindsight(Solver):
    name = "hindsight"
    summary = "The optimum with the real prizes known in advance, which no policy can beat"
    problems = ("spctsp",)
    packages = ("highspy",)
    max_nodes = 1001
    needs = (Need.SYMMETRY,)

    def budget(self, time_limit: float | None) -> str:
        return Exact().budget(time_limit)

    def setup(self, threads: int) -> None:
        Exact().setup(threads)

    def solve(self, instance: SPCTSP, context: Context) -> Solution:
        context.details["hindsight"] = True
        return [*walk_of(Exact().solve(instance.hindsight, context))[1:], 0]
