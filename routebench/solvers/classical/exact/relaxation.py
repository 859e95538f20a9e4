"""The linear relaxation of a `Formulation`, kept warm in HiGHS."""

import math

import highspy
import numpy as np

from routebench.solvers.classical.exact.formulation import Cut, Formulation, listed
from routebench.solvers.interface import Context

_MAX_IDLE_SOLVES = 25  # a cut that has been slack for this many solves is dropped
_ZERO = 1e-7

_Status = highspy.HighsModelStatus


class Relaxation:
    def __init__(self, formulation: Formulation, edges: np.ndarray) -> None:
        self.formulation = formulation
        self.edges = np.empty((2, 0), np.int64)
        self.values = np.empty(0)
        self._cuts: list[Cut] = []
        self._idle = np.empty(0, np.int64)
        self._lp = highspy.Highs()
        options = {"output_flag": False, "threads": 1, "presolve": "off"}
        for name, value in options.items():
            self._lp.setOptionValue(name, value)
        lower, upper = formulation.min_degrees, formulation.max_degrees
        if formulation.budget:
            lower, upper = np.append(lower, -np.inf), np.append(upper, formulation.budget.limit)
        self._first_cut = len(lower)  # the rows before it stay
        self._lp.addRows(len(lower), lower, upper, *_sparse(np.empty((len(lower), 0))))
        self._add_edges(edges)

    def solve(self) -> float:
        """The optimal value, which is infinite if there is no solution."""
        self._lp.run()
        status = self._lp.getModelStatus()
        if status not in (_Status.kOptimal, _Status.kInfeasible):
            self._lp.clearSolver()  # a warm start can end in numerical trouble
            # HiGHS also refuses to run if this thread has used it with another thread count.
            # 0 accepts that count, and the simplex is serial anyway.
            self._lp.setOptionValue("threads", 0)
            self._lp.run()
            status = self._lp.getModelStatus()
        if status == _Status.kInfeasible:
            return math.inf
        if status != _Status.kOptimal:
            raise RuntimeError(f"HiGHS ended with {self._lp.modelStatusToString(status)}")
        self._solution = self._lp.getSolution()
        self.values = np.array(self._solution.col_value)
        slack = np.abs(self._solution.row_dual[self._first_cut :]) < _ZERO
        self._idle = (self._idle + 1) * slack
        return self._lp.getObjectiveValue()

    def probe(self, edge: int, lower: float, upper: float, iterations: int) -> float:
        """About how high the value gets with new bounds on one edge, which stay set."""
        self._lp.changeColBounds(edge, lower, upper)
        self._lp.setOptionValue("simplex_iteration_limit", iterations)
        self._lp.run()
        self._lp.setOptionValue("simplex_iteration_limit", highspy.kHighsIInf)
        infeasible = self._lp.getModelStatus() == _Status.kInfeasible
        return math.inf if infeasible else self._lp.getObjectiveValue()

    def tighten(self, cutoff: float, patience: float, context: Context) -> float:
        """Solves and cuts until the value passes `cutoff` or no cut is found.

        It also stops on a fractional solution once a round gains less than `patience`.
        """
        formulation, previous = self.formulation, -math.inf
        while (value := self.solve()) < cutoff:
            x = formulation.as_matrix(self.edges, self.values)
            if not self.is_whole() and (value - previous < patience or not context.remaining()):
                break
            cuts = formulation.required_cuts(x) + formulation.strengthening_cuts(x)
            if not cuts:
                break
            self._add_cuts(cuts)
            previous = value
        return value

    def is_whole(self) -> bool:
        return bool(np.abs(self.values - np.rint(self.values)).max() < 1e-6)

    def set_bounds(self, lower: np.ndarray, upper: np.ndarray) -> None:
        self._lp.changeColsBounds(len(lower), np.arange(len(lower), dtype=np.int32), lower, upper)

    def reduced_costs(self) -> np.ndarray:
        """Of the edges in the relaxation, at the last solve."""
        return np.array(self._solution.col_dual)

    def price(self) -> np.ndarray:
        """The reduced cost of every edge of the instance, as a matrix."""
        duals, nodes = np.array(self._solution.row_dual), self.formulation.nodes
        reduced = self.formulation.costs - duals[:nodes, None] - duals[:nodes]
        if budget := self.formulation.budget:
            reduced -= duals[nodes] * budget.weights
        if self._cuts:
            sets = np.vstack([cut.sets for cut in self._cuts]).astype(np.float64)
            weights = np.repeat(duals[self._first_cut :], [len(cut.sets) for cut in self._cuts])
            reduced -= (sets.T * weights) @ sets
        np.fill_diagonal(reduced, 0)  # a formulation has all loops from the start, or none
        return reduced

    def missing_edges(self, chosen: np.ndarray) -> np.ndarray:
        """Those of a boolean matrix of edges that the relaxation lacks."""
        missing = np.triu(chosen, 1)
        missing[self.edges[0], self.edges[1]] = False
        return np.array(np.nonzero(missing))

    def keep_only(self, chosen: np.ndarray) -> None:
        """Makes its edges those of a boolean matrix."""
        self._add_edges(self.missing_edges(chosen))
        kept = chosen[self.edges[0], self.edges[1]]
        self._lp.deleteCols(int((~kept).sum()), np.flatnonzero(~kept).astype(np.int32))
        self.edges = self.edges[:, kept]

    def _add_edges(self, edges: np.ndarray) -> None:
        count, budget = edges.shape[1], self.formulation.budget
        columns = np.zeros((count, self._first_cut + len(self._cuts)), float if budget else np.int8)
        for ends in edges:
            columns[np.arange(count), ends] += 1
        if budget:
            columns[:, self._first_cut - 1] = budget.weights[edges[0], edges[1]]
        for row, cut in enumerate(self._cuts, self._first_cut):
            columns[:, row] = cut.coefficients(edges)
        costs, uses = self.formulation.costs[edges[0], edges[1]], self.formulation.max_uses(edges)
        self._lp.addCols(count, costs, np.zeros(count), uses, *_sparse(columns))
        self.edges = np.hstack((self.edges, edges))

    def _add_cuts(self, cuts: list[Cut]) -> None:
        if (stale := self._idle > _MAX_IDLE_SOLVES).sum() > 10:
            rows = self._first_cut + np.flatnonzero(stale).astype(np.int32)
            self._lp.deleteRows(len(rows), rows)
            self._cuts = [cut for cut, gone in zip(self._cuts, stale, strict=True) if not gone]
            self._idle = self._idle[~stale]
        coefficients = np.array([cut.coefficients(self.edges) for cut in cuts])
        limits = np.array([cut.limit for cut in cuts], np.float64)
        self._lp.addRows(len(cuts), np.full(len(cuts), -np.inf), limits, *_sparse(coefficients))
        self._cuts += cuts
        self._idle = np.append(self._idle, np.zeros(len(cuts), np.int64))


def solve_root(
    formulation: Formulation, uses: np.ndarray | None, context: Context
) -> tuple[Relaxation, float]:
    """A relaxation with only the edges that can beat the solution `uses`, and a lower bound.

    An edge whose reduced cost exceeds the gap between the two is in no better solution.
    """
    nodes = formulation.nodes
    if uses is None:
        relaxation = Relaxation(formulation, listed(formulation.possible_edges()))
        return relaxation, relaxation.tighten(math.inf, 1e-3, context)
    possible = formulation.possible_edges()
    chosen = (uses > 0) | (formulation.core_edges() & possible)
    relaxation = Relaxation(formulation, listed(chosen))
    while True:
        value = relaxation.tighten(math.inf, 1e-3, context)
        reduced = relaxation.price()
        entering = relaxation.missing_edges((reduced < -_ZERO) & possible)
        if not entering.size or not context.remaining():
            break
        # Early duals can make most edges look good, so take only the best few a node.
        best = reduced[entering[0], entering[1]].argsort(kind="stable")[: 3 * nodes]
        chosen[entering[0, best], entering[1, best]] = True
        relaxation.keep_only(chosen)
    # Edges still left out could lower the value by this much at most.
    bound = value + reduced[entering[0], entering[1]] @ formulation.max_uses(entering)
    if context.remaining():
        gap = formulation.cost_of_uses(uses) - bound
        useful = (reduced < gap - formulation.tolerance + 1e-5) & possible
        relaxation.keep_only(useful | (uses > 0))
    return relaxation, bound


def _sparse(rows: np.ndarray) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """HiGHS's compressed form: entry count, where each row starts, positions and values."""
    which, positions = np.nonzero(rows)
    starts = np.searchsorted(which, np.arange(len(rows))).astype(np.int32)
    return len(which), starts, positions.astype(np.int32), rows[which, positions].astype(np.float64)
