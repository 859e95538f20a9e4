"""A near-optimal tour in milliseconds."""

from dataclasses import replace

import numpy as np
from numba import njit

from routebench.problems import Tour
from routebench.solvers.classical.conditioning import nearest_nodes, typical_leg
from routebench.solvers.interface import Context

_NEIGHBOURS = 10
_KICKS_A_NODE = 60
_LONGEST_KICK = 40
_KICKS_AT_ONCE = 250  # between looks at the clock
_SHAKEN = 100  # nodes in a row, at most
# The mean excess that a kick may leave among 100 nodes, where a typical leg is 100. With more nodes
# such excesses add up, so each must be smaller.
_WARMTH = 55
_GAIN = 1e-6  # above the rounding of the longest leg


def short_tour(costs: np.ndarray, context: Context) -> Tour:
    """One round from the nodes in order, within half of the time."""
    half = replace(context, time_limit=context.time_limit and context.time_limit / 2)
    return improve_tour(costs, list(range(len(costs))), _KICKS_A_NODE * len(costs), half)


def improve_tour(costs: np.ndarray, start: Tour, kicks: int | None, context: Context) -> Tour:
    """Iterated local search with 2-opt and 3-opt moves, on a symmetric matrix.

    It goes on from a longer tour now and then, and each round after the first starts from the best
    one, shaken.
    """
    nodes = len(costs)
    if nodes < 8:
        return start
    costs = costs * min(100 / typical_leg(costs), 1e9 / (costs.max() or 1))
    near, random = nearest_nodes(costs, _NEIGHBOURS), np.random.default_rng(context.seed)
    longest, round_length = min(_LONGEST_KICK, (nodes - 2) // 2), _KICKS_A_NODE * nodes

    def length(tour: np.ndarray) -> float:
        return costs[tour, np.roll(tour, -1)].sum()

    tour = best = np.array(start)
    done, shaken_at = 0, round_length
    while done != kicks and context.remaining():
        if done >= shaken_at:
            tour, shaken_at = np.roll(best, random.integers(nodes)), done + round_length
            random.shuffle(tour[: min(nodes // 2, _SHAKEN)])
        count = min(_KICKS_AT_ONCE, (kicks or 10**18) - done)
        draws = random.integers([0, 1, 1], [nodes, longest + 1, longest + 1], (count, 3))
        allowed = random.exponential(_WARMTH * min(1, 10 / nodes**0.5), count)
        tour, shortest = _search(costs, near, tour.copy(), draws, allowed)
        done += count
        if length(shortest) < length(best) - _GAIN:
            best = shortest
            context.report(best.tolist())
    return best.tolist()


@njit(cache=True, inline="always")
def _step(tour: np.ndarray, place: np.ndarray, node: int, direction: int) -> int:
    k = place[node] + direction
    return tour[0 if k == len(tour) else k]


@njit(cache=True)
def _exchange(tour: np.ndarray, place: np.ndarray, a: int, b: int, c: int, d: int) -> None:
    """Replaces the edges (a, b) and (c, d), which run the same way, by (a, c) and (b, d)."""
    nodes = len(tour)
    i, j = (place[b], place[c]) if _step(tour, place, a, 1) == b else (place[a], place[d])
    span = (j - i) % nodes + 1
    if 2 * span > nodes:  # reversing the rest gives the same cycle
        i, j, span = (j + 1) % nodes, (i - 1) % nodes, nodes - span
    for _ in range(span // 2):
        tour[i], tour[j] = tour[j], tour[i]
        place[tour[i]], place[tour[j]] = i, j
        i, j = (0 if i == nodes - 1 else i + 1), (nodes - 1 if j == 0 else j - 1)


@njit(cache=True)
def _improve(
    costs: np.ndarray, near: np.ndarray, tour: np.ndarray, place: np.ndarray, a: int
) -> tuple[float, tuple[int, int, int, int, int, int]]:
    """Makes the first 2-opt or 3-opt move that shortens an edge of `a`; gives its gain and ends."""
    for direction in (1, -1):
        b = _step(tour, place, a, direction)
        for c in near[a]:
            opened = costs[a, b] - costs[a, c]
            if opened <= 0:
                break
            d = _step(tour, place, c, direction)
            if c == b or d == a:
                continue
            gain = opened + costs[c, d] - costs[b, d]
            if gain > _GAIN:
                _exchange(tour, place, a, b, c, d)
                return gain, (a, b, c, d, a, a)
            # Go on from the 2-opt move without making it: its edge (b, d) gives way to (d, e).
            reach = (place[c] - place[b]) * direction % len(tour)
            for e in near[d]:
                still_open = opened + costs[c, d] - costs[d, e]
                if still_open <= 0:
                    break
                if (e == a) | (e == b) | (e == c):
                    continue
                is_reversed = (place[e] - place[b]) * direction % len(tour) <= reach
                f = _step(tour, place, e, direction if is_reversed else -direction)
                gain = still_open + costs[e, f] - costs[f, b]
                if f != d and gain > _GAIN:
                    _exchange(tour, place, a, b, c, d)
                    _exchange(tour, place, d, b, e, f)
                    return gain, (a, b, c, d, e, f)
    return 0.0, (a, a, a, a, a, a)


@njit(cache=True)
def _search(
    costs: np.ndarray, near: np.ndarray, tour: np.ndarray, kicks: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The tour to go on from, and the shortest. A kick stays if it adds at most the `allowed`."""
    nodes = len(costs)
    place, kept, best = np.empty(nodes, np.int64), tour.copy(), tour.copy()
    for k in range(nodes):
        place[tour[k]] = k
    pending, is_pending, count = np.arange(nodes), np.ones(nodes, np.bool_), nodes
    excess = above_best = 0.0  # the tour's length less the kept one's, and that less the best's
    for kick, (start, first, second) in enumerate(kicks):
        while count:
            gain, ends = _improve(costs, near, tour, place, pending[count - 1])
            excess -= gain
            if not gain:
                count -= 1
                is_pending[pending[count]] = False
            for node in ends:
                if gain and not is_pending[node]:
                    pending[count], is_pending[node], count = node, True, count + 1
        stays = excess <= allowed[kick]
        for k in range(nodes):
            kept[k] = tour[k] = tour[k] if stays else kept[k]
            place[tour[k]] = k
        above_best += excess * stays
        if above_best < -_GAIN:
            best[:], above_best = kept, 0.0
        # A double bridge: the stretches b..c and d..e change places between a and f.
        a, b = tour[start], tour[(start + 1) % nodes]
        c, d = tour[(start + first) % nodes], tour[(start + first + 1) % nodes]
        e, f = tour[(start + first + second) % nodes], tour[(start + first + second + 1) % nodes]
        excess = costs[a, d] + costs[e, b] + costs[c, f] - costs[a, b] - costs[c, d] - costs[e, f]
        _exchange(tour, place, a, b, e, f)
        _exchange(tour, place, a, e, d, c)
        _exchange(tour, place, e, c, b, f)
        for node in (a, b, c, d, e, f):
            if not is_pending[node]:
                pending[count], is_pending[node], count = node, True, count + 1
    return kept, best
