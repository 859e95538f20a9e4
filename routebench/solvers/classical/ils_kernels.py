"""Iterated local search for a path through some of the nodes, compiled.

The path runs from node 0 to the last node, and distances are symmetric. `path[:size]` lists it,
and `place[node]` is a node's position in it, or -1.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

_LONGEST_SHIFT = 3  # nodes that an Or-opt move carries


class Problem(NamedTuple):
    """The fields of `PrizeModel`, with the end of the path as a node of its own."""

    legs: np.ndarray
    length_cost: float
    forfeits: np.ndarray
    max_length: float
    prizes: np.ndarray
    min_prize: float
    near: np.ndarray  # (nodes, some): the nearest other nodes first
    noise: float  # a change of length below this is rounding


class _Work(NamedTuple):
    path: np.ndarray
    place: np.ndarray
    unsettled: np.ndarray  # bool: a move around this node may shorten the path
    held: np.ndarray  # bool: the kick put it in or out, which the first repair leaves so
    detour: np.ndarray  # of the cheapest insertion of a node that is out
    after: np.ndarray  # the node behind which that insertion is
    outside: np.ndarray  # the nodes that are out


@njit(cache=True)
def search(
    problem: Problem,
    current: np.ndarray,
    best: np.ndarray,
    temperatures: np.ndarray,
    longest_kick: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """One kick and descent for each temperature. Returns the current and the best path.

    The paths given need not be feasible; after one iteration both are.
    """
    np.random.seed(seed)
    nodes = len(problem.legs)
    work = _Work(
        np.empty(nodes, np.int64),
        np.empty(nodes, np.int64),
        np.ones(nodes, np.bool_),
        np.zeros(nodes, np.bool_),
        np.empty(nodes),
        np.empty(nodes, np.int64),
        np.empty(nodes, np.int64),
    )
    current_loss, best_loss = loss(problem, current), loss(problem, best)
    for temperature in temperatures:
        size = len(current)
        work.place[:] = -1
        for k in range(size):
            work.path[k], work.place[current[k]] = current[k], k
        size = _descend(problem, work, _kick(problem, work, size, longest_kick))
        found = loss(problem, work.path[:size])
        if found < current_loss - temperature * np.log(1 - np.random.random()):
            current, current_loss = work.path[:size].copy(), found
            if found < best_loss:
                best, best_loss = current, found
    return current, best


@njit(cache=True)
def loss(problem: Problem, path: np.ndarray) -> float:
    """Less the sum of all forfeits; infinite for a path that breaks a limit."""
    length, prize, kept = _totals(problem, path)
    if length > problem.max_length or (prize < problem.min_prize and len(path) < len(problem.legs)):
        return np.inf
    return problem.length_cost * length - kept


@njit(cache=True)
def _totals(problem: Problem, path: np.ndarray) -> tuple[float, float, float]:
    length = prize = kept = 0.0
    for k in range(1, len(path)):
        length += problem.legs[path[k - 1], path[k]]
        prize += problem.prizes[path[k]]
        kept += problem.forfeits[path[k]]
    return length, prize, kept


@njit(cache=True)
def _kick(problem: Problem, work: _Work, size: int, longest: int) -> int:
    """Cuts out a stretch of the path, or forces in a group of neighbours, or does both."""
    path, nodes, draw = work.path, len(problem.legs), np.random.random()
    forced = np.random.randint(1, nodes - 1)
    if size > 2 and (draw < 0.6 or size == nodes):
        count = 1 + int(min(longest, size - 2) * np.random.random() ** 2)
        first = np.random.randint(1, size - count)
        for _ in range(count):
            work.held[path[first]] = True
            size = _remove(work, size, first)
    if draw > 0.3:
        for _ in range(8):
            forced = forced if work.place[forced] < 0 else np.random.randint(1, nodes - 1)
        count = 1 + int(longest * np.random.random() ** 2)
        for k in range(min(count, problem.near.shape[1])):
            node = problem.near[forced, k - 1] if k else forced
            if work.place[node] < 0:
                _price_insertion(problem, work, size, node)
                size = _insert(work, size, node)
                work.held[node] = True
    return size


@njit(cache=True)
def _descend(problem: Problem, work: _Work, size: int) -> int:
    kicked = True
    while True:
        shortened = _shorten(problem, work, size)
        fewer = _drop(problem, work, size)
        if fewer < size:
            _shorten(problem, work, fewer)
        more = _add(problem, work, fewer)
        if not kicked and not shortened and size == fewer == more:
            return size
        size, kicked = more, False
        work.held[:] = False


@njit(cache=True)
def _drop(problem: Problem, work: _Work, size: int) -> int:
    """Removes the least valuable nodes while the path is too long, then those that do not pay."""
    path, legs = work.path, problem.legs
    length, prize, _ = _totals(problem, path[:size])
    while size > 2:
        too_long = length > problem.max_length
        chosen, chosen_saving, lowest = 0, 0.0, np.inf
        for k in range(1, size - 1):
            before, node, after = path[k - 1], path[k], path[k + 1]
            saving = legs[before, node] + legs[node, after] - legs[before, after]
            if too_long:
                worth = problem.forfeits[node] / max(saving, problem.noise)
                worth = 1e100 * (1 + worth) if work.held[node] else worth
            else:
                worth = problem.forfeits[node] - problem.length_cost * (saving - problem.noise)
                spare = prize - problem.prizes[node] > problem.min_prize or problem.min_prize <= 0
                if worth >= 0 or work.held[node] or not spare or saving < 0:
                    continue
            if worth < lowest:
                chosen, chosen_saving, lowest = k, saving, worth
        if not chosen:
            break
        length, prize = length - chosen_saving, prize - problem.prizes[path[chosen]]
        size = _remove(work, size, chosen)
    return size


@njit(cache=True)
def _add(problem: Problem, work: _Work, size: int) -> int:
    """Inserts nodes while one pays and fits, or while prize is owed."""
    legs, detour, outside = problem.legs, work.detour, work.outside
    length, prize, _ = _totals(problem, work.path[:size])
    count = 0
    for node in range(len(legs)):
        if work.place[node] < 0 and not work.held[node]:
            _price_insertion(problem, work, size, node)
            outside[count], count = node, count + 1
    while count:
        chosen, highest = -1, -np.inf
        for k in range(count):
            node = outside[k]
            gain = problem.forfeits[node] - problem.length_cost * (detour[node] + problem.noise)
            if length + detour[node] > problem.max_length:
                continue
            if gain > 0:
                merit = problem.forfeits[node] / max(detour[node], problem.noise)
            elif prize < problem.min_prize and problem.prizes[node] > 0:
                merit = gain / min(problem.prizes[node], problem.min_prize - prize)
            else:
                continue
            if merit > highest:
                chosen, highest = k, merit
        if chosen < 0:
            break
        new, count = outside[chosen], count - 1
        outside[chosen] = outside[count]
        length, prize = length + detour[new], prize + problem.prizes[new]
        size = _insert(work, size, new)
        before, after = work.after[new], work.path[work.place[new] + 1]
        for k in range(count):
            node = outside[k]
            if work.after[node] == before:  # its edge is gone
                _price_insertion(problem, work, size, node)
                continue
            for left, right in ((before, new), (new, after)):
                extra = legs[left, node] + legs[right, node] - legs[left, right]
                if extra < detour[node]:
                    detour[node], work.after[node] = extra, left
    return size


@njit(cache=True, inline="always")
def _price_insertion(problem: Problem, work: _Work, size: int, node: int) -> None:
    path, legs = work.path, problem.legs
    cheapest, where = np.inf, 0
    for k in range(size - 1):
        extra = legs[node, path[k]] + legs[node, path[k + 1]] - legs[path[k], path[k + 1]]
        if extra < cheapest:
            cheapest, where = extra, k
    work.detour[node], work.after[node] = cheapest, path[where]


@njit(cache=True, inline="always")
def _insert(work: _Work, size: int, node: int) -> int:
    path, position = work.path, work.place[work.after[node]] + 1
    for k in range(size, position, -1):
        path[k] = path[k - 1]
        work.place[path[k]] = k
    path[position], work.place[node] = node, position
    for k in range(position - 1, position + 2):
        work.unsettled[path[k]] = True
    return size + 1


@njit(cache=True, inline="always")
def _remove(work: _Work, size: int, position: int) -> int:
    path = work.path
    work.place[path[position]] = -1
    for k in range(position, size - 1):
        path[k] = path[k + 1]
        work.place[path[k]] = k
    work.unsettled[path[position - 1]] = work.unsettled[path[position]] = True
    return size - 1


@njit(cache=True, inline="always")
def _reverse(work: _Work, first: int, last: int) -> None:
    path, place = work.path, work.place
    for k in (first - 1, first, last, last + 1):
        work.unsettled[path[k]] = True
    while first < last:
        path[first], path[last] = path[last], path[first]
        place[path[first]], place[path[last]] = first, last
        first, last = first + 1, last - 1


@njit(cache=True)
def _shorten(problem: Problem, work: _Work, size: int) -> bool:
    """2-opt and Or-opt around the unsettled nodes. Returns whether it made a move."""
    moved, again = False, True
    while again:
        again = False
        for k in range(size):
            if work.unsettled[work.path[k]]:
                work.unsettled[work.path[k]] = False
                if _move_at(problem, work, size, k):
                    moved = again = True
    return moved


@njit(cache=True)
def _move_at(problem: Problem, work: _Work, size: int, i: int) -> bool:
    """Makes the first move that gives the node at position `i` a nearer neighbour."""
    path, legs, a = work.path, problem.legs, work.path[i]
    for way in (1, -1):
        if not 0 <= i + way < size:
            continue
        b = path[i + way]
        for rank in range(problem.near.shape[1]):
            c = problem.near[a, rank]
            opened, j = legs[a, b] - legs[a, c], work.place[c]
            if opened <= 0:
                break
            if j < 0:
                continue
            if 0 <= j + way < size:
                d = path[j + way]
                if opened + legs[c, d] - legs[b, d] > problem.noise:
                    _reverse(work, min(i, j) + (way > 0), max(i, j) - (way < 0))
                    return True
            # Or-opt: the stretch from a to z, which leads away from b, goes between c and d.
            for end in range(i, i - way * _LONGEST_SHIFT, -way):
                if not 0 < end < size - 1 or end == j:
                    break
                z, y = path[end], path[end - way]
                first, last = min(i, end), max(i, end)
                for m in (j - 1, j + 1):
                    if not 0 <= m < size or first <= m <= last:
                        continue
                    d = path[m]
                    if opened + legs[z, y] + legs[c, d] - legs[y, b] - legs[z, d] > problem.noise:
                        _shift(work, first, last, min(j, m), turned=(j < m) != (i == first))
                        return True
    return False


@njit(cache=True)
def _shift(work: _Work, first: int, last: int, behind: int, turned: bool) -> None:
    """Moves the stretch from `first` to `last` to just after position `behind`."""
    if not turned:
        _reverse(work, first, last)
    if behind > last:
        _reverse(work, last + 1, behind)
        _reverse(work, first, behind)
    else:
        _reverse(work, behind + 1, first - 1)
        _reverse(work, behind + 1, last)
