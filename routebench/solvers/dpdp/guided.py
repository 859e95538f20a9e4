"""What `dpdp` and `dpdp-plus` share: a heatmap for each instance, and the search that it guides."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from msgspec import Meta

from routebench.datasets import load_problem
from routebench.errors import InputError
from routebench.problems import TSPTW, Instance, Solution
from routebench.problems.walks import solution_from_walk
from routebench.solvers.devices import device_note
from routebench.solvers.dpdp import heat as heatmaps
from routebench.solvers.dpdp.checkpoint import SHIPPED_WEIGHTS, read_card
from routebench.solvers.dpdp.heat import Heatmap
from routebench.solvers.dpdp.scores import Score, urgency_score
from routebench.solvers.interface import Context, Need, NoSolution, Solver
from routebench.solvers.weights_file import file_digest, short_digest

if TYPE_CHECKING:
    from routebench.solvers.dpdp.network import HeatmapNetwork

THRESHOLD = 1e-5
FEWEST_NODES = 4  # for the network; the search solves fewer exactly, whatever the heat
_RESCUE_BEAM = 1000


@dataclass(frozen=True)
class Guided(Solver):
    heat: Annotated[str, Meta(description="network, distance, or an npz of your heatmaps")] = (
        "network"
    )
    checkpoint: Annotated[Path, Meta(description="weights from `routebench train dpdp`")] | None = (
        None
    )
    threshold: Annotated[
        float, Meta(ge=0, le=1, description="edges no hotter are not tried; 0 tries all")
    ] = THRESHOLD
    device: Annotated[Literal["cpu", "cuda"], Meta(description="of the network: cpu or cuda")] = (
        "cpu"
    )
    knn: (
        Annotated[int, Meta(ge=1, le=10**6, description="instead, try edges to this many nearest")]
        | None
    ) = None
    # From `prepared`: the kinds that need a network, and the user's heatmaps by instance digest.
    networks: frozenset[str] = field(default=frozenset(), compare=False, metadata={"option": False})
    given: dict[str, np.ndarray] = field(
        default_factory=dict, compare=False, repr=False, metadata={"option": False}
    )

    packages: ClassVar[tuple[str, ...]] = ("torch", "numba")
    max_nodes = 2001
    needs = (Need.UNLIMITED_FLEET,)

    def __post_init__(self) -> None:
        if self.knn and self.threshold != THRESHOLD:
            raise InputError(f"Give {self.name} a threshold or knn, not both.")
        if self.checkpoint and self.heat != "network":
            raise InputError(f"The {self.name} option checkpoint needs heat=network.")
        if self._has_file:  # workers run in another folder
            object.__setattr__(self, "heat", str(Path(self.heat).expanduser().absolute()))

    def identifying_options(self) -> dict[str, Any]:
        options = super().identifying_options()
        del options["checkpoint"]
        return options | ({"heat": "file"} if self._has_file else {})

    def backend(self) -> str:
        return super().backend() + device_note(self.device)

    def weights(self) -> str | None:
        if self._has_file and not Path(self.heat).is_file():
            raise InputError(f"The heat must be network, distance or a file; {self.heat} is none.")
        digests = [file_digest(Path(self.heat))] if self._has_file else self._digests.values()
        return short_digest(*digests) if digests else None

    def weights_for(self, instance: Instance, overall: str | None) -> str | None:
        if self.heat != "network":
            return overall
        return short_digest(self._digests[instance.kind]) if self._uses_network(instance) else None

    def unsupported(self, instance: Instance) -> str | None:
        if self.checkpoint and instance.kind in self.problems and instance.kind not in self._paths:
            return f"its checkpoint is for {next(iter(self._paths)).upper()}"
        return super().unsupported(instance)

    def prepared(self, instances: list[Instance], offset: int = 0) -> Self:
        taken = {k: one for k, one in enumerate(instances, offset) if not self.unsupported(one)}
        kinds = frozenset(one.kind for one in taken.values() if self._uses_network(one))
        given = heatmaps.read_heatmaps(Path(self.heat), taken) if self._has_file else {}
        return replace(self, networks=kinds, given=given)

    def search_bytes(self, instance: Instance, beam: int) -> int:
        """For each state: two rows of losses, a step of history for each node, and buffers."""
        states = min(beam, math.factorial(min(instance.nodes, 20)))
        return states * (9 * (instance.nodes + 32) + 7 * instance.nodes) + 200 * instance.nodes**2

    def setup(self, threads: int) -> None:
        """Small solves compile the kernels or load them from the cache, and warm up torch."""
        import scipy.sparse.csgraph  # noqa: F401

        from routebench.solvers.dpdp.search import compile_search

        compile_search()
        if self.networks:
            import torch

            torch.set_num_threads(threads)
        for kind in self.networks:
            self._network(kind).heatmap(small_instance(kind))

    def heatmap(self, instance: Instance, legs: np.ndarray, context: Context) -> Heatmap:
        with context.phase("network"):
            if self._has_file:
                return heatmaps.given_heat(instance, self.given[instance.digest])
            if self._uses_network(instance):
                return self._network(instance.kind).heatmap(instance)
            if self.heat == "network" and instance.nodes >= FEWEST_NODES:
                context.details["remark"] = "distance heat"
            return heatmaps.distance_heat(legs)

    def search(
        self,
        instance: Instance,
        legs: np.ndarray,
        heat: np.ndarray,
        score: Score,
        beam: int,
        context: Context,
        dominance: bool = True,
        seconds: float = math.inf,
    ) -> Solution:
        from routebench.solvers.dpdp.rules import make_rules
        from routebench.solvers.dpdp.search import beam_search

        tried = heatmaps.sparse_graph(legs, heat, self.threshold, self.knn)
        every_edge = np.ones_like(tried)

        @cache
        def wider() -> Any:
            return make_rules(instance, legs, score, tried, dominance, beyond=True)

        rules = make_rules(instance, legs, score, tried, dominance)
        walk, widened = beam_search(rules, beam, context.threads, wider, seconds)
        if widened:
            context.details["widened_steps"] = widened
        if walk is None and isinstance(instance, TSPTW):
            # Every state has let a window pass. Start again on all edges, minding only the clock.
            context.details["remark"] = "restarted by urgency"
            rules = make_rules(instance, legs, urgency_score(instance), every_edge)
            walk, _ = beam_search(rules, max(beam, _RESCUE_BEAM), context.threads)
        if walk is None:
            raise NoSolution("no state in the beam meets every window")
        return solution_from_walk(instance, [0, *walk])

    @property
    def _has_file(self) -> bool:
        return self.heat not in ("network", "distance")

    def _uses_network(self, instance: Instance) -> bool:
        needs_points = instance.kind == "cvrp" and not instance.distances.has_points
        return instance.kind in self._paths and instance.nodes >= FEWEST_NODES and not needs_points

    @cached_property
    def _paths(self) -> dict[str, Path]:
        if self.checkpoint:
            return {read_card(self.checkpoint).problem: self.checkpoint}
        return SHIPPED_WEIGHTS if self.heat == "network" else {}

    @cached_property
    def _digests(self) -> dict[str, str]:
        return {kind: file_digest(path) for kind, path in self._paths.items()}

    @cached_property
    def _network(self) -> Callable[[str], "HeatmapNetwork"]:
        from routebench.solvers.dpdp.network import load_network

        return cache(lambda kind: load_network(self._paths[kind]).to(self.device))


def small_instance(kind: str) -> Instance:
    return load_problem(f"{kind}12:split=train", 0, 1).cases[0].instance
