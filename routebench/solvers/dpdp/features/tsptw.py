"""A TSPTW as a graph of each node's likely successors and predecessors.

It needs only travel times, and ignores their scale and the hour at which the day starts.
"""

import numpy as np

from routebench.problems import TSPTW
from routebench.solvers.classical.conditioning import capped_legs
from routebench.solvers.dpdp.features.graph import Graph, tour_graph

NODE_FEATURES = 7
EDGE_FEATURES = 13

_TIME_WEIGHT = 0.02  # of the time between two windows, against distance, in choosing candidates


def build_graph(instance: TSPTW, degree: int, mirror: bool = False) -> Graph:
    """Half of the edges go out and half come in. It has no mirror image."""
    windows, legs = instance.windows, capped_legs(instance)
    count, unit = len(legs), float(np.median(legs)) or 1.0
    times = (legs + windows.service[:, None]) / unit
    opens = np.maximum((windows.opens - windows.opens[0]) / unit, times[0])
    closes = np.minimum((windows.closes - windows.opens[0]) / unit, opens.max() + count)
    legs = legs / unit

    precedes = opens + times.T > closes[:, None] + 1e-9  # [i, k]: i has to come before k
    precedes[0] = precedes[:, 0] = False
    np.fill_diagonal(precedes, False)
    order = precedes.astype(np.float32)
    before, after = order.sum(axis=0), order.sum(axis=1)
    ruled_out = order @ order + count * order.T  # by that many nodes that have to come between
    ruled_out[0], ruled_out[:, 0] = before, after
    # The depot's window is the first moment when it is left, and the last when it is reached.
    left_by, reached_from = np.append(0, closes[1:]), np.append(opens.max(), opens[1:])
    reached_by = np.append(closes[1:].max(), closes[1:])
    later_open, later_close = reached_from - opens[:, None], reached_by - left_by[:, None]
    closeness = legs + _TIME_WEIGHT * np.abs(later_open + later_close) / 2 + 1e3 * ruled_out
    np.fill_diagonal(closeness, np.inf)

    half = min(degree // 2, count - 1)
    near = np.hstack(
        [side.argsort(axis=1, kind="stable")[:, :half] for side in (closeness, closeness.T)]
    )
    inward, rows = np.arange(2 * half) >= half, np.arange(count)[:, None]
    i, j = np.where(inward, near, rows), np.where(inward, rows, near)
    edges = [
        2 * inward - 1,
        np.minimum(legs[i, j], 5) - 0.5,
        np.log(legs[i, j] + 0.05) + 0.5,
        np.arcsinh(later_open[i, j]),
        np.arcsinh(later_close[i, j]),
        np.arcsinh(reached_from[j] - left_by[i] - times[i, j]) + 1,  # the shortest wait
        np.arcsinh(reached_by[j] - opens[i] - times[i, j]) - 2,  # the most slack
        np.arcsinh(later_open[i, j] - times[i, j]),
        precedes[i, j],
        ruled_out[i, j] > 0,
        np.log1p(np.arange(2 * half) % half) - 1.5,
        (i == 0) | (j == 0),
    ]
    ranks = [values.argsort(kind="stable").argsort() for values in (opens, closes)]
    nodes = [
        rows[:, 0] == 0,
        np.log1p(closes - opens) - 2,
        np.log1p(count - before - after) - 2.5,
        np.arcsinh((ranks[0] - ranks[1]) / 4),
        np.exp(-ranks[0] / 5),
        np.exp((ranks[1] - count) / 5),
        np.log1p((ruled_out == 0).sum(axis=1)) - 2.5,
    ]
    return tour_graph(nodes, edges, near, inward)
