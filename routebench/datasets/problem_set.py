"""A selection of named instances."""

from dataclasses import dataclass

import msgspec

from routebench.errors import InputError
from routebench.problems import Instance


class Reference(msgspec.Struct, frozen=True):
    """A cost to measure gaps against, and where it comes from."""

    cost: float
    source: str


@dataclass(frozen=True)
class Case:
    name: str
    instance: Instance
    reference: Reference | None = None  # one that came with the instance, not a shipped one


@dataclass(frozen=True)
class ProblemSet:
    name: str
    cases: list[Case]


def select(problem: str, size: int, offset: int, limit: int | None) -> range:
    """The positions that `offset` and `limit` pick from a set of `size` instances."""
    if offset >= size:
        raise InputError(f"The offset is {offset:,}, but {problem} has {size:,} instance(s).")
    return range(size)[offset:][:limit]
