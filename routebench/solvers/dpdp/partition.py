"""Set partitioning: the shortest choice of known routes that serves each customer once.

The linear relaxation prices the routes, and a depth-first search picks among the cheap ones.
HiGHS's own integer search takes about ten times as long on these.
"""

from typing import Any

import highspy
import numpy as np
from numba import njit, types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

_MOST_ROUTES, _MOST_VISITS = 1024, 20_000  # of the depth-first search
_TOTAL = 1e4  # the length to beat, in the relaxation's units


def best_partition(
    stops: np.ndarray, lengths: np.ndarray, to_beat: int, seconds: float
) -> np.ndarray | None:
    """The rows to take, if it finds a choice that is shorter than `to_beat`.

    A row of `stops` is a route's customers, padded with 0. Some choice must serve everyone.
    """
    relaxed = _relax(stops, lengths * (_TOTAL / to_beat), seconds)
    if relaxed is None:
        return None
    gap, reduced = _TOTAL - 1e-4 - relaxed[0], relaxed[1].clip(min=0)
    # A choice costs the relaxation's value plus the reduced costs of its routes.
    routes = reduced.argsort(kind="stable")[: min(_MOST_ROUTES, np.count_nonzero(reduced < gap))]
    serves = np.zeros((stops.max() + 1, len(routes) + -len(routes) % 64), bool)
    serves[stops[routes].T, np.arange(len(routes))] = True
    serves[0] = False
    serving = np.packbits(serves, axis=1, bitorder="little").view(np.uint64)
    for share in (0.25, 0.5, 1) if len(routes) else ():  # a narrow gap is searched much faster
        found = routes[_search(stops[routes], serving, reduced[routes], share * gap, _MOST_VISITS)]
        if len(found) and lengths[found].sum() < to_beat:
            return found
    return None


def _relax(stops: np.ndarray, costs: np.ndarray, seconds: float) -> tuple[float, np.ndarray] | None:
    """The value of the linear relaxation and the reduced costs, unless the time runs out."""
    model = highspy.Highs()
    options = {"output_flag": False, "threads": 1, "presolve": "off", "time_limit": seconds}
    for name, value in options.items():
        model.setOptionValue(name, value)
    ones, nothing = np.ones(stops.max()), np.empty(0, np.int32)
    model.addRows(len(ones), ones, ones, 0, nothing, nothing, np.empty(0))
    sizes, rows = np.count_nonzero(stops, axis=1), stops[stops > 0].astype(np.int32) - 1
    entries = len(rows), (sizes.cumsum() - sizes).astype(np.int32), rows, np.ones(len(rows))
    model.addCols(len(costs), costs, 0 * costs, np.full(len(costs), np.inf), *entries)
    model.run()
    if model.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    return model.getObjectiveValue(), np.array(model.getSolution().col_dual)


@intrinsic
def _count_bits(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        return builder.ctpop(words[0])

    return types.int64(types.uint64), generate


@njit(cache=True)
def _search(
    stops: np.ndarray, serving: np.ndarray, reduced: np.ndarray, gap: float, most_visits: int
) -> np.ndarray:
    """The routes of the cheapest choice found under `gap`, or none.

    `reduced` rises, and `serving[customer]` has a bit for each route. It branches on the customer
    with the fewest routes left.
    """
    nodes, words = serving.shape
    # For each depth: the routes that still fit, those still to try, and the cost so far.
    alive, untried = (
        np.zeros((nodes + 1, words), np.uint64),
        np.zeros((nodes + 1, words), np.uint64),
    )
    spent, chosen = np.zeros(nodes + 1), np.zeros(nodes + 1, np.int64)
    served_at = np.full(nodes, nodes)  # the depth of the choice that serves a customer
    alive[0], best, depth = ~np.uint64(0), chosen[:0].copy(), 0
    for _ in range(most_visits):
        affordable = np.searchsorted(reduced, gap - spent[depth])
        used = (affordable + 63) // 64
        if affordable % 64:
            alive[depth, used - 1] &= (np.uint64(1) << np.uint64(affordable % 64)) - np.uint64(1)
        alive[depth, used:] = 0
        hardest, fewest = 0, 1 << 30
        for customer in range(1, nodes):
            if served_at[customer] >= depth:
                served_at[customer], count = nodes, 0
                for word in range(used):
                    count += _count_bits(alive[depth, word] & serving[customer, word])
                hardest, fewest = (customer, count) if count < fewest else (hardest, fewest)
        if not hardest and spent[depth] < gap:
            best, gap = chosen[:depth].copy(), spent[depth]
        for word in range(words):
            untried[depth, word] = alive[depth, word] & serving[hardest, word]

        word = 0
        while not untried[depth, word]:
            word += 1
            if word == words:
                if not depth:
                    return best
                depth, word = depth - 1, 0
        route = 64 * word + np.int64(trailing_zeros(untried[depth, word]))
        untried[depth, word] &= untried[depth, word] - np.uint64(1)
        for customer in range(nodes):
            served_at[customer] = nodes if served_at[customer] >= depth else served_at[customer]
        for word in range(words):
            alive[depth + 1, word] = alive[depth, word]
        for customer in stops[route]:
            if customer:
                served_at[customer] = depth
                for word in range(words):
                    alive[depth + 1, word] &= ~serving[customer, word]
        chosen[depth], spent[depth + 1], depth = route, spent[depth] + reduced[route], depth + 1
    return best
