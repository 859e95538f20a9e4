"""Compiled searches for inequalities that a fractional solution violates.

Each takes the solution as a symmetric (nodes, nodes) matrix `x`, and gives node sets as the rows
of a boolean matrix.
"""

import numpy as np
from numba import njit

_ZERO = 1e-7
_VIOLATION = 1e-4


@njit(cache=True)
def _components(linked: np.ndarray) -> tuple[np.ndarray, int]:
    nodes = len(linked)
    label, stack, count = np.full(nodes, -1), np.empty(nodes, np.int64), 0
    for root in range(nodes):
        if label[root] >= 0:
            continue
        label[root], stack[0], size = count, root, 1
        while size:
            size -= 1
            here = stack[size]
            for node in range(nodes):
                if linked[here, node] and label[node] < 0:
                    label[node], stack[size] = count, node
                    size += 1
        count += 1
    return label, count


@njit(cache=True)
def subtours(x: np.ndarray) -> np.ndarray:
    """Sets that fewer than two edges leave: the components, or else Stoer and Wagner's cuts."""
    nodes = len(x)
    found, count = np.zeros((nodes, nodes), np.bool_), 0
    label, parts = _components(x > _ZERO)
    if parts > 1:
        for node in range(nodes):
            found[label[node], node] = True
        return found[:parts]
    label, parts = _components(x > 1 - _ZERO)  # no violated set needs to cut a whole edge
    weight = np.zeros((parts, parts))
    for i in range(nodes):
        for j in range(nodes):
            weight[label[i], label[j]] += x[i, j]
    merged = np.zeros(parts, np.bool_)
    for size in range(parts, 1, -1):
        taken, pull = merged.copy(), np.zeros(parts)
        before, last = 0, 0
        for _ in range(size):
            before, last = last, -1
            for part in range(parts):
                if not taken[part] and (last < 0 or pull[part] > pull[last]):
                    last = part
            taken[last] = True
            for part in range(parts):
                pull[part] += 0.0 if taken[part] else weight[last, part]
        for part in range(parts):
            weight[before, part] += weight[last, part]
            weight[part, before] = weight[before, part]
        for node in range(nodes):
            found[count, node] = label[node] == last
            label[node] = before if label[node] == last else label[node]
        count += pull[last] < 2 - _VIOLATION
        merged[last] = True
    return found[:count]


@njit(cache=True)
def _source_side(capacity: np.ndarray, source: int, sink: int) -> np.ndarray:
    """The source's side of a minimum cut, by shortest augmenting paths."""
    size = len(capacity)
    residual, queue = capacity.copy(), np.empty(size, np.int64)
    while True:
        parent = np.full(size, -1)
        parent[source], queue[0], head, tail = source, source, 0, 1
        while head < tail and parent[sink] < 0:
            here, head = queue[head], head + 1
            for node in range(size):
                if parent[node] < 0 and residual[here, node] > _ZERO:
                    parent[node], queue[tail] = here, node
                    tail += 1
        if parent[sink] < 0:
            return parent >= 0
        flow, node = np.inf, sink
        while node != source:
            flow, node = min(flow, residual[parent[node], node]), parent[node]
        node = sink
        while node != source:
            residual[parent[node], node] -= flow
            residual[node, parent[node]] += flow
            node = parent[node]


@njit(cache=True)
def detached_sets(x: np.ndarray) -> np.ndarray:
    """Sets without the depot that too little enters for their most visited node.

    A node is visited by one less its loop, `x[node, node]`. It misses none: there is a minimum
    cut for each node, unless the set of a node visited more holds it already.
    """
    nodes = len(x)
    visits = 1 - np.diag(x)
    members = np.append(0, 1 + np.flatnonzero(visits[1:] > _ZERO))
    capacity = x[members][:, members]
    found, count = np.zeros((nodes, nodes), np.bool_), 0
    covered = np.zeros(len(members), np.bool_)
    for source in 1 + np.argsort(-visits[members[1:]]):
        if covered[source]:
            continue
        side, entering = _source_side(capacity, source, 0), 0.0
        for i in np.flatnonzero(side):
            for j in range(len(members)):
                entering += 0.0 if side[j] else capacity[i, j]
        if entering < 2 * visits[members[source]] - 10 * _VIOLATION:
            for i in np.flatnonzero(side):
                found[count, members[i]] = covered[i] = True
            count += 1
    return found[:count]


@njit(cache=True)
def blossom_handles(x: np.ndarray) -> np.ndarray:
    """Handles of violated blossoms, after Letchford, Reinelt and Theis (2008).

    The candidates are the components of the fractional edges and Gusfield's cuts within them.
    """
    nodes = len(x)
    found, count = np.zeros((nodes + 1, nodes), np.bool_), 0
    label, parts = _components((x > _ZERO) & (x < 1 - _ZERO))
    for part in range(parts):
        members = np.flatnonzero(label == part)
        size = len(members)
        capacity = np.empty((size, size))
        for i in range(size):
            for j in range(size):
                capacity[i, j] = min(x[members[i], members[j]], 1 - x[members[i], members[j]])
        tree = np.zeros(size, np.int64)
        for source in range(size if size > 2 else 0):
            side = _source_side(capacity, source, tree[source]) if source else tree == 0
            handle = found[count]
            handle[:] = False
            for k in range(size):
                handle[members[k]] = side[k]
                if source and k > source and side[k] and tree[k] == tree[source]:
                    tree[k] = source
            slack, teeth, cheapest_flip = 0.0, 0, np.inf
            for i in members[side]:
                for j in range(nodes):
                    if not handle[j] and x[i, j] > _ZERO:
                        slack += min(x[i, j], 1 - x[i, j])
                        teeth += x[i, j] > 0.5
                        cheapest_flip = min(cheapest_flip, abs(1 - 2 * x[i, j]))
            count += slack + (0.0 if teeth % 2 else cheapest_flip) < 1 - 100 * _VIOLATION
    return found[:count]


@njit(cache=True)
def overloaded_sets(x: np.ndarray, demands: np.ndarray, capacity: int) -> np.ndarray:
    """Customer sets that too few vehicles enter. It misses none if `x` is whole.

    From each customer a set grows by the one most linked to it, and keeps its worst state.
    """
    nodes = len(x)
    found, count = np.zeros((nodes, nodes), np.bool_), 0
    for seed in range(1, nodes):
        inside, pull = np.zeros(nodes, np.bool_), np.zeros(nodes)
        node, within, load, worst = seed, 0.0, 0, 10 * _VIOLATION
        for size in range(1, nodes):
            inside[node], within, load = True, within + pull[node], load + demands[node]
            violation = within - size + max(1, -(-load // capacity))
            if violation > worst:
                worst = violation
                for other in range(nodes):
                    found[count, other] = inside[other]
            added, node = node, 0
            for other in range(1, nodes):
                pull[other] += x[added, other]
                if not inside[other] and (node == 0 or pull[other] > pull[node]):
                    node = other
        count += worst > 10 * _VIOLATION
    return found[:count]
