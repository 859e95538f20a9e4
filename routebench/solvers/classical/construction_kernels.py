"""Compiled construction heuristics. Ties go to the lowest node number.

`table` is the distance matrix if `is_matrix`, and otherwise coordinates, which need no matrix.
"""

import numpy as np
from numba import njit

NEAREST, RANDOM, FARTHEST = 0, 1, 2


@njit(cache=True, inline="always")
def _leg(table: np.ndarray, is_matrix: bool, origin: int, target: int) -> float:
    if is_matrix:
        return table[origin, target]
    dx, dy = table[origin, 0] - table[target, 0], table[origin, 1] - table[target, 1]
    return np.sqrt(dx * dx + dy * dy)


@njit(cache=True)
def nearest_neighbor(
    table: np.ndarray, is_matrix: bool, demands: np.ndarray, capacity: int
) -> np.ndarray:
    """A walk from node 0, which it returns to whenever no customer fits."""
    left = np.arange(1, len(table))
    walk = np.zeros(2 * len(table), np.int64)
    length, room = 1, capacity
    for count in range(len(left), 0, -1):
        best = -1
        while best < 0:
            here, shortest = walk[length - 1], np.inf
            for k in range(count):
                node = left[k]
                leg = _leg(table, is_matrix, here, node)
                fits = leg <= shortest and demands[node] <= room
                if fits and (leg < shortest or node < left[best]):
                    best, shortest = k, leg
            if best < 0:
                length, room = length + 1, capacity
        walk[length], room = left[best], room - demands[left[best]]
        left[best] = left[count - 1]
        length += 1
    return walk[:length]


@njit(cache=True)
def insertion(table: np.ndarray, is_matrix: bool, rule: int) -> np.ndarray:
    """Inserts the node that `rule` picks where it lengthens the cycle least."""
    nodes = len(table)
    tour, legs = np.zeros(nodes + 1, np.int64), np.zeros(nodes)  # legs[k] leaves tour[k]
    to_tour, inserted = np.full(nodes, np.inf), np.zeros(nodes, np.bool_)
    node, longest = 0, 0.0
    if rule == FARTHEST:
        for origin in range(nodes):
            for target in range(nodes):
                leg = _leg(table, is_matrix, origin, target)
                if leg > longest:
                    node, longest = origin, leg
    tour[0] = tour[1] = node
    for size in range(1, nodes):
        last, node = node, size
        inserted[last] = True
        if rule != RANDOM:
            best = np.inf
            for other in range(nodes):
                if not inserted[other]:
                    to_tour[other] = min(to_tour[other], _leg(table, is_matrix, last, other))
                    key = to_tour[other] if rule == NEAREST else -to_tour[other]
                    if key < best:
                        node, best = other, key
        place, cheapest = 0, np.inf
        for k in range(size):
            detour = _leg(table, is_matrix, tour[k], node) + _leg(
                table, is_matrix, node, tour[k + 1]
            )
            if detour - legs[k] < cheapest:
                place, cheapest = k, detour - legs[k]
        for k in range(size, place, -1):
            tour[k + 1], legs[k] = tour[k], legs[k - 1]
        tour[place + 1] = node
        legs[place] = _leg(table, is_matrix, tour[place], node)
        legs[place + 1] = _leg(table, is_matrix, node, tour[place + 2])
    return tour[:nodes]


@njit(cache=True)
def join_routes(
    legs: np.ndarray, limits: np.ndarray, demands: np.ndarray, capacity: int
) -> np.ndarray:
    """Clarke and Wright: joins two routes at each pair of customers, by falling saving.

    Savings are taken in the bands between the falling `limits`. A pair that cannot be joined never
    can again, so most are dropped before their band is sorted.
    """
    nodes = len(demands)
    links = np.zeros((nodes, 2), np.int64)  # the two neighbours; the depot comes last
    far_end, load = np.arange(nodes), demands.copy()  # kept for the ends of routes only
    for band in range(len(limits) - 1):
        ends, pairs, losses = 1 + np.nonzero(links[1:, 1] == 0)[0], [], []
        for k, a in enumerate(ends):
            for b in ends[k + 1 :]:
                saving = legs[0, a] + legs[0, b] - legs[a, b]
                if limits[band] >= saving > limits[band + 1] and load[a] + load[b] <= capacity:
                    pairs.append((a, b))
                    losses.append(-saving)
        for pair in np.argsort(np.array(losses), kind="mergesort"):
            a, b = pairs[pair]
            if links[a, 1] or links[b, 1] or far_end[a] == b or load[a] + load[b] > capacity:
                continue
            links[a, 1 if links[a, 0] else 0], links[b, 1 if links[b, 0] else 0] = b, a
            end_a, end_b = far_end[a], far_end[b]
            far_end[end_a], far_end[end_b] = end_b, end_a
            load[end_a] = load[end_b] = load[a] + load[b]
    walk, length = np.zeros(2 * nodes, np.int64), 1
    for start in range(1, nodes):
        if links[start, 1] or far_end[start] < start:
            continue
        before, here = 0, start
        while here:
            walk[length], length = here, length + 1
            before, here = here, links[here, 0] + links[here, 1] - before
        length += 1
    return walk[:length]


@njit(cache=True)
def tsiligirides(
    legs: np.ndarray,
    prizes: np.ndarray,
    max_length: float,
    appeal: np.ndarray,
    order: np.ndarray,
    choices: int,
    draws: np.ndarray,
) -> np.ndarray:
    """The best of one tour for each row of `draws`, which has a uniform number for each step.

    A step takes one of the `choices` most appealing customers that fit, by appeal ** 4.
    `order` lists the nodes by falling appeal from each node.
    """
    nodes = len(legs)
    tour, best, best_prize = np.zeros(nodes, np.int64), np.zeros(1, np.int64), 0.0
    options, running = np.empty(choices, np.int64), np.empty(choices)
    for uniforms in draws:
        is_open, length, prize, size = prizes > 0, 0.0, 0.0, 1
        while True:
            here, count, total = tour[size - 1], 0, 0.0
            for rank in range(nodes):
                node = order[here, rank]
                if is_open[node] and length + legs[here, node] + legs[node, 0] <= max_length:
                    total += appeal[here, node] ** 4
                    options[count], running[count], count = node, total, count + 1
                    if count == choices:
                        break
            if not count:
                break
            pick = 0
            while pick < count - 1 and running[pick] < uniforms[size] * total:
                pick += 1
            node = options[pick]
            tour[size], is_open[node], size = node, False, size + 1
            length, prize = length + legs[here, node], prize + prizes[node]
        if prize > best_prize:
            best, best_prize = tour[:size].copy(), prize
    return best
