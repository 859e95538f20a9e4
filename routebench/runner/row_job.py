"""One configuration on one problem: finds what is missing, solves it and records it."""

import time
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import msgspec
import psutil

from routebench.datasets import Case, ProblemSet
from routebench.datasets.references import gap_terms, reference_for
from routebench.errors import InputError
from routebench.problems import BaseInstance, Episode
from routebench.runner.configuration import Configuration
from routebench.runner.messages import Finished, Incumbent
from routebench.runner.pool import Batch, Pool
from routebench.runner.progress import ProgressBar, say
from routebench.runner.records import SolveRecord
from routebench.runner.referee import judge, record_of
from routebench.runner.store import StoreWriter, current_digests
from routebench.solvers import Solver


class Shard(NamedTuple):
    """Every `total`th instance, by position in the set and whatever is finished."""

    number: int  # from 1; 0 is the same as `total`, for schedulers that count from 0
    total: int

    def holds(self, position: int) -> bool:
        return (position + 1 - self.number) % self.total == 0


WHOLE = Shard(1, 1)


def row_title(solver: Solver, problem: ProblemSet) -> str:
    return f"{solver.label} on {problem.name}"


class RowJob:
    def __init__(self, configuration: Configuration, problem: ProblemSet, shard: Shard) -> None:
        """Raises `InputError` if the solver can take none of the instances."""
        self._configuration = configuration
        self._problem = problem
        solver = configuration.solver
        self.title = row_title(solver, problem)
        self._memory = psutil.virtual_memory().total
        reasons = ((case.name, self._why_not(case)) for case in problem.cases)
        self._declined = {name: reason for name, reason in reasons if reason}
        if len(self._declined) == len(problem.cases):
            reason = next(iter(self._declined.values()))
            raise InputError(f"Cannot run {self.title}: {reason}.")
        self._solver = solver.prepared([case.instance for case in problem.cases], problem.offset)
        self._cases = [c for k, c in enumerate(problem.cases, problem.offset) if shard.holds(k)]
        self._records: dict[str, SolveRecord] = {}
        self._attempts: dict[str, int] = {}
        self._tally = _Tally()

    def run(
        self,
        stored: list[SolveRecord],
        writer: StoreWriter,
        run_id: str,
        workers: int,
        retry_failed: bool,
        progress: bool,
    ) -> list[SolveRecord]:
        """Returns a record for each instance, whether solved now or found in `stored`."""
        missing = self._reuse(stored, writer, retry_failed)
        done, total = len(self._records), len(self._cases)
        if progress and done:
            say(f"{self.title}: {done} of {total} already stored")
        if missing:
            writer.open()  # an unwritable folder should fail before any work is done
            with ProgressBar(self.title, total, done, progress, "setting up") as bar:
                self._solve(missing, writer, run_id, workers, bar.advance)
        return [self._records[case.name] for case in self._cases]

    def _why_not(self, case: Case) -> str | None:
        solver = self._configuration.solver
        reason = solver.unsupported(case.instance)
        if reason is None and (needed := solver.peak_bytes(case.instance)) > self._memory:
            return f"it may need {needed / 1e9:,.0f} GB of this machine's {self._memory / 1e9:,.0f}"
        return reason

    def _reuse(self, stored: list[SolveRecord], writer: StoreWriter, retry: bool) -> list[Case]:
        """Takes what it can from the store, and returns the cases that are left."""
        wanted = (self._configuration.digest, self._configuration.settings.seed)
        same = [record for record in stored if (record.configuration, record.seed) == wanted]
        by_content = {record.digest: record for record in sorted(same, key=_newest_first)}
        by_name = {(record.problem, record.instance, record.digest): record for record in same}
        current = current_digests(solve for solve in stored if solve.problem == self._problem.name)
        missing = []
        for case in self._cases:
            digest = case.instance.digest
            named = by_name.get((self._problem.name, case.name, digest))
            record = named or by_content.get(digest)
            if record is None or (retry and record.status != "ok"):
                self._attempts[case.name] = record.attempt if record else 0
                missing.append(case)
                continue
            is_current = named and current[self._problem.name, case.name] == digest
            if not is_current or record.reference != case.reference:
                # The solve stands, but its file was renamed or restored, or has a new reference.
                record = msgspec.structs.replace(
                    record,
                    problem=self._problem.name,
                    instance=case.name,
                    reference=case.reference,
                    elapsed=record.elapsed if named else None,
                    listed=time.time(),
                )
                writer.append(record)
            self._keep(record)
        return missing

    def _solve(
        self,
        cases: list[Case],
        writer: StoreWriter,
        run_id: str,
        workers: int,
        advance: Callable[[str], None],
    ) -> None:
        solver, started = self._solver, time.monotonic()
        accepted = [case for case in cases if case.name not in self._declined]
        batches = _batches(solver, accepted)
        needed = max((solver.peak_bytes(case.instance) for case in accepted), default=0)
        workers = min(workers, len(batches), self._memory // max(needed, 1))

        def record_batch(batch: Batch, outcome: Finished, reports: list[Incumbent]) -> None:
            verdicts = judge([case.instance for case in batch], outcome, reports)
            details = {
                name: value / len(batch)
                if name.endswith("_time") and isinstance(value, int | float)
                else value
                for name, value in outcome.details.items()
            }
            for case, verdict in zip(batch, verdicts, strict=True):
                fields = self._configuration.fields
                if case.name not in self._declined:
                    fields = fields | {
                        "weights": solver.weights_for(case.instance, fields["weights"])
                    }
                record = record_of(
                    self._problem.name,
                    case,
                    verdict,
                    details | _facts(solver, case.instance, verdict.status == "ok"),
                    **fields,
                    run=run_id,
                    attempt=self._attempts[case.name] + 1,
                    workers=workers,
                    batch_size=len(batch),
                    wall_time=_share(outcome.wall_time, batch),
                    cpu_time=_share(outcome.cpu_time, batch),
                    elapsed=time.monotonic() - started,
                )
                writer.append(record)
                self._keep(record)
                advance(self._tally.describe())

        for case in cases:
            if reason := self._declined.get(case.name):
                refusal = Finished(None, None, failure="error", message=f"declined: {reason}")
                record_batch([case], refusal, [])
        Pool(solver, self._configuration.settings, batches, record_batch).run(workers)

    def _keep(self, record: SolveRecord) -> None:
        self._records[record.instance] = record
        self._tally.add(record)


def _batches(solver: Solver, cases: list[Case]) -> list[Batch]:
    """A batch shares its time equally, so it holds instances of one kind and size."""
    batches = []
    for _, run in groupby(cases, lambda case: (case.instance.kind, case.instance.nodes)):
        alike = list(run)
        size = solver.batch_size(alike[0].instance)
        batches += [alike[start : start + size] for start in range(0, len(alike), size)]
    return batches


def _newest_first(record: SolveRecord) -> tuple[int, float]:
    return -record.attempt, -record.finished


def _facts(solver: Solver, instance: BaseInstance, is_solved: bool) -> dict[str, Any]:
    facts = solver.exact_facts(instance) if is_solved else {}
    if isinstance(instance, Episode) and solver.sees_future:
        facts = facts | {"hindsight": True}
    if isinstance(instance, Episode) and instance.stage_name:
        facts = facts | {"stage": instance.stage_name, "stages": instance.budgets}
    return facts


def _share(seconds: float | None, batch: Batch) -> float | None:
    return None if seconds is None else seconds / len(batch)


class _Tally:
    """The running means shown beside the progress bar."""

    def __init__(self) -> None:
        self._failed = self._solved = 0
        self._cost_sum = self._excess = self._weight = 0.0

    def add(self, record: SolveRecord) -> None:
        if record.cost is None:
            self._failed += 1
            return
        self._solved += 1
        self._cost_sum += record.cost
        reference = reference_for(record.kind, record.digest, record.reference)
        excess, weight = gap_terms(record.kind, record.cost, reference) or (0, 0)
        self._excess, self._weight = self._excess + excess, self._weight + weight

    def describe(self) -> str:
        parts = []
        if self._weight:
            parts.append(f"gap {self._excess / self._weight:z.2f}%")
        elif self._solved:
            parts.append(f"cost {self._cost_sum / self._solved:.6g}")
        if self._failed:
            parts.append(f"{self._failed} failed")
        return ", ".join(parts)
