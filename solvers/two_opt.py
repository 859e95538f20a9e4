"""A worked example. Try `routebench run --solver two-opt --problem tsp50` in the folder above."""

from dataclasses import dataclass

import numpy as np

from routebench.solvers import Solver


@dataclass(frozen=True)
class TwoOpt(Solver):
    moves: int = 10_000  # a field is an option: two-opt:moves=10

    name = "two-opt"
    summary = "An example: best-improvement 2-opt from a random tour"
    problems = ("tsp",)
    max_nodes = 2000

    def solve(self, instance, context):
        legs = instance.distances.matrix()
        tour = np.random.default_rng(context.seed).permutation(instance.nodes)
        for _ in range(self.moves):
            after = np.roll(tour, -1)
            old = legs[tour, after]
            gains = np.triu(old[:, None] + old - legs[tour][:, tour] - legs[after][:, after], 2)
            i, j = np.unravel_index(gains.argmax(), gains.shape)
            if gains[i, j] <= 1e-12 * old.sum() or not context.remaining():
                break
            tour[i + 1 : j + 1] = tour[j:i:-1]
        return tour.tolist()
