"""The `ils` solver: our own iterated local search for OP and PCTSP."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta

from routebench.problems import OP, PCTSP, Distances, Tour
from routebench.solvers.classical.conditioning import nearest_nodes
from routebench.solvers.classical.prize_model import PrizeModel, prize_model
from routebench.solvers.interface import Context, Need, Solver

if TYPE_CHECKING:
    from routebench.solvers.classical.ils_kernels import Problem

_DEFAULT_ITERATIONS = 2000
_NEIGHBOURS = 40
_LONGEST_KICK = 20
_ITERATIONS_A_ROUND = 10  # for each node; a round cools from hot to cold
_HOT, _COLD = 1.0, 0.05  # in mean forfeits
_WORK_AT_ONCE = 2_000_000  # iterations times nodes squared, between looks at the clock
_LENGTH_TIE_BREAK = 1e-6  # of the mean forfeit for a whole tour: of equal prizes, the shorter


@dataclass(frozen=True)
class ILS(Solver):
    iterations: (
        Annotated[int, Meta(ge=1, le=10**9, description="kicks (default 2000, or no end)")] | None
    ) = None

    name = "ils"
    summary = "Our iterated local search, in place of the paper's Compass and C++ ILS"
    problems = ("op", "pctsp")
    packages = ("numba",)
    max_nodes = 5001
    needs = (Need.SYMMETRY,)

    def budget(self, time_limit: float | None) -> str | None:
        return f"{count} iterations" if (count := self._iterations(time_limit)) else None

    def setup(self, threads: int) -> None:
        compile_search()

    def solve(self, instance: OP | PCTSP, context: Context) -> Tour:
        iterations = self._iterations(context.time_limit)
        model = prize_model(instance)
        return best_path(model, iterations, context.seed, context.remaining, context.report)

    def _iterations(self, time_limit: float | None) -> int | None:
        return self.iterations or (None if time_limit else _DEFAULT_ITERATIONS)


def compile_search() -> None:
    square = Distances(np.array([[0, 0], [0, 1], [1, 1], [1, 0]]))
    best_path(prize_model(OP(square, np.ones(4), 3)), 1, 0, Context().remaining)


def best_path(
    model: PrizeModel,
    iterations: int | None,
    seed: int,
    remaining: Callable[[], float],
    report: Callable[[Tour], None] = lambda tour: None,
    to_end: np.ndarray | None = None,
    start: Sequence[int] = (0,),
) -> Tour:
    """From node 0 back to it, or to an end that is `to_end[node]` away. The end is left out."""
    from routebench.solvers.classical import ils_kernels as kernels

    nodes = len(model.legs)
    if nodes == 1:
        return [0]
    problem = _with_end(model, model.legs[0] if to_end is None else to_end)
    random, at_once = np.random.default_rng(seed), max(1, _WORK_AT_ONCE // nodes**2)
    round_length = min(_ITERATIONS_A_ROUND * nodes, iterations or 10**9)
    scale = model.forfeits.mean() or problem.legs[np.arange(nodes), problem.near[:-1, 0]].mean()
    cooling = scale * np.geomspace(_HOT, _COLD, round_length)
    longest_kick = min(_LONGEST_KICK, nodes // 2 + 1)
    current = best = np.array([*start, nodes])
    done = 0
    while not done or (done != iterations and remaining()):
        first = done % round_length
        if done and not first:  # every other round starts afresh, to find another region
            current = np.array([0, nodes]) if done // round_length % 2 else best
        temperatures = cooling[first : first + min(at_once, (iterations or 10**18) - done)]
        before = best
        current, best = kernels.search(
            problem, current, best, temperatures, longest_kick, random.integers(2**32)
        )
        if not done or not np.array_equal(before, best):
            report(best[:-1].tolist())
        done += len(temperatures)
    return best[:-1].tolist()


def _with_end(model: PrizeModel, to_end: np.ndarray) -> "Problem":
    from routebench.solvers.classical.ils_kernels import Problem

    legs = np.pad(model.legs, (0, 1))
    legs[-1, :-1] = legs[:-1, -1] = to_end
    tie_break = _LENGTH_TIE_BREAK * model.forfeits.mean() / (model.max_length or 1)
    return Problem(
        legs,
        float(model.length_cost or tie_break),
        np.append(model.forfeits, 0),
        model.max_length,
        np.append(model.prizes, 0),
        model.min_prize,
        nearest_nodes(legs, _NEIGHBOURS),
        1e-14 * float(legs.max() or 1),
    )
