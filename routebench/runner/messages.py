"""What passes between the runner and a worker process."""

from dataclasses import dataclass, field
from typing import Any

from routebench.runner.records import Status


@dataclass(frozen=True)
class Settings:
    """The conditions shared by every solve of a run."""

    seed: int
    time_limit: float | None
    threads: int


@dataclass(frozen=True)
class Ready:
    """Set-up has ended; `error` says why if it failed."""

    cpu_clock: float  # the worker's CPU seconds so far
    error: str | None = None


@dataclass(frozen=True)
class Incumbent:
    seconds: float
    solution: bytes  # JSON


@dataclass(frozen=True)
class Finished:
    """The end of a batch: one solution for each instance, or a failure and its reason."""

    wall_time: float | None
    cpu_time: float | None
    cpu_clock: float = 0.0
    solutions: list[bytes] = field(default_factory=list)  # JSON
    failure: Status | None = None
    message: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
