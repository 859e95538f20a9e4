"""The lines of the result store. docs/results-store.md describes them for users."""

import hashlib
from typing import Any, Literal

import msgspec

from routebench.datasets import Reference

FORMAT_VERSION = 1

Status = Literal["ok", "infeasible", "timeout", "error"]


class RunRecord(msgspec.Struct, tag="run", kw_only=True):
    """One invocation: what its solves have in common."""

    format: int = FORMAT_VERSION
    id: str
    command: str
    hardware: str
    versions: dict[str, str]


class SolveRecord(msgspec.Struct, tag="solve", kw_only=True, gc=False):
    """One attempt by one solver at one instance."""

    format: int = FORMAT_VERSION
    run: str
    configuration: str  # a digest of all that identifies the solve, less instance and seed
    digest: str  # of the instance
    seed: int
    attempt: int
    problem: str
    instance: str
    kind: str
    rounding: str
    solver: str
    options: dict[str, Any]
    backend: str
    weights: str | None
    budget: str | None
    time_limit: float | None
    threads: int
    workers: int
    batch_size: int
    status: Status
    message: str | None
    cost: float | None
    reference: Reference | None  # only one that came with the instance
    wall_time: float | None
    cpu_time: float | None
    elapsed: float | None  # seconds since this run began this solver on this problem
    finished: float  # Unix time
    listed: float  # when this line was written, which is later for a copy under a new name
    details: dict[str, Any]
    incumbents: list[tuple[float, float]]  # (seconds, cost)
    solution: msgspec.Raw  # JSON, left unparsed because tables never need it

    @property
    def key(self) -> tuple[str, str, int]:
        return self.configuration, self.digest, self.seed


def overrun(solve: SolveRecord) -> float | None:
    """The time of an answer, or of an episode's slowest, that was over 5% and 20 ms late."""
    if solve.time_limit is None or solve.status != "ok" or solve.wall_time is None:
        return None
    seconds = solve.details.get("slowest_stage") or solve.wall_time / solve.details.get("stages", 1)
    return seconds if seconds > 1.05 * solve.time_limit + 0.02 else None


def digest_of(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]
