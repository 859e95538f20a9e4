"""String removal and reinsertion under annealing (Christiaens and Vanden Berghe, 2020), compiled.

A route is a row of `stops`: the depot, `sizes[route]` customers, the depot.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

_MEAN_REMOVED = 10
_LONGEST_STRING = 10
_OPENING_ODDS = 16  # one iteration in this many starts a new route, which greed hardly ever does
_OVERLOADED_NEIGHBOURS = 8  # a customer may overload only the routes of this many nearest
_PLACE_BITS = 12  # a route's number and a position in it each fit in these


class Problem(NamedTuple):
    legs: np.ndarray  # int32 (nodes, nodes), from row to column
    legs_into: np.ndarray  # its transpose
    demands: np.ndarray  # int64
    capacity: int
    most_over: int  # by which a route may exceed the capacity on the way
    near: np.ndarray  # uint16 (nodes, some): the node itself, then the nearest customers
    words: np.ndarray  # int64 (nodes,), random: a set of customers is known by their xor


class Pool(NamedTuple):
    """The routes of good solutions, the shortest for each set of customers, in a hash table."""

    keys: np.ndarray  # int64; 0 is an empty slot
    lengths: np.ndarray  # int64
    totals: np.ndarray  # int64: the length of the best solution that had the set
    stops: np.ndarray  # uint16 (slots, longest route + 2)


@njit(cache=True, inline="always")
def _draw(state: np.ndarray, below: int) -> int:
    """A whole number under `below`, from a 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64((state[0] >> np.uint64(32)) * np.uint64(below) >> np.uint64(32))


@njit(cache=True, inline="always")
def _length(legs: np.ndarray, stops: np.ndarray, route: int, size: int) -> int:
    total = 0
    for k in range(np.uint32(size + 1)):
        total += legs[stops[route, k], stops[route, k + np.uint32(1)]]
    return total


@njit(cache=True, inline="always")
def _remember(pool: Pool, key: int, length: int, total: int, stops: np.ndarray, route: int) -> None:
    """Of the sets that compete for a few slots, that from the worst solution gives way."""
    mask = len(pool.keys) - 1
    slot = key & mask
    for probe in range(4):
        other = (key + probe) & mask
        if pool.keys[other] == key:
            slot = other
            break
        slot = other if pool.totals[other] > pool.totals[slot] else slot
    is_new = pool.keys[slot] != key
    if total < pool.totals[slot] if is_new else length < pool.lengths[slot]:
        pool.keys[slot], pool.lengths[slot] = key, length
        for k in range(stops.shape[1]):
            pool.stops[slot, k] = stops[route, k]
    pool.totals[slot] = min(pool.totals[slot], total)


@njit(cache=True, inline="always")
def _cut_string(
    stops: np.ndarray,
    old_stops: np.ndarray,
    route: int,
    size: int,
    customer: int,
    longest: int,
    removed: np.ndarray,
    count: int,
    state: np.ndarray,
) -> int:
    """Moves a string through `customer` to `removed`; half the time a part inside it is spared."""
    place = 0
    for k in range(np.uint32(size + 2)):
        old_stops[route, k] = stops[route, k]
        place = k if stops[route, k] == customer else place
    cut = 1 + _draw(state, min(size, longest))
    spared = 1 + _draw(state, size - cut) if 1 < cut < size and _draw(state, 2) else 0
    earliest = max(1, place - cut - spared + 1)
    first = earliest + _draw(state, min(place, size - cut - spared + 1) - earliest + 1)
    gap, kept = first + 1 + _draw(state, cut - 1), first
    for k in range(first, size + 2):
        node = old_stops[route, np.uint32(k)]
        goes = (k < first + cut + spared) & ((k < gap) | (k >= gap + spared))
        stops[route, np.uint32(kept)] = removed[np.uint32(count)] = node
        kept, count = kept + (not goes), count + goes
    return cut


@njit(cache=True, inline="always")
def _sort(
    legs: np.ndarray, demands: np.ndarray, removed: np.ndarray, count: int, state: np.ndarray
) -> None:
    """At random, by falling demand, from far to near or the reverse. Keys stay in the high bits."""
    rule = _draw(state, 11)
    for k in range(np.uint32(count)):
        node = np.uint32(removed[k])
        key = _draw(state, 1 << 20) if rule < 4 else -demands[node]
        key = key if rule < 8 else -legs[0, node] if rule < 10 else legs[0, node]
        key = key << _PLACE_BITS | node
        for place in range(k):  # without a branch, which would be a coin toss
            removed[place], key = min(removed[place], key), max(removed[place], key)
        removed[k] = key


@njit(cache=True, inline="always")
def _cheapest_place(
    legs: np.ndarray, legs_into: np.ndarray, stops: np.ndarray, route: int, size: int, node: int
) -> int:
    """The detour, the route and the place after which `node` goes, packed in that order."""
    cheapest, before = 1 << 62, np.uint16(0)
    for place in range(np.uint32(size + 1)):
        after = stops[route, place + np.uint32(1)]
        extra = legs_into[node, before] + legs[node, after] - legs[before, after]
        cheapest, before = min(cheapest, np.int64(extra << 2 * _PLACE_BITS | place)), after
    return cheapest | route << _PLACE_BITS


@njit(cache=True)
def anneal(
    problem: Problem,
    stops: np.ndarray,
    best_stops: np.ndarray,
    best: int,
    hot: float,
    cold: float,
    penalty: float,
    iterations: int,
    seed: int,
    pool: Pool,
    pool_margin: int,
) -> tuple[int, int]:
    """Goes on from `stops`, in place. A solution shorter than `best` goes to `best_stops`.

    An overload costs `penalty` a unit. Routes without one go to the pool if their solution is
    within `pool_margin` of the best. Returns the best length, and how many iterations began with
    no overload.
    """
    legs, legs_into, demands, capacity, most_over, near, words = problem
    routes, nodes, state = len(stops), len(demands), np.full(1, seed, np.uint64)
    sizes, room = np.zeros(routes, np.uint32), np.full(routes, capacity)
    lengths, route_of = np.zeros(routes, np.int64), np.zeros(nodes, np.uint32)
    used = 0  # no route from this one on has customers
    for route in range(routes):
        while stops[route, sizes[route] + 1]:
            sizes[route] += 1
            customer = stops[route, sizes[route]]
            route_of[customer], room[route], used = (
                route,
                room[route] - demands[customer],
                route + 1,
            )
        lengths[route] = _length(legs, stops, route, sizes[route])
    overload, feasible = -np.minimum(room, 0).sum(), 0
    current = lengths.sum() + int(penalty * overload)
    longest_string = int(min(_LONGEST_STRING, max(1, (nodes - 1) / np.count_nonzero(sizes))))
    most_strings = int(4 * _MEAN_REMOVED / (1 + longest_string) - 0.5)

    # What an iteration needs to undo itself: the routes that it changed, as they were.
    changed, stamps = np.empty(routes, np.uint32), np.full(routes, -1)
    old_stops, old_sizes, old_room = stops.copy(), sizes.copy(), room.copy()
    removed, open_routes = np.empty(nodes, np.int64), np.empty(routes + 1, np.uint32)
    # Each insertion is a turn, and marks with its number the routes that are near its customer.
    is_near, turn = np.zeros(routes, np.int64), 0
    temperature, cooling = hot, (cold / hot) ** (1 / iterations)
    for iteration in range(iterations):
        temperature *= cooling
        limit = current - temperature * np.log((1 + _draw(state, 1 << 30)) / (1 << 30))
        total, over, touched, count = current - int(penalty * overload), overload, 0, 0
        feasible += not overload
        strings, centre = 1 + _draw(state, most_strings), 1 + _draw(state, nodes - 1)
        for rank in range(near.shape[1]):
            customer = near[centre, rank]
            route = route_of[customer]
            if stamps[route] == iteration:
                continue
            stamps[route], changed[touched], touched = iteration, route, touched + 1
            size = np.int64(sizes[route])
            cut = _cut_string(
                stops, old_stops, route, size, customer, longest_string, removed, count, state
            )
            for k in range(np.uint32(count), np.uint32(count + cut)):
                room[route] += demands[np.uint32(removed[k])]
            count += cut
            sizes[route], over = size - cut, over + min(old_room[route], 0) - min(room[route], 0)
            total += _length(legs, stops, route, size - cut) - lengths[route]
            if touched == strings:
                break

        _sort(legs, demands, removed, count, state)
        for k in range(count):
            node = np.uint32(removed[k] & (1 << _PLACE_BITS) - 1)
            candidates, turn = np.uint32(0), turn + 1
            for rank in range(np.uint32(min(_OVERLOADED_NEIGHBOURS, near.shape[1]))):
                is_near[route_of[near[node, rank]]] = turn
            for route in range(np.uint32(min(used + 1, routes))):
                open_routes[candidates] = route
                allowed = most_over * (is_near[route] == turn)
                candidates += np.uint32(room[route] + allowed >= demands[node])
            if not k and not _draw(state, _OPENING_ODDS):
                open_routes[0], candidates = sizes.argmin(), np.uint32(not sizes.min())
            cheapest = 1 << 62
            for candidate in range(candidates):
                route = open_routes[candidate]
                fine = int(penalty * min(max(demands[node] - room[route], 0), demands[node]))
                choice = _cheapest_place(legs, legs_into, stops, route, sizes[route], node)
                cheapest = min(cheapest, choice + (fine << 2 * _PLACE_BITS))
            total += cheapest >> 2 * _PLACE_BITS
            if total + penalty * over >= limit or not candidates:
                total = 1 << 62
                break
            route = np.uint32(cheapest >> _PLACE_BITS & (1 << _PLACE_BITS) - 1)
            place, size = cheapest & (1 << _PLACE_BITS) - 1, np.int64(sizes[route])
            if stamps[route] != iteration:
                stamps[route], changed[touched], touched = iteration, route, touched + 1
                for j in range(np.uint32(size + 2)):
                    old_stops[route, j] = stops[route, j]
            moving = np.uint16(node)
            for j in range(np.uint32(place + 1), np.uint32(size + 2)):
                stops[route, j], moving = moving, stops[route, j]
            stops[route, size + 2] = 0
            excess = min(max(demands[node] - room[route], 0), demands[node])
            total, over = total - int(penalty * excess), over + excess
            sizes[route], room[route] = size + 1, room[route] - demands[node]
            used = max(used, np.int64(route) + 1)

        total += int(penalty * over)
        if total >= limit:
            for k in range(touched):
                route = changed[k]
                sizes[route], room[route] = old_sizes[route], old_room[route]
                for j in range(sizes[route] + np.uint32(2)):
                    stops[route, j] = old_stops[route, j]
            continue
        is_pooled = total != current and total <= best + pool_margin
        for k in range(touched):
            route = changed[k]
            old_sizes[route], old_room[route] = sizes[route], room[route]
            lengths[route] = _length(legs, stops, route, sizes[route])
            for j in range(sizes[route]):
                route_of[stops[route, j + np.uint32(1)]] = route
        current, overload = total, over
        for route in range(used if is_pooled else 0):
            key = 0
            for j in range(sizes[route]):
                key ^= words[stops[route, j + np.uint32(1)]]
            if key and room[route] >= 0:
                _remember(pool, key, lengths[route], total, stops, route)
        if total < best and not overload:
            best = total
            for route in range(routes):
                for j in range(sizes[route] + np.uint32(2)):
                    best_stops[route, j] = stops[route, j]
    return best, feasible
