"""Where a heatmap comes from, and which edges it lets the search try."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from routebench.datasets.file_sets import naming
from routebench.datasets.files.npz import read_arrays
from routebench.errors import InputError
from routebench.problems import CVRP, Instance
from routebench.solvers.classical.conditioning import nearest_nodes

COLD = 1e-9  # the least heat: such an edge is tried only where there is no threshold


class Heatmap(NamedTuple):
    """Each is (nodes, nodes), from row to column."""

    heat: np.ndarray  # from COLD to 1, and near 1 for every plausible edge
    chances: np.ndarray  # that a good solution takes the edge


def distance_heat(legs: np.ndarray) -> Heatmap:
    """The paper's stand-in for a network. Chances fall with an edge's rank among its node's."""
    near = nearest_nodes(legs, 16)
    chances = np.zeros_like(legs)
    np.put_along_axis(chances, near, 0.7 ** np.arange(near.shape[1]), axis=1)
    return Heatmap(np.maximum(1 - legs / (legs.max() or 1), 1e-4), _two_a_node(chances + chances.T))


def given_heat(instance: Instance, values: np.ndarray) -> Heatmap:
    heat = np.maximum(values.astype(np.float64), COLD)
    np.fill_diagonal(heat, COLD)
    if instance.distances.symmetric and instance.kind != "tsptw":
        heat = np.maximum(heat, heat.T)
    return Heatmap(heat, _two_a_node(heat))


def expected_legs(instance: Instance, legs: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """(nodes,): half of the two legs that `chances` expect of a node, less those to a depot."""
    return 0.5 * (chances * legs)[:, int(isinstance(instance, CVRP)) :].sum(axis=1)


def sparse_graph(
    legs: np.ndarray, heat: np.ndarray, threshold: float, knn: int | None
) -> np.ndarray:
    """A boolean matrix: the edges above the threshold, or those of either end's nearest nodes."""
    if knn is None:
        return heat > threshold
    tried = np.zeros(legs.shape, bool)
    np.put_along_axis(tried, nearest_nodes(legs, knn), True, axis=1)
    np.put_along_axis(tried.T, nearest_nodes(legs.T, knn), True, axis=1)
    return tried


def read_heatmaps(path: Path, instances: dict[int, Instance]) -> dict[str, np.ndarray]:
    """The heatmap of each instance, by digest. Instances are given by their position in the set."""
    with naming(path):
        arrays = read_arrays(path)
        if len(arrays) != 1 and "heat" not in arrays:
            raise InputError("it is not an npz with the array heat.")
    heat = arrays.get("heat", next(iter(arrays.values())))
    if heat.dtype.kind not in "biuf" or heat.ndim not in (2, 3):
        raise InputError(f"The heat in {path} must be numbers, (instances, nodes, nodes).")
    heat = heat[None] if heat.ndim == 2 else heat
    for position, instance in instances.items():
        if position >= len(heat):
            raise InputError(f"{path} has {len(heat):,} heatmap(s), none for instance {position}.")
        if heat.shape[1:] != (instance.nodes,) * 2:
            raise InputError(
                f"The heatmaps in {path} are {heat.shape[1]} by {heat.shape[2]}, but instance "
                f"{position} has {instance.nodes} nodes, the depot included."
            )
        if not ((heat[position] >= 0) & (heat[position] <= 1)).all():
            raise InputError(f"Heatmap {position} of {path} must be from 0 to 1, not logarithms.")
    return {instance.digest: heat[position].copy() for position, instance in instances.items()}


def _two_a_node(weights: np.ndarray) -> np.ndarray:
    return np.minimum(2 * weights / np.maximum(weights.sum(axis=1, keepdims=True), COLD), 1)
