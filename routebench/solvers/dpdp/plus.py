"""The `dpdp-plus` solver, ours: DPDP's search with a cost-aware score, then local search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from routebench.errors import InputError
from routebench.problems import CVRP, Instance, Solution
from routebench.problems.walks import solution_from_walk
from routebench.solvers.classical.conditioning import capped_legs
from routebench.solvers.dpdp.guided import Guided, small_instance
from routebench.solvers.dpdp.scores import cost_aware_score
from routebench.solvers.interface import Context

_DEFAULT_BEAM = 10_000
_DEFAULT_ITERATIONS = {"cvrp": 1000, "tsp": 100}  # for each node
_MAX_TIMED_BEAM = 100_000
_MAX_POLISHED_BEAM = 1500  # past this, local search makes more of the time
# A state's step takes about this many seconds, and this many more for each node.
_STEP_SECONDS, _NODE_SECONDS = 9e-8, 4e-10
_SEARCH_SHARE, _SHARE_WITHOUT_POLISH = 0.3, 0.7  # of a time limit
_START_BEAM, _START_NOISE = 30, 0.4  # of the searches that found a population; in heat


@dataclass(frozen=True)
class DPDPPlus(Guided):
    beam: (
        Annotated[int, Meta(ge=1, le=10**9, description="default 10000, or as the time allows")]
        | None
    ) = None
    polish: Annotated[bool, Meta(description="false stops after the search")] = True
    iterations: (
        Annotated[
            int, Meta(ge=1, le=10**12, description="of local search (default by size, or no end)")
        ]
        | None
    ) = None

    name = "dpdp-plus"
    summary = "Ours: DPDP with a cost-aware score, then local search"
    problems = ("cvrp", "tsp")
    packages = (*Guided.packages, "highspy")
    revision = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.iterations and not self.polish:
            raise InputError("The dpdp-plus option iterations needs polish=true.")

    def budget(self, time_limit: float | None) -> str:
        beam = self.beam or (None if time_limit else _DEFAULT_BEAM)
        parts = [f"beam {beam:,}" if beam else "a beam to suit the time"]
        if self.iterations:
            parts.append(f"{self.iterations:,} iterations")
        elif self.polish and not time_limit:
            parts.append(
                "{cvrp:,} iterations a node, or {tsp} for TSP".format(**_DEFAULT_ITERATIONS)
            )
        return ", ".join(parts)

    def peak_bytes(self, instance: Instance) -> int:
        return self.search_bytes(instance, self.beam or _DEFAULT_BEAM)

    def setup(self, threads: int) -> None:
        super().setup(threads)
        for kind in self.problems:
            DPDPPlus(heat="distance", beam=1, iterations=5000).solve(
                small_instance(kind), Context()
            )

    def solve(self, instance: Instance, context: Context) -> Solution:
        if instance.nodes == 1:
            return solution_from_walk(instance, [0])
        legs = capped_legs(instance)
        heat, chances = self.heatmap(instance, legs, context)
        with context.phase("search"):
            share = _SEARCH_SHARE if self.polish else _SHARE_WITHOUT_POLISH
            score = cost_aware_score(instance, legs, heat, chances)
            solution = self.search(
                instance,
                legs,
                heat,
                score,
                self._beam(instance, share * context.remaining()),
                context,
                seconds=(_SHARE_WITHOUT_POLISH if self.beam else share) * context.remaining(),
            )
            context.report(solution)
            if not self.polish:
                return solution

            def another_start(random: np.random.Generator) -> Solution:
                noise = random.normal(0, _START_NOISE, legs.shape)
                noisy = score._replace(gain=score.gain + noise + noise.T)
                return self.search(instance, legs, heat, noisy, _START_BEAM, Context())

            return self._polished(instance, legs, solution, another_start, context)

    def _beam(self, instance: Instance, seconds: float) -> int:
        if self.beam or seconds == np.inf:
            return self.beam or _DEFAULT_BEAM
        a_state = instance.nodes * (_STEP_SECONDS + _NODE_SECONDS * instance.nodes)
        widest = _MAX_POLISHED_BEAM if self.polish else _MAX_TIMED_BEAM
        return max(1, min(int(seconds / a_state), widest * 100 // max(100, instance.nodes)))

    def _polished(
        self,
        instance: Instance,
        legs: np.ndarray,
        found: Any,
        another_start: Callable[[np.random.Generator], Any],
        context: Context,
    ) -> Solution:
        from routebench.solvers.classical.tour_search import improve_tour
        from routebench.solvers.dpdp.polish import improve_routes

        default = (
            None if context.time_limit else _DEFAULT_ITERATIONS[instance.kind] * instance.nodes
        )
        iterations = self.iterations or default
        if isinstance(instance, CVRP):
            return improve_routes(instance, legs, found, another_start, iterations, context)
        return improve_tour(legs, found, iterations, context)
