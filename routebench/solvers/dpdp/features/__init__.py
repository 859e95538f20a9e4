"""Instances as the sparse graphs that the network reads: one module for each problem."""

from collections.abc import Callable
from typing import Any, NamedTuple

from routebench.solvers.dpdp.features import cvrp, tsp, tsptw
from routebench.solvers.dpdp.features.graph import Graph


class Features(NamedTuple):
    build: Callable[[Any, int, bool], Graph]  # of an instance, a degree, and whether to mirror it
    node_count: int
    edge_count: int


FEATURES = {
    kind: Features(module.build_graph, module.NODE_FEATURES, module.EDGE_FEATURES)
    for kind, module in {"cvrp": cvrp, "tsp": tsp, "tsptw": tsptw}.items()
}
