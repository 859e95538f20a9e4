"""Solves aggregated into the rows of a table."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean
from typing import Any, TypeVar

from routebench.datasets import Reference
from routebench.datasets.references import MeanGap
from routebench.errors import InputError
from routebench.problems import loss_of
from routebench.report.solves import UNKNOWN_HARDWARE, instance_order, references_of
from routebench.runner.records import RunRecord, SolveRecord, digest_of
from routebench.runner.store import Results, current_digests

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Times:
    """Mean seconds a solve on one kind of hardware, failed solves included."""

    wall: float | None
    cpu: float | None
    network: float | None
    search: float | None


@dataclass(frozen=True)
class Row:
    """One configuration on one problem. Cost and gap are means over the solved instances."""

    sample: SolveRecord  # any of its solves, for what they have in common
    total: int
    failures: list[SolveRecord]
    cost: float | None
    gap: float | None
    gap_instances: int
    references: list[str]
    times: dict[str, Times]  # by hardware, and never pooled
    elapsed: float | None  # summed over the runs that contributed
    overruns: list[float]  # the times of solves that answered after the limit
    retries: int
    proved: int | None  # how many solutions are proved optimal, for a solver that can tell
    enumerated: int
    outdated: int  # the problem's solves that `_current` left out
    hindsight: bool  # whether the solver was shown what a policy may not see
    weights: list[str]
    kinds: set[str]
    conventions: list[str]  # kinds of problem, with their rounding
    instances: list[str]
    set_hash: str
    seeds: list[int]
    workers: list[int]
    batch_size: int
    runs: list[RunRecord]

    @property
    def solved(self) -> int:
        return self.total - len(self.failures)

    @property
    def time(self) -> Times:
        """The times if all were measured on one kind of hardware, and otherwise none."""
        (first, *others) = self.times.values()
        return Times(None, None, None, None) if others else first

    @property
    def failure_counts(self) -> Counter[str]:
        return Counter(solve.status for solve in self.failures)


def summarise(results: Results, shared_only: bool = False) -> dict[str, list[Row]]:
    """The rows of each problem: complete ones first, then by cost."""
    tables, references = {}, references_of(results.solves)
    for problem, solves in sorted(_grouped(results.solves, lambda solve: solve.problem).items()):
        fresh = _current(solves)
        groups = list(_grouped(fresh, lambda solve: solve.configuration).values())
        if shared_only:
            shared = set.intersection(*({solve.digest for solve in group} for group in groups))
            if not shared:
                raise InputError(f"The rows of {problem} have no instance in common.")
            groups = [[solve for solve in group if solve.digest in shared] for group in groups]
        rows = (
            _summarise_row(group, results.runs, references, len(solves) - len(fresh))
            for group in groups
        )
        tables[problem] = sorted(rows, key=_rank)
    return tables


def _current(solves: list[SolveRecord]) -> list[SolveRecord]:
    """Leaves out the earlier contents of edited files, and the earlier names of renamed ones."""
    current = current_digests(solves)
    unchanged = (
        solve for solve in solves if solve.digest == current[solve.problem, solve.instance]
    )
    return list(
        {solve.key: solve for solve in sorted(unchanged, key=attrgetter("listed"))}.values()
    )


def _rank(row: Row) -> tuple[Any, ...]:
    # Mean costs over different instances do not compare, so a gap ranks first where there is one.
    loss = loss_of(row.sample.kind, row.cost or 0)
    return bool(row.failures), row.gap is None, row.gap or 0, loss, row.sample.solver


def _summarise_row(
    solves: list[SolveRecord],
    runs: dict[str, RunRecord],
    references: dict[str, Reference | None],
    outdated: int,
) -> Row:
    solves = sorted(solves, key=lambda solve: (instance_order(solve.instance), solve.seed))
    by_instance = _grouped(solves, lambda solve: solve.digest)
    costs, gaps, sources = [], MeanGap(), set()
    for digest, seeds in by_instance.items():
        # Seeds are averaged first, so that an instance run more often weighs no more.
        cost = _mean(solve.cost for solve in seeds)
        reference = references[digest]
        costs.append(cost)
        if gaps.add(seeds[0].kind, cost, reference) and reference:
            sources.add(reference.source)
    by_run = _grouped(solves, lambda solve: solve.run)
    by_hardware = _grouped(
        solves, lambda solve: runs[solve.run].hardware if solve.run in runs else UNKNOWN_HARDWARE
    )
    elapsed = [max(solve.elapsed or 0.0 for solve in group) for group in by_run.values()]
    proofs = [solve.details["optimal"] for solve in solves if "optimal" in solve.details]
    return Row(
        sample=solves[0],
        total=len(solves),
        failures=[solve for solve in solves if solve.status != "ok"],
        cost=_mean(costs),
        gap=gaps.percent,
        gap_instances=gaps.count,
        references=sorted(sources),
        times={hardware: _times(group) for hardware, group in by_hardware.items()},
        elapsed=sum(elapsed) if len(by_hardware) == 1 and all(elapsed) else None,
        overruns=[seconds for solve in solves if (seconds := _overrun(solve))],
        retries=sum(solve.attempt - 1 for solve in solves),
        proved=sum(proofs) if proofs else None,
        enumerated=sum(solve.details.get("enumerated", False) for solve in solves),
        outdated=outdated,
        hindsight=any(solve.details.get("hindsight") for solve in solves),
        weights=sorted({solve.weights for solve in solves if solve.weights and solve.wall_time}),
        kinds={solve.kind for solve in solves},
        conventions=sorted({f"{s.kind.upper()} with {s.rounding} distances" for s in solves}),
        instances=[seeds[0].instance for seeds in by_instance.values()],
        set_hash=digest_of(sorted(by_instance))[:8],
        seeds=sorted({solve.seed for solve in solves}),
        workers=sorted({solve.workers for solve in solves}),
        batch_size=max(solve.batch_size for solve in solves),
        runs=[runs[run] for run in by_run if run in runs],
    )


def _times(solves: list[SolveRecord]) -> Times:
    return Times(
        _mean(solve.wall_time for solve in solves),
        _mean(solve.cpu_time for solve in solves),
        _mean(solve.details.get("network_time") for solve in solves),
        _mean(solve.details.get("search_time") for solve in solves),
    )


def _overrun(solve: SolveRecord) -> float | None:
    """The time of an answer that came more than 5% and 20 ms after the limit."""
    if solve.status != "ok" or solve.time_limit is None or solve.wall_time is None:
        return None
    return solve.wall_time if solve.wall_time > 1.05 * solve.time_limit + 0.02 else None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _grouped(
    solves: Iterable[SolveRecord], key: Callable[[SolveRecord], Key]
) -> dict[Key, list[SolveRecord]]:
    groups = defaultdict(list)
    for solve in solves:
        groups[key(solve)].append(solve)
    return groups
