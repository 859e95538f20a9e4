"""Sets named by a family and a size, such as `vrp100` or `tsp50:split=validation`."""

import re
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from routebench.datasets.generators import (
    FAMILIES,
    OrienteeringSetOptions,
    SetOptions,
    Split,
    VehicleSetOptions,
    default_capacity,
    default_length,
)
from routebench.datasets.problem_set import Case, ProblemSet, require_room, select
from routebench.errors import InputError, unknown_name
from routebench.options import build_options, format_spec, split_spec
from routebench.problems import Instance

Options = TypeVar("Options", bound=SetOptions)

SET_SIZE = 10_000
TRAINING_SET_SIZE = 1_000_000

SPLIT_SEEDS = {"test": 1234, "validation": 4321, "train": 0}
UNSIZED_NAMES = ("dvrptw", "maintenance")
_ALIASES = {"cvrp": "vrp"}


@dataclass(frozen=True)
class NamedSet:
    family: str
    size: int
    options: SetOptions

    @property
    def name(self) -> str:
        return format_spec(f"{self.family}{self.size}", self.options)

    def with_split(self, split: Split) -> "NamedSet":
        return replace(self, options=replace(self.options, split=split))

    def load(self, offset: int, limit: int | None) -> ProblemSet:
        total = TRAINING_SET_SIZE if self.options.split == "train" else set_size(self.name)
        positions = select(self.name, total, offset, limit)
        columns = self.size if FAMILIES[self.family].has_matrix else 2
        require_room(self.name, len(positions) * self.size * columns)
        pairs = zip(positions, self._draw(positions), strict=True)
        return ProblemSet(self.name, [Case(str(k), instance) for k, instance in pairs], offset)

    def fresh(self, count: int, *stream: int) -> list[Instance]:
        """Training instances, which the numbers of `stream` decide and no named set holds."""
        random = np.random.RandomState([0, 2, self.size, *stream])
        drawn = FAMILIES[self.family].draw(random, count, self.size, self.options)
        return [drawn(k) for k in range(count)]

    def _draw(self, positions: range) -> list[Instance]:
        family, options = FAMILIES[self.family], self.options
        seed = SPLIT_SEEDS[options.split] if options.seed is None else options.seed
        training = options.split == "train"
        if self.size in family.paper_sizes and not training:
            # A shorter draw is not a prefix of the papers' set, so always draw all of it.
            drawn = family.draw(np.random.RandomState(seed), SET_SIZE, self.size, options)
            return [drawn(k) for k in positions]
        # `training` is part of the stream, so no training seed can reproduce a test instance.
        random = np.random.RandomState()
        instances = []
        for k in positions:
            random.seed([seed, int(training), self.size, k])
            instances.append(family.draw(random, 1, self.size, options)(0))
        return instances


def set_size(name: str) -> int:
    """How many instances a set has that is not for training, as in the papers."""
    return 100 if name == "tsptw100:windows=small" else SET_SIZE


def family_and_size(name: str) -> tuple[str, int] | None:
    match = re.fullmatch(r"([a-z]+)([0-9]{1,12})", name.lower())
    family = _ALIASES.get(match[1], match[1]) if match else ""
    return (family, int(match[2])) if match and family in FAMILIES else None


def parse_named_set(spec: str) -> NamedSet:
    name, texts = split_spec(spec)
    if (parts := family_and_size(name)) is None:
        digits = re.search(r"[0-9]+", name) or ["100"]
        raise unknown_name(
            "problem", name, [*(f"{known}{digits[0]}" for known in FAMILIES), *UNSIZED_NAMES]
        )
    family, size = parts
    if not 1 <= size <= FAMILIES[family].max_size:
        raise InputError(f"The size of {name} must be from 1 to {FAMILIES[family].max_size:,}.")
    options = build_options(FAMILIES[family].options, name, texts)
    return NamedSet(family, size, _canonical(options, size))


def canonical_draw(options: Options) -> Options:
    """Gives equal sets one name, whichever way they were asked for."""
    if options.seed is not None and options.split == "validation":
        raise InputError("Give split=validation or a seed, not both: that split is seed 4321.")
    if options.split == "test" and options.seed == SPLIT_SEEDS["validation"]:
        options = replace(options, split="validation")
    if options.seed == SPLIT_SEEDS[options.split]:
        options = replace(options, seed=None)
    return options


def _canonical(options: SetOptions, size: int) -> SetOptions:
    options = canonical_draw(options)
    if isinstance(options, VehicleSetOptions) and options.capacity == default_capacity(size):
        options = replace(options, capacity=None)
    if isinstance(options, OrienteeringSetOptions) and options.max_length == default_length(size):
        options = replace(options, max_length=None)
    return options
