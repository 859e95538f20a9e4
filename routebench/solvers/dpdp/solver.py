"""The `dpdp` solver: one pass of the network, then the beam search on its heatmap."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta

from routebench.problems import CVRP, Distances, Routes
from routebench.problems.walks import split_routes
from routebench.solvers.dpdp.checkpoint import SHIPPED_WEIGHTS, read_card
from routebench.solvers.interface import Context, Need, Solver
from routebench.solvers.weights_file import file_digest, short_digest

if TYPE_CHECKING:
    from routebench.solvers.dpdp.network import HeatmapNetwork


@dataclass(frozen=True)
class DPDP(Solver):
    beam: Annotated[int, Meta(ge=1, le=10**9, description="states kept at each step")] = 10_000
    threshold: Annotated[
        float, Meta(ge=0, le=1, description="edges no hotter are not tried; 0 tries all")
    ] = 1e-5
    checkpoint: Annotated[Path, Meta(description="weights from `routebench train dpdp`")] | None = (
        None
    )

    name = "dpdp"
    summary = "Deep Policy Dynamic Programming: a heatmap network and a beam search"
    problems = ("cvrp",)
    packages = ("torch", "numba")
    max_nodes = 2001
    needs = (Need.POINTS, Need.UNLIMITED_FLEET)

    @property
    def weights_path(self) -> Path:
        return self.checkpoint or SHIPPED_WEIGHTS

    def identifying_options(self) -> dict[str, Any]:
        return {"beam": self.beam, "threshold": self.threshold}

    def weights(self) -> str:
        read_card(self.weights_path)
        return short_digest(file_digest(self.weights_path))

    def budget(self, time_limit: float | None) -> str:
        return f"beam {self.beam:,}"

    def peak_bytes(self, instance: CVRP) -> int:
        """For each state: two rows of losses, a step of history for each node, and buffers."""
        states = min(self.beam, math.factorial(min(instance.nodes, 20)))
        return states * (8 * (instance.nodes + 64) + 7 * instance.nodes + 160)

    def setup(self, threads: int) -> None:
        import torch

        torch.set_num_threads(threads)
        # A small solve compiles the kernels or loads them from the cache, and warms up torch.
        points = np.random.default_rng(0).random((8, 2))
        self.solve(CVRP(Distances(points), np.arange(8), capacity=10), Context())

    def solve(self, instance: CVRP, context: Context) -> Routes:
        from routebench.solvers.dpdp.rules import cvrp_rules
        from routebench.solvers.dpdp.search import beam_search

        if instance.nodes == 1:
            return []
        with context.phase("network"):
            heat = self._network.heatmap(instance)
        with context.phase("search"):
            walk = beam_search(cvrp_rules(instance, heat, self.threshold), self.beam)
        assert walk is not None, "a move via the depot is always possible"
        return split_routes(walk)

    @cached_property
    def _network(self) -> "HeatmapNetwork":
        from routebench.solvers.dpdp.network import load_network

        return load_network(self.weights_path)
