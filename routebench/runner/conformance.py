"""Whether a solver keeps the promises that a fair table rests on."""

from collections.abc import Iterator
from typing import NamedTuple

from routebench.datasets import load_problem
from routebench.datasets.awkward import awkward_instances
from routebench.runner.records import overrun
from routebench.runner.trials import accepted, small_problem, try_solver
from routebench.solvers import Solver

_AWKWARD_SECONDS, _TIMED_SECONDS = 0.2, 1.0
_TIMED_SIZE, _REPEATED_SIZE = 60, 12


class Check(NamedTuple):
    title: str
    faults: list[str]


def conformance(solver: Solver) -> Iterator[Check]:
    solver.backend()
    for kind in solver.problems:
        awkward = awkward_instances(kind)
        taken = accepted(solver, awkward)
        solves = try_solver(solver, taken, _AWKWARD_SECONDS).items()
        yield Check(
            f"{kind}: answers the {len(taken)} of {len(awkward)} awkward instances that it takes",
            [f"{name}: {one.status}, {one.message}" for name, one in solves if one.status != "ok"],
        )

        small = _drawn(solver, kind, _REPEATED_SIZE, count=3)
        first, second = (try_solver(solver, small) for _ in range(2))
        yield Check(
            f"{kind}: one seed gives one answer, on {len(small)} instances",
            [f"instance {k} got two" for k in small if first[k].solution != second[k].solution],
        )

        large = _drawn(solver, kind, _TIMED_SIZE, count=1)
        seconds = _TIMED_SECONDS / max((one.budgets for one in large.values()), default=1)
        yield Check(
            f"{kind}: keeps a time limit, on {len(large)} instance",
            [
                solve.message or f"it answered after {overrun(solve):.2f} s of {seconds:.2g}"
                for solve in try_solver(solver, large, seconds).values()
                if solve.status != "ok" or overrun(solve)
            ],
        )


def _drawn(solver: Solver, kind: str, size: int, count: int) -> dict:
    cases = load_problem(small_problem(kind, size), 0, count).cases
    return accepted(solver, {case.name: case.instance for case in cases})
