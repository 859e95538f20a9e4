"""Turns what a worker sent into a status and a cost.

It runs in the runner's process, on the runner's copy of the instance, which no solver can touch.
"""

import time
from dataclasses import dataclass, field
from typing import Any

import msgspec

from routebench.datasets import Case
from routebench.problems import BaseInstance, Infeasible, loss_of
from routebench.runner.messages import Finished, Incumbent
from routebench.runner.records import SolveRecord, Status


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str | None = None
    cost: float | None = None
    solution: bytes = b"null"
    incumbents: list[tuple[float, float]] = field(default_factory=list)  # (seconds, cost)


def judge(
    instances: list[BaseInstance], outcome: Finished, reports: list[Incumbent]
) -> list[Verdict]:
    """One verdict for each instance of a batch. Only a batch of one has incumbents."""
    curve, best = _improvements(instances[0], reports) if len(instances) == 1 else ([], b"")
    if outcome.failure == "timeout" and curve:
        message = f"{outcome.message}; this is its best incumbent"
        return [Verdict("ok", message, curve[-1][1], best, curve)]
    if outcome.failure:
        return [Verdict(outcome.failure, outcome.message) for _ in instances]
    verdicts = []
    for instance, solution in zip(instances, outcome.solutions, strict=True):
        try:
            cost = instance.cost(msgspec.json.decode(solution))
        except Infeasible as violation:
            verdicts.append(Verdict("infeasible", str(violation), None, solution))
        else:
            verdicts.append(Verdict("ok", None, cost, solution, curve))
    return verdicts


def record_of(
    problem: str, case: Case, verdict: Verdict, details: dict[str, Any], **conditions: Any
) -> SolveRecord:
    now = time.time()
    return SolveRecord(
        problem=problem,
        instance=case.name,
        digest=case.instance.digest,
        kind=case.instance.kind,
        rounding=case.instance.rounding,
        reference=case.reference,
        status=verdict.status,
        message=verdict.message,
        cost=verdict.cost,
        incumbents=verdict.incumbents,
        solution=msgspec.Raw(verdict.solution),
        details=details,
        finished=now,
        listed=now,
        **conditions,
    )


def _improvements(
    instance: BaseInstance, reports: list[Incumbent]
) -> tuple[list[tuple[float, float]], bytes]:
    """The time and cost of each feasible incumbent that beat those before it, and the last."""
    curve: list[tuple[float, float]] = []
    best = b""
    for report in reports:
        try:
            cost = instance.cost(msgspec.json.decode(report.solution))
        except Infeasible:
            continue
        if not curve or loss_of(instance.kind, cost - curve[-1][1]) < 0:
            curve.append((report.seconds, cost))
            best = report.solution
    return curve, best
