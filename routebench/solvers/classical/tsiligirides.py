"""Tsiligirides' (1984) construction for OP, by the conventions of Kool et al. (2019)."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from routebench.errors import InputError
from routebench.problems import OP, Distances, Tour
from routebench.solvers.classical.prize_model import prize_model
from routebench.solvers.interface import Context, Solver

_SAMPLES = 1280
_WORK_AT_ONCE = 20_000_000  # samples times nodes squared, between looks at the clock


@dataclass(frozen=True)
class Tsiligirides(Solver):
    decode: Annotated[Literal["greedy", "sample"], Meta(description="greedy or sample")] = "greedy"
    samples: Annotated[int, Meta(ge=1, le=10**9, description="with decode=sample")] = _SAMPLES

    name = "tsiligirides"
    summary = "On to one of the four customers with the most prize for the distance"
    problems = ("op",)
    packages = ("numba",)
    max_nodes = 5001

    def __post_init__(self) -> None:
        if self.decode == "greedy" and self.samples != _SAMPLES:
            raise InputError("The tsiligirides option samples needs decode=sample.")

    def budget(self, time_limit: float | None) -> str | None:
        return f"best of {self.samples:,} samples" if self.decode == "sample" else None

    def setup(self, threads: int) -> None:
        Tsiligirides().solve(OP(Distances(np.eye(2)), np.ones(2), 3), Context())

    def solve(self, instance: OP, context: Context) -> Tour:
        from routebench.solvers.classical.construction_kernels import tsiligirides

        model = prize_model(instance)
        appeal = model.forfeits / (model.legs + 1e-6 * min(1, model.legs.max() or 1))
        order = (-appeal).argsort(axis=1, kind="stable")
        left, choices = (self.samples, 4) if self.decode == "sample" else (1, 1)
        random = np.random.default_rng(context.seed)
        found: list[Tour] = []
        while left and (not found or context.remaining()):
            count = min(left, max(1, _WORK_AT_ONCE // instance.nodes**2))
            draws = random.random((min(count, 10_000), instance.nodes))
            tour = tsiligirides(
                model.legs, model.forfeits, model.max_length, appeal, order, choices, draws
            )
            found = [min([*found, tour.tolist()], key=model.loss)]
            left -= len(draws)
        return found[0]
