"""Turns what a worker sent into a status and a cost.

It runs in the runner's process, on the runner's copy of the instance, which no solver can touch.
"""

from dataclasses import dataclass, field

import msgspec

from routebench.problems import Infeasible, Instance, loss_of
from routebench.runner.messages import Finished, Incumbent
from routebench.runner.records import Status


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str | None = None
    cost: float | None = None
    solution: bytes = b"null"
    incumbents: list[tuple[float, float]] = field(default_factory=list)  # (seconds, cost)


def judge(instances: list[Instance], outcome: Finished, reports: list[Incumbent]) -> list[Verdict]:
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


def _improvements(
    instance: Instance, reports: list[Incumbent]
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
