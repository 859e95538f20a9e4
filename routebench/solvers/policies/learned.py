"""Learned policies: a network gives scores, and an optimisation turns them into a decision.

They are named after the learner that made their weights, and differ in nothing else.
"""

import shlex
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from routebench.datasets.episodes import MaintenanceSet
from routebench.errors import InputError
from routebench.paths import file_name, writable_cache
from routebench.problems import Epoch, Plant
from routebench.problems.maintenance_values import induction_work
from routebench.solvers.interface import Context, Solver
from routebench.solvers.policies.dispatch import features as dispatch_features
from routebench.solvers.policies.dispatch.routing import Dispatcher
from routebench.solvers.policies.maintenance import features as maintenance_features
from routebench.solvers.policies.maintenance.rules import MaintenanceRule, top_k
from routebench.solvers.policies.scoring import Layers, layers_digest, read_layers, scores

SHIPPED = Path(__file__).parent / "weights"
TRAINING_REVISION = 1  # raise it when default training changes, so that cached weights are remade
_QUICK_WORK, _QUICK_HORIZON = 1_000_000, 500  # of a plant that trains in seconds


@dataclass(frozen=True)
class Learned(Dispatcher):
    checkpoint: Annotated[Path, Meta(description="weights from `routebench train`")] | None = None

    problems = ("dvrptw", "maintenance")

    def for_instance(self, instance: Any) -> Solver:
        if instance.kind != "maintenance":
            return self
        path = self.checkpoint or _trained_now(self.name, instance.plant)
        layers = self._read(path, "maintenance")
        if len(layers[0][0]) != maintenance_features.count(instance.plant):
            raise InputError(f"The weights {path} are for another number of levels.")
        digest = layers_digest(layers)
        return LearnedMaintainer(
            checkpoint=self.checkpoint, name=self.name, digest=digest, layers=layers
        )

    def identifying_options(self) -> dict[str, Any]:
        return {"router": self.router, "iterations": self.iterations}

    def weights(self) -> str:
        if len(self._layers[0][0]) != dispatch_features.COUNT:
            raise InputError(f"The network in {self._path} takes other features than a request's.")
        return layers_digest(self._layers)

    def prizes(self, state: Epoch, random: np.random.Generator, context: Context) -> np.ndarray:
        return request_prizes(self._layers, state)

    @property
    def _path(self) -> Path:
        return self.checkpoint or SHIPPED / f"{self.name}.safetensors"

    @cached_property
    def _layers(self) -> Layers:
        return self._read(self._path, "dvrptw")

    def _read(self, path: Path, kind: str) -> Layers:
        card, layers = read_layers(path)
        if card.problem != kind:
            raise InputError(f"The weights {path} are for {card.problem}, not {kind}.")
        if card.learner != self.name:
            raise InputError(f"The weights {path} are from {card.learner}. Run that solver.")
        return layers


def request_prizes(layers: Layers, state: Epoch) -> np.ndarray:
    return dispatch_features.mean_trip(state) * scores(layers, dispatch_features.features(state))


@dataclass(frozen=True)
class Imitation(Learned):
    name = "imitation"
    summary = "Learned from hindsight's decisions; on dvrptw the design that won the competition"


@dataclass(frozen=True)
class DAgger(Learned):
    name = "dagger"
    summary = "Learned from hindsight's decisions in the states that it reaches itself"


@dataclass(frozen=True)
class PrimalDual(Learned):
    name = "primal-dual"
    summary = "Learned from decisions that are coordinated across scenarios"


@dataclass(frozen=True)
class LearnedMaintainer(MaintenanceRule):
    checkpoint: Path | None = None
    name: str = field(default="", metadata={"option": False})  # type: ignore[misc]
    # Stands for the layers in comparisons, by which exact costs are cached.
    digest: str = field(default="", metadata={"option": False})
    layers: Layers = field(default_factory=list, compare=False, metadata={"option": False})

    def identifying_options(self) -> dict[str, Any]:
        return {}

    def weights(self) -> str:
        return self.digest

    def choose(self, plant: Plant, step: int, levels: np.ndarray) -> np.ndarray:
        return maintained(self.layers, plant, step, levels)


def maintained(layers: Layers, plant: Plant, step: int, levels: np.ndarray) -> np.ndarray:
    return top_k(scores(layers, maintenance_features.features(plant, step, levels)), plant.crews)


def _trained_now(learner: str, plant: Plant) -> Path:
    """Weights from default training, which is run once if it takes seconds."""
    problem = MaintenanceSet(**asdict(plant)).name
    command = ["train", learner, "--problem", problem]
    path = writable_cache() / f"policies-{TRAINING_REVISION}" / learner / file_name(problem)
    if path.is_file():
        return path
    if induction_work(plant) > _QUICK_WORK or plant.horizon > _QUICK_HORIZON:
        raise InputError(
            f"{learner} has no weights for {problem}, and training them may take minutes. Run "
            f"`{shlex.join(['routebench', *command])}`, which says how to use them."
        )
    print(f"Training {learner} for {problem}, once and off the clock.", file=sys.stderr)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        made = Path(scratch, "weights")
        where = ["--output", str(made), "--results", scratch]
        done = subprocess.run(
            [sys.executable, "-m", "routebench", *command, *where], capture_output=True, text=True
        )
        if done.returncode:
            raise InputError(f"Training {learner} failed: {done.stderr[-300:]}")
        return made.replace(path)
