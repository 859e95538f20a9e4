"""A symmetric TSP as a graph. It needs only distances, and ignores their scale.

Candidate edges and most features come from Held and Karp's 1-trees, as LKH's candidates do. A few
of them a node hold nearly every optimal edge, also between clusters, where near neighbours fail.
"""

import numpy as np
from numba import njit

from routebench.problems import TSP
from routebench.solvers.classical.conditioning import capped_legs, typical_leg
from routebench.solvers.dpdp.features.graph import Graph, tour_graph

NODE_FEATURES = 4
EDGE_FEATURES = 11

_ASCENT_STEPS = np.geomspace(0.4, 0.004, 80)  # in typical legs
_NEAR = 5  # the mean distance to this many is a node's own scale


def build_graph(instance: TSP, degree: int, mirror: bool = False) -> Graph:
    """A reflection changes no distance, so `mirror` roots the 1-trees at another node instead."""
    legs = capped_legs(instance)
    legs /= typical_leg(legs)
    count = len(legs)
    np.fill_diagonal(legs, np.inf)
    closest = np.sort(legs, axis=1)[:, : min(_NEAR, count - 1)]
    scale = closest.mean(axis=1) + 0.1
    prices, alpha, usage = _ascend(legs, _ASCENT_STEPS, root=count - 1 if mirror else 0)

    rows = np.arange(count)[:, None]
    near = (alpha + 1e-3 * legs).argsort(axis=1, kind="stable")[:, : min(degree, count) - 1]
    is_near = np.zeros((count, count), bool)
    is_near[rows, near] = True
    unit = 0.5 * (scale[:, None] + scale[near])
    length, excess = legs[rows, near] / unit, alpha[rows, near] / unit
    priced = length + (prices[:, None] + prices[near]) / unit
    edges = [
        np.log(length + 0.1),
        np.arcsinh(priced),
        np.log1p(excess),
        np.log(excess + 0.01) / 2 + 1,
        np.log1p(alpha[rows, near]),
        *(2 * used[rows, near] - 0.5 for used in usage),
        np.log1p(np.arange(near.shape[1])) - 1,
        is_near[near, rows],
        (legs[rows, near][:, :, None] > closest[:, None]).mean(axis=2),
    ]
    nodes = [np.log(scale) - 0.5, np.arcsinh(prices / scale), 4 * (usage[1].sum(axis=1) - 2)]
    return tour_graph([*nodes, (usage[1] ** 2).sum(axis=1) - 1.5], edges, near, None)


@njit(cache=True)
def _ascend(
    legs: np.ndarray, steps: np.ndarray, root: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Subgradient ascent on node prices, towards a 1-tree in which every degree is two.

    Returns the prices; each edge's alpha, by which forcing it in lengthens the last 1-tree; and how
    often the trees of the first and of the second half used it.
    """
    count = len(legs)
    prices, momentum, usage = np.zeros(count), np.zeros(count), np.zeros((2, count, count))
    order, parents, reach = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    for number, step in enumerate(steps):
        prices += step * momentum
        _spanning_tree(legs, prices, root, order, parents, reach)
        used, excess = usage[2 * number // len(steps)], np.full(count, -2.0)
        ends = np.argsort(legs[root] + prices)[:2]
        for k in range(1, count + 1):
            a, b = (order[k], parents[k]) if k < count - 1 else (root, ends[k - count + 1])
            used[a, b] = used[b, a] = used[a, b] + 2 / len(steps)
            excess[a], excess[b] = excess[a] + 1, excess[b] + 1
        momentum = 0.7 * excess + 0.3 * momentum

    longest = np.full((count, count), -np.inf)  # on the tree's path between two nodes
    for k in range(1, count - 1):
        for earlier in order[:k]:
            found = max(longest[parents[k], earlier], reach[k])
            longest[order[k], earlier] = longest[earlier, order[k]] = found
    longest[root] = longest[:, root] = legs[root, ends[1]] + prices[root] + prices[ends[1]]
    return prices, np.maximum(legs + prices + prices.reshape(-1, 1) - longest, 0), usage


@njit(cache=True)
def _spanning_tree(
    legs: np.ndarray,
    prices: np.ndarray,
    root: int,
    order: np.ndarray,
    parents: np.ndarray,
    reach: np.ndarray,
) -> None:
    """Prim's, without `root`: node `order[k]` hangs on `parents[k]` by an edge `reach[k]` long."""
    size = len(legs) - 1
    for k in range(size):
        order[k], reach[k] = k + (k >= root), np.inf
    for done in range(1, size):
        last, nearest, shortest = order[done - 1], done, np.inf
        for k in range(np.uint32(done), np.uint32(size)):
            node = np.uint32(order[k])
            length = legs[last, node] + prices[last] + prices[node]
            parents[k] = last if length < reach[k] else parents[k]
            reach[k] = length = min(length, reach[k])
            nearest, shortest = (
                (np.int64(k) if length < shortest else nearest),
                min(length, shortest),
            )
        order[done], order[nearest] = order[nearest], order[done]
        parents[done], parents[nearest] = parents[nearest], parents[done]
        reach[done], reach[nearest] = reach[nearest], reach[done]
