"""Best-first branch and cut over a warm relaxation.

HiGHS's own MIP solver cannot add cuts during its search, and restarting it for each round of
subtours takes many times as long.
"""

import heapq
import math
from itertools import count

import numpy as np

from routebench.problems import Instance, Solution
from routebench.solvers.classical.exact.prize_formulation import formulate
from routebench.solvers.classical.exact.relaxation import Relaxation, solve_root
from routebench.solvers.interface import Context, NoSolution

_CANDIDATES = 6  # edges probed before each branching
_PROBE_ITERATIONS = 30


def branch_and_cut(instance: Instance, context: Context) -> Solution:
    """Stores `bound` and `optimal` in the context's details."""
    formulation = formulate(instance)
    best = formulation.first_solution(context)
    if best:
        context.report(best)
    relaxation, root = solve_root(formulation, formulation.uses(best) if best else None, context)
    best_cost = formulation.cost(best) if best else math.inf

    tiebreak = count()
    uses = formulation.max_uses(relaxation.edges).astype(np.int8)
    # A node is its parent's value and the (lower, upper) bounds of each edge.
    queue = [(root, next(tiebreak), np.stack((0 * uses, uses)))] if root < math.inf else []
    while (
        queue
        and queue[0][0] < (cutoff := best_cost - formulation.tolerance)
        and context.remaining()
    ):
        _, _, bounds = heapq.heappop(queue)
        relaxation.set_bounds(*bounds.astype(np.float64))
        value = relaxation.tighten(cutoff, 0.02 * min(best_cost - root, 0.01 * root), context)
        if value >= cutoff:
            continue
        if relaxation.is_whole():
            best = formulation.solution(formulation.as_matrix(relaxation.edges, relaxation.values))
            best_cost = formulation.cost(best)
            context.report(best)
            continue
        # An edge cannot leave its bound if its reduced cost alone closes the gap.
        reduced = relaxation.reduced_costs()
        bounds[1] = np.where(reduced > cutoff - value, bounds[0], bounds[1])
        bounds[0] = np.where(-reduced > cutoff - value, bounds[1], bounds[0])
        edge, floor = _choose_edge(relaxation, bounds, value, cutoff)
        for side, limit in ((1, floor), (0, floor + 1)):
            child = bounds.copy()
            child[side, edge] = limit
            heapq.heappush(queue, (value, next(tiebreak), child))

    if best is None:
        raise NoSolution("none found in time" if queue else "the instance has no feasible solution")
    formulation.record_proof(best, min(queue[0][0], best_cost) if queue else best_cost, context)
    return best


def _choose_edge(
    relaxation: Relaxation, bounds: np.ndarray, value: float, cutoff: float
) -> tuple[int, int]:
    """Strong branching: the fractional edge that raises both sides most, and its value's floor."""
    values, edges = relaxation.values, relaxation.edges
    doubt = np.abs(values - np.rint(values))
    promise = doubt**2 * relaxation.formulation.branching_promise(edges)
    scores = {}
    for edge in np.argsort(-promise, kind="stable")[:_CANDIDATES].tolist():
        if doubt[edge] < 1e-6:
            continue
        floor, (lower, upper) = math.floor(values[edge]), bounds[:, edge].tolist()
        down, up = (
            min(relaxation.probe(edge, *limits, _PROBE_ITERATIONS), cutoff) - value
            for limits in ((lower, floor), (floor + 1, upper))
        )
        relaxation.set_bounds(*bounds.astype(np.float64))
        scores[edge, floor] = max(down, 1e-3) * max(up, 1e-3)
    return max(scores, key=scores.__getitem__)
