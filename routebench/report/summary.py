"""Solves aggregated into the rows of a table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import isnan
from operator import attrgetter
from typing import Any

import numpy as np

from routebench import defaults
from routebench.datasets import Reference
from routebench.datasets.references import gap_terms
from routebench.errors import InputError
from routebench.problems import convention, loss_of
from routebench.report import statistics
from routebench.report.solves import UNKNOWN_HARDWARE, instance_order, references_of
from routebench.report.statistics import Estimate
from routebench.runner.records import RunRecord, SolveRecord, digest_of, overrun
from routebench.runner.store import Results, current_digests, grouped

References = dict[str, Reference | None]  # by the digest of an instance
Tables = dict[str, list["Row"]]  # by problem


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

    solves: list[SolveRecord]
    label: str  # the solver, with as much else as tells it from the other rows
    failures: list[SolveRecord]
    digests: list[str]  # of its instances
    costs: np.ndarray  # of each, as the mean over the seeds that solved it, or NaN
    cost: Estimate | None
    gap: Estimate | None
    gap_instances: int
    seed_spread: float | None  # the standard deviation of the seeds' mean costs
    references: list[str]  # their sources
    reference_costs: References
    times: dict[str, Times]  # by hardware, and never pooled
    elapsed: float | None  # summed over the runs that contributed
    overruns: list[float]  # the times of solves that answered after the limit
    retries: int
    proved: int | None  # how many solutions are proved optimal, for a solver that can tell
    enumerated: int
    outdated: int  # the problem's solves that `_current` left out
    remarks: Counter[str]  # how often the solver departed from its usual method, and how
    details: dict[str, Any]  # of one of its solves, for those that all share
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
    def sample(self) -> SolveRecord:
        return self.solves[0]

    @property
    def family(self) -> str:
        return "" if self.imported else self.sample.solver.partition(":")[0]

    @property
    def total(self) -> int:
        return len(self.solves)

    @property
    def solved(self) -> int:
        return self.total - len(self.failures)

    @property
    def hindsight(self) -> bool:
        """Whether the solver was shown what a policy may not see."""
        return self.details.get("hindsight", False)

    @property
    def imported(self) -> bool:
        return self.details.get("imported", False)

    @property
    def expected_gap(self) -> float | None:
        """To the optimal policy, over all scenarios, where that was computed exactly."""
        optimum = self.details.get("expected_optimum")
        return 100 * (self.details["expected_cost"] / optimum - 1) if optimum else None

    @property
    def time(self) -> Times:
        """The times if all were measured on one kind of hardware, and otherwise none."""
        (first, *others) = self.times.values()
        return Times(None, None, None, None) if others else first

    @property
    def failure_counts(self) -> Counter[str]:
        return Counter(solve.status for solve in self.failures)

    @property
    def cost_by_digest(self) -> dict[str, float]:
        return dict(zip(self.digests, self.costs.tolist(), strict=True))


def summarise(
    results: Results, shared_only: bool = False, reference: str = defaults.REFERENCE
) -> Tables:
    """The rows of each problem: complete ones first, then by cost.

    `reference` is "shipped", "best" of that and all rows, or a row's name.
    """
    if shared_only:
        results = on_shared(results, results.solves)
    tables, shipped = {}, references_of(results.solves)
    for problem, solves in sorted(grouped(results.solves, attrgetter("problem")).items()):
        fresh = _current(solves)
        groups = list(grouped(fresh, attrgetter("configuration")).values())
        rows = _told_apart([_row(g, results.runs, len(solves) - len(fresh)) for g in groups])
        references = (
            shipped if reference == defaults.REFERENCE else _chosen(reference, rows, shipped)
        )
        tables[problem] = sorted((_with_gap(row, references) for row in rows), key=_rank)
    if reference != defaults.REFERENCE and not any(r.references for r in chain(*tables.values())):
        raise no_such_row(reference, tables)
    return tables


def on_shared(results: Results, among: Iterable[SolveRecord]) -> Results:
    """The solves of the instances that all rows of their problem in `among` were run on."""
    shared = {}
    for problem, solves in grouped(among, attrgetter("problem")).items():
        rows = grouped(_current(solves), attrgetter("configuration")).values()
        shared[problem] = set.intersection(*({solve.digest for solve in row} for row in rows))
        if not shared[problem]:
            raise InputError(f"The rows of {problem} have no instance in common.")
    solves = [solve for solve in results.solves if solve.digest in shared.get(solve.problem, ())]
    return Results(results.runs, solves)


def find_row(rows: list[Row], name: str) -> Row | None:
    """By its label in the table; or by its solver, or just that solver's name, if that is clear."""
    for way in map(attrgetter, ("label", "sample.solver", "family")):
        found = [row for row in rows if way(row) == name.strip()]
        if len(found) > 1:
            labels = ", ".join(repr(row.label) for row in found)
            raise InputError(
                f"{name} is several rows of {rows[0].sample.problem}. Choose: {labels}."
            )
        if found:
            return found[0]
    return None


def only_rows(tables: Tables, names: Sequence[str]) -> Tables:
    """The rows that go by any of these names, or all if there are none."""

    def names_of(row: Row) -> set[str]:
        return {row.label, row.sample.solver, row.family}

    for name in set(names).difference(*map(names_of, chain(*tables.values()))):
        raise no_such_row(name, tables)
    kept = {
        k: [r for r in rows if not names or names_of(r) & set(names)] for k, rows in tables.items()
    }
    return {problem: rows for problem, rows in kept.items() if rows}


def no_such_row(name: str, tables: Tables) -> InputError:
    labels = dict.fromkeys(repr(row.label) for row in chain(*tables.values()))
    return InputError(f"No row with solutions is called {name!r}. There are: {', '.join(labels)}.")


def _chosen(reference: str, rows: list[Row], shipped: References) -> References:
    if reference != "best":
        row = find_row(rows, reference)
        solved = [] if row is None else [s for s in row.cost_by_digest.items() if not isnan(s[1])]
        return {digest: Reference(cost, f"the row {row and row.label}") for digest, cost in solved}
    best: References = {}
    for solve in chain.from_iterable(row.solves for row in rows):
        known = best.setdefault(solve.digest, shipped[solve.digest])
        if solve.cost is not None and (
            not known or loss_of(solve.kind, solve.cost - known.cost) < 0
        ):
            best[solve.digest] = Reference(solve.cost, "the best solution of any row")
    return best


def _current(solves: list[SolveRecord]) -> list[SolveRecord]:
    """Leaves out the earlier contents of edited files, and the earlier names of renamed ones."""
    pairs = set(map(attrgetter("instance", "digest"), solves))
    if len(pairs) == len(dict(pairs)) == len({digest for _, digest in pairs}):
        return solves
    current, ordered = current_digests(solves), sorted(solves, key=attrgetter("listed"))
    unchanged = (one for one in ordered if one.digest == current[one.problem, one.instance])
    return list({one.key: one for one in unchanged}.values())


def _rank(row: Row) -> tuple[Any, ...]:
    # Mean costs over different instances do not compare, so a gap ranks first where there is one.
    gap, cost = (estimate.value if estimate else 0 for estimate in (row.gap, row.cost))
    return bool(row.failures), row.gap is None, gap, loss_of(row.sample.kind, cost), row.label


def _with_gap(row: Row, references: References) -> Row:
    kinds = dict(map(attrgetter("digest", "kind"), row.solves)) if len(row.kinds) > 1 else {}
    terms: list[float] = []
    sources, usual_kind = set(), row.sample.kind
    for digest, cost in zip(row.digests, row.costs.tolist(), strict=True):
        reference = references.get(digest)
        kind = kinds.get(digest, usual_kind)
        if reference and not isnan(cost) and (found := gap_terms(kind, cost, reference)):
            terms += found
            sources.add(reference.source)
    gap = statistics.ratio_of_sums(*np.reshape(terms, (-1, 2)).T)
    return replace(
        row,
        gap=gap,
        gap_instances=len(terms) // 2,
        references=sorted(sources),
        reference_costs=references,
    )


def _row(solves: list[SolveRecord], runs: dict[str, RunRecord], outdated: int) -> Row:
    def each(name: str) -> Iterable[Any]:
        return map(attrgetter(name), solves)

    # Sorted first, so that no sum depends on the order in which solves finished.
    solves = sorted(sorted(solves, key=attrgetter("seed")), key=attrgetter("instance"))
    solves.sort(key=lambda solve: instance_order(solve.instance)[0])
    names = dict(zip(each("digest"), each("instance"), strict=True))
    positions = dict(zip(names, range(len(names)), strict=True))
    place = np.fromiter(map(positions.__getitem__, each("digest")), int)
    seeds, seed_place = np.unique(np.fromiter(each("seed"), int), return_inverse=True)
    all_costs = np.array(list(each("cost")), float)
    # Seeds are averaged first, so that an instance run more often weighs no more.
    costs = _means_by(place, all_costs)
    is_complete = (
        len(solves) == len(names) * len(seeds) > len(names) and np.isfinite(all_costs).all()
    )

    by_run = grouped(solves, attrgetter("run"))
    by_hardware: dict[str, list[SolveRecord]] = {}
    for run, group in by_run.items():
        by_hardware.setdefault(runs[run].hardware if run in runs else UNKNOWN_HARDWARE, []).extend(
            group
        )
    elapsed = [
        max(filter(None, map(attrgetter("elapsed"), one)), default=0) for one in by_run.values()
    ]
    details = list(filter(None, each("details")))
    proofs = [one["optimal"] for one in details if "optimal" in one]
    kinds = set(map(attrgetter("kind", "rounding"), solves))
    return Row(
        solves=solves,
        label=solves[0].solver,
        failures=[solve for solve in solves if solve.status != "ok"],
        digests=list(names),
        costs=costs,
        cost=statistics.mean(costs[np.isfinite(costs)]),
        gap=None,
        gap_instances=0,
        seed_spread=float(_means_by(seed_place, all_costs).std(ddof=1)) if is_complete else None,
        references=[],
        reference_costs={},
        times={hardware: _times(group) for hardware, group in by_hardware.items()},
        elapsed=sum(elapsed) if len(by_hardware) == 1 and all(elapsed) else None,
        overruns=list(filter(None, map(overrun, solves))) if solves[0].time_limit else [],
        retries=sum(each("attempt")) - len(solves),
        proved=sum(proofs) if proofs else None,
        enumerated=sum("enumerated" in one for one in details),
        outdated=outdated,
        remarks=Counter(str(one["remark"]) for one in details if "remark" in one),
        details=next((s.details for s in solves if s.status == "ok"), solves[0].details),
        weights=sorted({solve.weights for solve in solves if solve.weights and solve.wall_time}),
        kinds={kind for kind, _ in kinds},
        conventions=sorted(convention(*pair) for pair in kinds),
        instances=list(names.values()),
        set_hash=digest_of(sorted(names))[:8],
        seeds=seeds.tolist(),
        workers=sorted(set(each("workers"))),
        batch_size=max(each("batch_size")),
        runs=[runs[run] for run in by_run if run in runs],
    )


def _told_apart(rows: list[Row]) -> list[Row]:
    labels = []
    for row in rows:
        limit, threads = row.sample.time_limit, row.sample.threads
        each = {"epoch": " an epoch", "step": " a step"}.get(row.details.get("stage", ""), "")
        extras = [f"{limit:g} s{each}"] if limit else []
        extras += [text if n == row.total else f"{n} {text}" for text, n in row.remarks.items()]
        extras += ["sees the future"] * row.hindsight + ["imported"] * row.imported
        extras += [f"{threads} threads"] if threads > 1 else []
        labels.append(row.sample.solver + (f" ({', '.join(extras)})" if extras else ""))
    counts = Counter(labels)
    return [
        replace(row, label=label + f" #{row.sample.configuration[:4]}" * (counts[label] > 1))
        for row, label in zip(rows, labels, strict=True)
    ]


def _means_by(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """NaN values are left out, and a group with no other has a mean of NaN."""
    with np.errstate(invalid="ignore"):
        return np.bincount(groups, np.nan_to_num(values)) / np.bincount(groups, np.isfinite(values))


def _times(solves: list[SolveRecord]) -> Times:
    def mean(values: Iterable[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return sum(known) / len(known) if known else None

    details = [solve.details for solve in solves if "search_time" in solve.details]
    return Times(
        mean(map(attrgetter("wall_time"), solves)),
        mean(map(attrgetter("cpu_time"), solves)),
        mean([one.get("network_time") for one in details]),
        mean([one["search_time"] for one in details]),
    )
