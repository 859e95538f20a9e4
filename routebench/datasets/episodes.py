"""Sets of multistage episodes: `maintenance` and `dvrptw`."""

import csv
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta

from routebench.datasets.file_sets import FileSet, naming
from routebench.datasets.files.fields import FileOptions
from routebench.datasets.generators import SetOptions
from routebench.datasets.named_sets import SPLIT_SEEDS, canonical_draw
from routebench.datasets.problem_set import Case, ProblemSet, Reference, require_room, select
from routebench.datasets.references import FOLDER
from routebench.datasets.regions import draw_region
from routebench.errors import InputError
from routebench.options import build_options, format_spec, split_spec
from routebench.problems import DVRPTW, VRPTW, Episode, Maintenance, Plant
from routebench.problems import maintenance_values as values
from routebench.problems.dvrptw import CANDIDATES, MAX_NODES, Region

_CUSTOMERS = 200
_UNOFFICIAL_SEED = 1  # the default of the competition's controller


@dataclass(frozen=True)
class EpisodeSet(SetOptions, ABC):
    """Its fields are the options that follow its name."""

    family: ClassVar[str]
    summary: ClassVar[str]
    size: ClassVar[int]

    @property
    def name(self) -> str:
        return format_spec(self.family, self)

    @abstractmethod
    def episode(self, stream: list[int]) -> Episode:
        """The one that these numbers decide, by a stream that no solver's plain seed gives."""

    @abstractmethod
    def load(self, offset: int, limit: int | None) -> ProblemSet: ...

    def fresh(self, *stream: int) -> Episode:
        """A training episode, which no set holds."""
        return self.episode([0, 2, *stream])

    def validation(self, count: int) -> list[Any]:
        """The first of `split=validation`. On files, they have seeds that no set uses."""
        return [self.episode([SPLIT_SEEDS["validation"], 0, k]) for k in range(count)]

    def canonical(self, workspace: Path) -> Self:
        return canonical_draw(self)

    def _drawn(self, offset: int, limit: int | None, values_each: int) -> list[tuple[str, Any]]:
        positions = select(self.name, self.size, offset, limit)
        require_room(self.name, len(positions) * values_each)
        seed = SPLIT_SEEDS[self.split] if self.seed is None else self.seed
        return [(str(k), self.episode([seed, int(self.split == "train"), k])) for k in positions]


@dataclass(frozen=True)
class MaintenanceSet(EpisodeSet, Plant):
    family = "maintenance"
    summary = "Components that wear, and too few crews to maintain them"
    size = 10_000

    @cached_property
    def plant(self) -> Plant:
        return Plant(**{option.name: getattr(self, option.name) for option in fields(Plant)})

    def episode(self, stream: list[int]) -> Maintenance:
        return Maintenance.drawn(self.plant, [*stream, 1])

    def load(self, offset: int, limit: int | None) -> ProblemSet:
        drawn = self._drawn(offset, limit, self.horizon * self.components)
        cases = [Case(name, episode, _optimal_policy_on(episode)) for name, episode in drawn]
        return ProblemSet(self.name, cases, offset)


@dataclass(frozen=True)
class DispatchSet(EpisodeSet):
    file: (
        Annotated[str, Meta(description="a VRPTW file or folder to draw requests from")] | None
    ) = None
    customers: Annotated[
        int, Meta(ge=1, le=MAX_NODES - 1, description="places in a generated region")
    ] = _CUSTOMERS
    candidates: Annotated[int, Meta(ge=1, le=1000, description="drawn an epoch")] = CANDIDATES
    files: FileSet | None = field(default=None, compare=False, metadata={"option": False})

    family = "dvrptw"
    summary = "Dynamic VRPTW: requests arrive every hour, to be dispatched or kept waiting"
    size = 1000

    def canonical(self, workspace: Path) -> Self:
        if self.file is None:
            return canonical_draw(self)
        if self.split != "test" or self.customers != _CUSTOMERS:
            raise InputError("The dvrptw options split and customers do not apply to a file.")
        if not (path := Path(self.file).expanduser()).exists():
            raise InputError(f"There is no file or folder {self.file}.")
        files = FileSet(path, FileOptions(vehicles=0), workspace)
        return replace(self, file=replace(files, options=FileOptions()).name, files=files)

    def episode(self, stream: list[int]) -> DVRPTW:
        random = np.random.RandomState(stream)
        if self.files:
            region = self._all_regions[random.randint(len(self._all_regions))]
        else:
            region = Region(draw_region(random, self.customers), self.candidates)
        return DVRPTW.drawn(region, [*stream, 1])

    def load(self, offset: int, limit: int | None) -> ProblemSet:
        if self.files is None:
            drawn = self._drawn(offset, limit, (self.customers + 1) ** 2)
            return ProblemSet(self.name, [Case(*pair) for pair in drawn], offset)
        statics, cases = self.files.load(offset, limit), []
        for case in statics.cases:
            region = self._region(case)
            official = official_seeds().get(region.static.digest, _UNOFFICIAL_SEED)
            seed = official if self.seed is None else self.seed
            cases.append(Case(f"{case.name}@{seed}", DVRPTW.drawn(region, seed)))
        return replace(statics, name=self.name, cases=cases)

    @cached_property
    def _all_regions(self) -> list[Region]:
        assert self.files
        return [self._region(case) for case in self.files.load(0, None).cases]

    def _region(self, case: Case) -> Region:
        with naming(case.name):
            if not isinstance(case.instance, VRPTW):
                raise InputError(f"it is a {case.instance.kind.upper()}, and dvrptw needs a VRPTW.")
            return Region(case.instance, self.candidates)


EPISODE_SETS: dict[str, type[EpisodeSet]] = {
    kind.family: kind for kind in (DispatchSet, MaintenanceSet)
}


def parse_episode_set(spec: str, workspace: Path = Path()) -> EpisodeSet | None:
    if spec.partition(":")[0].strip().lower() not in EPISODE_SETS:
        return None
    name, texts = split_spec(spec)
    return build_options(EPISODE_SETS[name.lower()], name, texts).canonical(workspace)


@cache
def official_seeds() -> dict[str, int]:
    """Those of the competition's final, by the digest of the static instance."""
    with (FOLDER / "euro_neurips_seeds.csv").open(encoding="utf-8", newline="") as file:
        return {row["static_digest"]: int(row["seed"]) for row in csv.DictReader(file)}


def _optimal_policy_on(episode: Maintenance) -> Reference | None:
    plant = episode.plant
    if values.induction_work(plant) > values.MAX_WORK:
        return None
    decisions = values.state_space(plant).best_decisions(values.optimal_table(plant), episode)
    return Reference(episode.cost(decisions), "the optimal policy on the same scenarios")
