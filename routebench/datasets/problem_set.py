"""A selection of named instances."""

from dataclasses import dataclass
from typing import Any

import msgspec

from routebench.errors import InputError

MAX_SELECTED_VALUES = 100_000_000  # coordinates or matrix entries: 800 MB


class Reference(msgspec.Struct, frozen=True):
    """A cost to measure gaps against, and where it comes from."""

    cost: float
    source: str


@dataclass(frozen=True)
class Case:
    name: str
    instance: Any  # a `BaseInstance`
    reference: Reference | None = None  # one that came with the instance, not a shipped one


@dataclass(frozen=True)
class ProblemSet:
    name: str
    cases: list[Case]
    offset: int = 0  # the position of the first case in the whole set
    left_over: int = 0  # instances in the user's files that the limit leaves out


def parse_limit(limit: int | str) -> int | None:
    """A count of instances, or None for "all"."""
    if limit != "all" and not (str(limit).isdecimal() and int(limit) > 0):
        raise InputError(f"The limit must be a positive whole number or 'all', not {limit!r}.")
    return None if limit == "all" else int(limit)


def select(problem: str, size: int, offset: int, limit: int | None) -> range:
    """The positions that `offset` and `limit` pick from a set of `size` instances."""
    if offset < 0:
        raise InputError(f"The offset cannot be negative, and is {offset}.")
    if offset >= size:
        raise InputError(f"The offset is {offset:,}, but {problem} has {size:,} instance(s).")
    return range(size)[offset:][:limit]


def require_room(problem: str, values: int) -> None:
    if values > MAX_SELECTED_VALUES:
        raise InputError(
            f"The chosen instances of {problem} hold more than the {MAX_SELECTED_VALUES:,} "
            "coordinates or distances that one run may. Lower --limit."
        )
