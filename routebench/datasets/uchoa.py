"""CVRP instances after the design of Uchoa et al. (2017), as the DPDP paper draws them.

The paper's generator is torch's. This one reads the same stream of float32 numbers from numpy's,
and rounds each coordinate to float32, so that an instance is the same on every machine.
"""

from collections.abc import Callable

import numpy as np

from routebench.problems import CVRP, Distances

_SIDE = 1000
_MOST_CLUSTERS = 8
_CLUSTER_RADIUS = 40  # the mean distance from a cluster's centre
# By demand class. Class 5 adds 50 in two quadrants, and class 6 mixes in class 4.
_LOWEST, _HIGHEST = np.array([1, 1, 5, 1, 50, 1, 1]), np.array([1, 10, 10, 100, 100, 50, 10])

Uniform = Callable[..., np.ndarray]


def draw_uchoa(
    random: np.random.RandomState, count: int, size: int, design: str
) -> Callable[[int], CVRP]:
    def uniform(*shape: int) -> np.ndarray:
        words = random.randint(0, 2**32, (count, *shape), dtype=np.uint32)
        return (words & 0xFFFFFF).astype(np.float32) / 2**24

    depot_class, depots = (uniform(1, 1) * 3).astype(int), uniform(1, 2) * _SIDE
    depots = np.select([depot_class == 0, depot_class == 1], [_SIDE / 2, 0], depots)
    layout, clusters = (uniform(1) * 3).astype(int), 3 + (uniform(1) * 6).astype(int)
    points = uniform(size, 2) * _SIDE
    is_clustered = (layout == 1) | ((layout == 2) & (np.arange(size) < size // 2))
    points = np.where(is_clustered[..., None], _clustered(uniform, clusters, size), points)
    demands = _demands(uniform, points, design)
    chance = uniform().astype(np.float64)
    stops = 3 + np.sqrt(66 * chance)  # of a route, on average
    if design == "original":  # triangular from 3 to 25, with its mode at 6
        stops = np.where(chance < 3 / 22, stops, 25 - np.sqrt((1 - chance) * 22 * 19))
    capacities = np.ceil(stops * demands.mean(axis=1)).astype(np.int64)
    return lambda k: CVRP(
        Distances(np.concatenate((depots[k], points[k]))),
        np.append(0, np.minimum(demands[k], capacities[k])),
        capacities[k],
    )


def _clustered(uniform: Uniform, clusters: np.ndarray, size: int) -> np.ndarray:
    """The first `size` candidates that fall inside the square."""
    centres, tries = uniform(_MOST_CLUSTERS, 2) * _SIDE, 2 * size
    rows = np.arange(len(centres))[:, None]
    while True:
        own = centres[rows, (uniform(tries) * clusters.astype(np.float32)).astype(int)]
        angle = 2 * np.pi * uniform(tries).astype(np.float64)
        radius = -_CLUSTER_RADIUS * np.log(np.maximum(uniform(tries).astype(np.float64), 1e-300))
        offsets = np.stack((radius * np.sin(angle), radius * np.cos(angle)), axis=-1)
        candidates = (own + offsets).astype(np.float32)
        outside = ((candidates < 0) | (candidates > _SIDE)).any(axis=-1)
        if outside.sum(axis=1).max() <= tries - size:
            return candidates[rows, outside.argsort(axis=1, kind="stable")[:, :size]]
        tries *= 2


def _demands(uniform: Uniform, points: np.ndarray, design: str) -> np.ndarray:
    kind = (uniform(1) * 7).astype(int)
    amount, mix, small_share = uniform(points.shape[1]), uniform(points.shape[1]), uniform(1)

    def between(lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
        return lowest + (amount * np.float32(highest - lowest + 1)).astype(np.int64)

    demands = between(_LOWEST[kind], _HIGHEST[kind])
    demands += 50 * ((kind == 5) & ((points < _SIDE / 2).sum(axis=-1) == 1))
    is_rare = mix > small_share * 0.25 + 0.70
    is_large = is_rare if design == "original" else ~is_rare
    return np.where((kind == 6) & is_large, between(_LOWEST[4], _HIGHEST[4]), demands)
