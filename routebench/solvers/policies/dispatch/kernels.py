"""Annealing by ruin and recreate, for routes that leave now or in a later epoch.

Times count from now. A route may leave now if all its requests are open: it then costs
`Terms.weight` times its length, less their prizes. It may leave later, at its latest release, if
none is due before that, and costs its length. An optional request may be left out.

A row of `stops` is the depot, a route and the depot again. Node 0 is the depot.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

_TIMES = [(name, np.int32) for name in ("opens", "closes", "service", "release", "due")]
NODE = np.dtype([*_TIMES, ("optional", np.int32), ("demand", np.int64), ("prize", np.float64)])
# For a stop: the next leg; when its service ends, and how long after the departure if there were no
# waiting; and the latest start of its service that keeps the rest in time.
STOP = np.dtype([(name, np.int32) for name in ("node", "leg", "ends", "busy", "latest")])
_ROUTE = np.dtype(
    [(name, np.int64) for name in ("size", "room", "release", "due", "stamp")]
    + [(name, np.float64) for name in ("length", "prize", "cost")]
)

_MEAN_REMOVED = 10
_LONGEST_STRING = 10
_WHOLE_ROUTE_CHANCE = 0.05
_MOST_TRIED = 25  # of the requests that are left out, in one iteration
_NEVER = 1e18


class Terms(NamedTuple):
    capacity: int
    wait: int  # the earliest departure that is later
    weight: float
    either: bool  # whether a route that can leave now might cost less later
    lure: float  # the most by which an optional request may lose at first, to start a route


@njit(cache=True, inline="always")
def _below(count: int) -> int:
    return int(np.random.random() * count)


@njit(cache=True, inline="always")
def _refresh(
    legs: np.ndarray, nodes: Any, terms: Terms, stops: Any, routes: Any, route: int
) -> float:
    """Derives all else from a route's nodes and size. Returns the change in its cost."""
    row, clock, busy, late = routes[route], 0, 0, False
    room, release, due, length, prize = terms.capacity, 0, 1 << 30, 0, 0.0
    for k in range(1, row.size + 2):
        before, stop = stops[route, k - 1], stops[route, k]
        node = nodes[stop.node]
        before.leg = leg = legs[before.node, stop.node]
        clock = max(clock + leg, node.opens)
        late |= clock > node.closes  # a removal can do that, as detours may be shortcuts
        clock, busy = clock + node.service, busy + leg + node.service
        stop.ends, stop.busy = clock, busy
        room, length, prize = room - node.demand, length + leg, prize + node.prize
        release, due = max(release, node.release), min(due, node.due)
    latest = stops[route, row.size + 1].latest = nodes[0].closes
    for k in range(row.size, -1, -1):
        stop = stops[route, k]
        node = nodes[stop.node]
        stop.latest = latest = min(node.closes, latest - stop.leg - node.service)
    row.room, row.release, row.due = room, release, min(due, latest)
    row.length, row.prize = length, prize
    now = terms.weight * length - prize if release == 0 else _NEVER
    later = length if max(release, terms.wait) <= row.due else _NEVER
    earlier_cost, row.cost = row.cost, _NEVER if late else min(now, later)
    return row.cost - earlier_cost


@njit(cache=True, inline="always")
def _cheapest_place(
    legs: np.ndarray,
    legs_into: np.ndarray,
    nodes: Any,
    terms: Terms,
    stops: Any,
    routes: Any,
    used: int,
    request: np.uint32,
    bound: float,
) -> tuple[int, int]:
    """The route and the position after which it adds least, if under `bound`; otherwise -1."""
    new, best_route, best_place, met_empty = nodes[request], -1, 0, False
    opens, closes, service = new.opens, new.closes, new.service
    for route in range(np.uint32(min(used + 1, len(routes)))):
        row = routes[route]
        release, due = max(row.release, new.release), min(row.due, new.due)
        if row.room < new.demand or release > due or (met_empty and not row.size):
            continue
        met_empty |= not row.size
        for is_later in range(int(release > 0), 1 + int(release > 0 or terms.either)):
            leaves = max(release, terms.wait) * is_later
            weight = 1.0 if is_later else terms.weight
            base = weight * row.length - row.cost - (0.0 if is_later else row.prize + new.prize)
            longest = (bound - base) / weight  # the detour that would still be an improvement
            for place in range(np.uint32(row.size + 1 if leaves <= due else 0)):
                before, after = stops[route, place], stops[route, place + np.uint32(1)]
                there = legs_into[request, np.uint32(before.node)]
                onward = legs[request, np.uint32(after.node)]
                start = max(max(before.ends, leaves + before.busy) + there, opens)
                detour = there + onward - before.leg
                fits = (start <= closes) & (start + service + onward <= after.latest)
                # It overlooks one place in a hundred, which varies the search.
                if fits & (detour < longest) and (not row.size or np.random.random() > 0.01):
                    longest, best_route, best_place = detour, np.int64(route), np.int64(place)
                    bound = base + weight * detour
    return best_route, best_place


@njit(cache=True, inline="always")
def _cut_string(
    stops: Any, route: int, size: int, request: int, whole: bool, removed: np.ndarray, count: int
) -> int:
    """Moves a string through `request` to `removed`; half the time a part inside it is spared."""
    place = 1
    while stops[route, place].node != request:
        place += 1
    cut = size if whole else 1 + _below(min(size, _LONGEST_STRING))
    spared = 1 + _below(size - cut) if 1 < cut < size and _below(2) else 0
    earliest = max(1, place - cut - spared + 1)
    first = earliest + _below(min(place, size - cut - spared + 1) - earliest + 1)
    gap, kept = first + 1 + _below(cut - 1), first
    for k in range(first, size + 2):
        if k < first + cut + spared and not gap <= k < gap + spared:
            removed[count], count = stops[route, k].node, count + 1
        else:
            stops[route, kept].node, kept = stops[route, k].node, kept + 1
    return cut


@njit(cache=True, inline="always")
def _sort(legs: np.ndarray, nodes: Any, removed: np.ndarray, keys: np.ndarray, count: int) -> None:
    """The order of insertion: required requests first, then by one of several rules."""
    rule = _below(14)
    for k in range(count):
        request, node, place = removed[k], nodes[removed[k]], k
        key = float(node.closes - node.opens if rule < 12 else node.closes)
        key = key if rule >= 10 else legs[0, request] * (-1.0 if rule < 9 else 1.0)
        key = key if rule >= 7 else -float(node.demand) if rule >= 5 else np.random.random()
        key += 1e13 * node.optional
        while place and keys[place - 1] > key:
            keys[place], removed[place], place = keys[place - 1], removed[place - 1], place - 1
        keys[place], removed[place] = key, request


@njit(cache=True, nogil=True)
def anneal(
    legs: np.ndarray,
    legs_into: np.ndarray,
    near: np.ndarray,
    nodes: Any,
    terms: Terms,
    plans: np.ndarray,
    best: float,
    hot: float,
    cold: float,
    iterations: int,
    seed: int,
) -> float:
    """Goes on from `plans[0]`, in place, and keeps in `plans[1]` any plan that is under `best`.

    A plan is (routes, longest route + 2) nodes, and may lack requests at first. `near` has for
    each request itself and its neighbours. Returns the best cost.
    """
    np.random.seed(seed)
    plan, count_of_nodes = plans[0], len(nodes)
    stops, routes = np.zeros(plan.shape, STOP), np.zeros(len(plan), _ROUTE)
    route_of, used, current = np.full(count_of_nodes, -1), 0, 0.0
    for route in range(len(plan)):
        row = routes[route]
        while plan[route, row.size + 1]:
            row.size, used = row.size + 1, route + 1
            stops[route, row.size].node = plan[route, row.size]
            route_of[plan[route, row.size]] = route
        row.stamp = -2
        current += _refresh(legs, nodes, terms, stops, routes, route)
    changed, keys = np.empty(len(plan), np.int64), np.empty(count_of_nodes)
    removed = np.empty(count_of_nodes, np.int64)
    temperature, cooling = hot, (cold / hot) ** (1 / max(1, iterations))

    for iteration in range(-1 if best == np.inf else 0, iterations):
        total, touched, count = current, 0, 0
        if iteration < 0:  # completes the plan
            limit = np.inf
            for request in range(1, count_of_nodes):
                removed[count] = request
                count += route_of[request] < 0
        else:
            temperature *= cooling
            limit = current - temperature * np.log(1 - np.random.random())
            strings = 1 + _below(int(4 * _MEAN_REMOVED / (1 + _LONGEST_STRING) + 0.5))
            waiting = 1 + _below(_MOST_TRIED)
            for request in near[1 + _below(count_of_nodes - 1)]:
                route = route_of[request]
                if route < 0:
                    removed[count] = request
                    count, waiting = count + (waiting > 0), waiting - 1
                elif routes[route].stamp != iteration:
                    row = routes[route]
                    row.stamp, changed[touched], touched = iteration, route, touched + 1
                    whole = touched == 1 and np.random.random() < _WHOLE_ROUTE_CHANCE
                    cut = _cut_string(stops, route, row.size, request, whole, removed, count)
                    row.size, count = row.size - cut, count + cut
                    total += _refresh(legs, nodes, terms, stops, routes, route)
                    if touched == strings:
                        break

        _sort(legs, nodes, removed, keys, count)
        lure = terms.lure * np.random.random() ** 2 * (np.random.random() < 0.9)
        for request in removed[:count]:
            # Without prizes an insertion only adds, so most iterations can be given up early.
            if total >= (_NEVER / 2 if terms.either else limit):
                break
            bound = lure if nodes[request].optional else _NEVER
            route, place = _cheapest_place(
                legs, legs_into, nodes, terms, stops, routes, used, np.uint32(request), bound
            )
            if route < 0:
                continue
            row = routes[route]
            if row.stamp != iteration:
                row.stamp, changed[touched], touched = iteration, route, touched + 1
            row.size, used = row.size + 1, max(used, route + 1)
            for k in range(row.size + 1, place + 1, -1):
                stops[route, k].node = stops[route, k - 1].node
            stops[route, place + 1].node = request
            added = _refresh(legs, nodes, terms, stops, routes, route)
            total += added
            lure *= 0.15 if added > 0 and nodes[request].optional else 1.0

        if total >= limit:
            for route in changed[:touched]:
                size = 0
                while plan[route, size + 1]:
                    size += 1
                    stops[route, size].node = plan[route, size]
                stops[route, size + 1].node, routes[route].size = 0, size
                _refresh(legs, nodes, terms, stops, routes, route)
            continue
        current = total
        for request in removed[:count]:
            route_of[request] = -1
        for route in changed[:touched]:
            for k in range(1, routes[route].size + 2):
                plan[route, k] = stops[route, k].node
                route_of[stops[route, k].node] = route
        if total < best - 1e-6:
            best, plans[1, used:, 1] = total, 0
            for route in range(used):
                for k in range(1, routes[route].size + 2):
                    plans[1, route, k] = plan[route, k]
    return best


@njit(cache=True, nogil=True)
def departures(legs: np.ndarray, nodes: Any, terms: Terms, plan: np.ndarray) -> np.ndarray:
    """When each route of a plan leaves: 0 for now."""
    stops, routes = np.zeros(plan.shape, STOP), np.zeros(len(plan), _ROUTE)
    times = np.zeros(len(plan), np.int64)
    for route in range(len(plan)):
        row = routes[route]
        while plan[route, row.size + 1]:
            row.size += 1
            stops[route, row.size].node = plan[route, row.size]
        _refresh(legs, nodes, terms, stops, routes, route)
        if row.release or row.cost < terms.weight * row.length - row.prize:
            times[route] = max(row.release, terms.wait)
    return times
