"""The `dpdp` solver: the paper's method, with its ablations as options."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from routebench.problems import Instance, Solution
from routebench.problems.walks import solution_from_walk
from routebench.solvers.classical.conditioning import capped_legs
from routebench.solvers.dpdp.guided import Guided
from routebench.solvers.dpdp.scores import cost_score, heat_score
from routebench.solvers.interface import Context


@dataclass(frozen=True)
class DPDP(Guided):
    beam: Annotated[int, Meta(ge=1, le=10**9, description="states kept at each step")] = 10_000
    score: Annotated[
        Literal["heat-potential", "heat", "cost"],
        Meta(description="which states are kept: heat-potential, heat or cost"),
    ] = "heat-potential"
    dominance: Annotated[bool, Meta(description="false makes it a plain beam search")] = True

    name = "dpdp"
    summary = "Deep Policy Dynamic Programming: a heatmap network and a beam search"
    problems = ("cvrp", "tsp", "atsp", "tsptw")
    revision = 2

    def budget(self, time_limit: float | None) -> str:
        return f"beam {self.beam:,}"

    def peak_bytes(self, instance: Instance) -> int:
        return self.search_bytes(instance, self.beam)

    def solve(self, instance: Instance, context: Context) -> Solution:
        if instance.nodes == 1:
            return solution_from_walk(instance, [0])
        legs = capped_legs(instance)
        heat = self.heatmap(instance, legs, context).heat
        with context.phase("search"):
            if self.score == "cost":
                score = cost_score(legs)
            else:
                score = heat_score(legs, heat, with_potential=self.score == "heat-potential")
            return self.search(instance, legs, heat, score, self.beam, context, self.dominance)
