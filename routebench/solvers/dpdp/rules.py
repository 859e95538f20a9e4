"""A score and a problem's constraints, as the `Rules` that the search follows."""

from typing import NamedTuple

import numpy as np

from routebench.problems import CVRP, TSPTW, Instance
from routebench.solvers.dpdp.kernels import CLOSED, LANES, MOVE, SCORE_RANGE, Rules
from routebench.solvers.dpdp.scores import Score

_COST_BITS = 40  # of a float's 53, which leaves room to add 8,192 legs
_TIME_NOISE = 1e-13  # of a window's end; below what the checker forgives


class _Resource(NamedTuple):
    use: np.ndarray  # (nodes, nodes), from row to column
    floor: np.ndarray
    ceiling: np.ndarray


def make_rules(
    instance: Instance,
    legs: np.ndarray,
    score: Score,
    tried: np.ndarray,
    dominance: bool = True,
    beyond: bool = False,
) -> Rules:
    """`tried` marks the edges of the graph. Those of node 0 are always in it.

    With `beyond` the others are allowed too, on the same scale, and the shorter score higher.
    """
    nodes, is_fleet = instance.nodes, isinstance(instance, CVRP)
    tried = tried.copy()
    tried[0, :] = tried[:, 0] = True  # so that a CVRP always has a solution
    largest_step = max(np.abs(score.gain).max(), np.abs(score.refill_gain).max())
    largest_step += 2 * score.full_room_worth.max()
    scale = SCORE_RANGE / (score.potential.sum() + nodes * largest_step or 1)

    def padded(values: np.ndarray, padding: int = 0, dtype: type = np.int32) -> np.ndarray:
        rows: np.ndarray = np.full((len(values), nodes + -nodes % LANES), padding, dtype)
        rows[:, :nodes] = values
        return rows

    def fixed(values: np.ndarray, padding: int = 0) -> np.ndarray:
        return padded(np.rint(values * scale), padding)

    gain = fixed(score.gain, -CLOSED)
    outside = -largest_step * scale * legs / (legs.max() or 1) if beyond else -CLOSED
    gain[:, :nodes] = np.where(tried, gain[:, :nodes], outside)
    # Visiting j loses its weights to and from unvisited customers, and its weight to the depot.
    loss_drop = fixed(score.potential + score.potential.T)
    first_loss = loss_drop[1:].sum(axis=0, dtype=np.int32) + fixed(score.potential[None, :, 0])[0]
    first_loss[0] = CLOSED
    np.fill_diagonal(loss_drop[:, :nodes], -CLOSED)  # which closes a node once it is visited
    # On a binary grid sums are exact, so equal costs tie whatever their order. Integers stay.
    grid = 2.0 ** (np.frexp(legs.max())[1] - _COST_BITS)
    costs = np.where(tried | beyond, np.rint(legs / grid) * grid, np.inf)

    resource = _resource(instance)
    moves_into = np.empty((nodes, nodes), MOVE)
    for name, values in (("cost", costs), ("use", resource.use), ("gain", gain[:, :nodes])):
        moves_into[name] = values.T
    latest = resource.floor.max() + resource.use.max(axis=1).sum()
    capacity = resource.ceiling[0] if is_fleet else min(resource.ceiling.max(), latest)
    by_deadline, latest_before = _look_ahead(resource, isinstance(instance, TSPTW))
    return Rules(
        gain,
        fixed(score.refill_gain, -CLOSED),
        first_loss,
        loss_drop,
        padded(
            score.full_room_worth[None] * scale / (capacity - resource.floor[0] or 1),
            dtype=np.float32,
        )[0],
        moves_into,
        resource.floor,
        resource.ceiling,
        by_deadline,
        latest_before,
        float(capacity),
        is_fleet,
        dominance,
        score.inherited,
    )


def _resource(instance: Instance) -> _Resource:
    nodes, zeros = instance.nodes, np.zeros(instance.nodes)
    if isinstance(instance, CVRP):
        demands = np.broadcast_to(instance.demands, (nodes, nodes))
        return _Resource(demands, zeros, zeros + instance.capacity)
    if not isinstance(instance, TSPTW):
        return _Resource(np.zeros((nodes, nodes)), zeros, zeros)
    windows, legs = instance.windows, instance.distances.matrix()
    decimals = windows.decimals(instance.distances)
    if decimals is None:
        closes = windows.closes + _TIME_NOISE * np.abs(windows.closes)
        return _Resource(legs + windows.service[:, None], windows.opens, closes)
    legs, service, opens, closes = (
        np.rint(times * 10**decimals)
        for times in (legs, windows.service, windows.opens, windows.closes)
    )
    return _Resource(legs + service[:, None], opens, closes)


def _look_ahead(resource: _Resource, has_deadlines: bool) -> tuple[np.ndarray, np.ndarray]:
    """A move is dropped if the most urgent customer left cannot be reached after it."""
    if not has_deadlines:
        return np.empty(0, np.uint64), resource.ceiling[None].copy()
    # Rounding and explicit matrices can make a detour quicker, so these are shortest paths.
    from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

    quickest = floyd_warshall(csgraph_from_dense(resource.use, null_value=np.inf))
    latest_before = np.minimum(resource.ceiling, resource.ceiling[:, None] - quickest.T)
    latest_before[0] = resource.ceiling
    by_deadline = 1 + resource.ceiling[1:].argsort(kind="stable").astype(np.uint64)
    return by_deadline, np.ascontiguousarray(latest_before)
