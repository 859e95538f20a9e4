"""What the runner asks of a solver, and what it gives one."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from importlib import metadata
from typing import Any, ClassVar, Self

import msgspec

from routebench.errors import InputError
from routebench.options import build_options, format_spec, option_names
from routebench.problems import CVRP, Instance, Solution


def as_json(value: Any) -> bytes:
    """Solvers may answer with numpy's arrays and numbers."""
    return msgspec.json.encode(value, enc_hook=lambda array: array.tolist())


def grace(time_limit: float) -> float:
    """Seconds by which a policy's decision may be late. From 15 s it is the competition's 2 s."""
    return min(2.0, 0.5 + 0.1 * time_limit)


class NoSolution(Exception):
    """The solver ended without a feasible solution."""


class TooLate(NoSolution):
    """A decision of a policy came after its stage's time limit."""


class Need(Enum):
    """What a solver may require of an instance. The value says why it declines one without."""

    POINTS = "it needs coordinates, and the instance has only a matrix"
    SYMMETRY = "it needs symmetric distances"
    UNLIMITED_FLEET = "it cannot limit the number of vehicles (:vehicles=0 lifts the limit)"

    def met_by(self, instance: Instance) -> bool:
        if self is Need.UNLIMITED_FLEET:
            return not isinstance(instance, CVRP) or instance.vehicles is None
        return (
            instance.distances.has_points if self is Need.POINTS else instance.distances.symmetric
        )


@dataclass
class Context:
    """The conditions of one solve."""

    seed: int = 0
    time_limit: float | None = None  # seconds, for all of a batch or an episode
    threads: int = 1
    # Takes an incumbent. The best one is the answer if the solver has to be killed.
    report: Callable[[Solution], None] = lambda solution: None
    # Facts to store with the result, such as a lower bound.
    details: dict[str, Any] = field(default_factory=dict)
    started: float = field(default_factory=time.perf_counter)

    def remaining(self) -> float:
        """Seconds until the deadline; infinite without a time limit."""
        if self.time_limit is None:
            return math.inf
        return max(0.0, self.started + self.time_limit - time.perf_counter())

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Stores the wall time of a block as the detail `<name>_time`."""
        start = time.perf_counter()
        yield
        self.details[f"{name}_time"] = time.perf_counter() - start


@dataclass(frozen=True)
class Solver:
    """A solver is a frozen dataclass whose fields are its options.

    It returns decisions and never a cost. Only `setup` and the solve methods run in a worker
    process, so they alone import a back end.
    """

    name: ClassVar[str]
    summary: ClassVar[str] = ""
    problems: ClassVar[tuple[str, ...]]  # the kinds of instance it takes
    revision: ClassVar[int] = 1  # raise it when a change alters the answers
    packages: ClassVar[tuple[str, ...]] = ()  # the distributions that do the work
    licence: ClassVar[str] = "MIT"  # of the back end
    max_nodes: ClassVar[int | Mapping[str, int] | None] = None  # for all kinds, or for each
    needs: ClassVar[tuple[Need, ...]] = ()
    spare_seconds: ClassVar[float] = 0  # that a solve may take beside its time limit

    @classmethod
    def from_options(cls, texts: dict[str, str]) -> Self:
        """Makes the solver from options as a user typed them."""
        return build_options(cls, cls.name, texts)

    @property
    def label(self) -> str:
        return format_spec(self.name, self)

    def for_instance(self, instance: Any) -> "Solver":
        """The solver that goes by this name on a set like this. Multistage problems have their own.

        It is asked once for each set, in the runner's process and off the clock.
        """
        return self

    @property
    def sees_future(self) -> bool:
        """Whether it is handed whole episodes. Tables mark its rows on multistage problems."""
        return True

    def exact_facts(self, instance: Any) -> dict[str, Any]:
        """Details of a solve that can be computed off the clock."""
        return {}

    def batch_size(self, instance: Any) -> int:
        """How many instances of this kind and size `solve_batch` takes at once."""
        return 1

    def identifying_options(self) -> dict[str, Any]:
        """The options that decide the answer. A path does not: what it holds does."""
        return {name: getattr(self, name) for name in option_names(self)}

    def backend(self) -> str:
        """The back end and its version. Raises `InputError` if it is not installed."""
        try:
            return ", ".join(f"{name} {metadata.version(name)}" for name in self.packages)
        except metadata.PackageNotFoundError as error:
            raise InputError(
                f"{self.name} is not installed. Install it with: pip install {error.name}"
            ) from None

    def weights(self) -> str | None:
        """A digest of the trained weights that it uses."""
        return None

    def weights_for(self, instance: Any, overall: str | None) -> str | None:
        """A digest of those that this instance gets, where `overall` covers several."""
        return overall

    def budget(self, time_limit: float | None) -> str | None:
        """What stops the search, in words, if not the time limit alone."""
        return None

    def peak_bytes(self, instance: Any) -> int:
        """The most memory that one solve takes, where that can be a large part of a machine's."""
        return 0

    def unsupported(self, instance: Any) -> str | None:
        """Why it cannot take this instance, or None if it can."""
        if instance.kind not in self.problems:
            return f"it solves {', '.join(self.problems).upper()}, not {instance.kind.upper()}"
        limit = (
            self.max_nodes[instance.kind] if isinstance(self.max_nodes, Mapping) else self.max_nodes
        )
        if limit is not None and instance.nodes > limit:
            return f"it takes up to {limit:,} nodes, not {instance.nodes:,}"
        return next((need.value for need in self.needs if not need.met_by(instance)), None)

    def prepared(self, instances: list[Any], offset: int = 0) -> Self:
        """The solver to send to the workers, with what these instances need found or fetched.

        They stand in their set from position `offset`, and include any that it declines.
        """
        return self

    def offline(self) -> Self:
        """The nearest solver that needs no download, for trying it out."""
        return self

    def setup(self, threads: int) -> None:
        """Untimed, once a worker: import, load weights, compile."""

    def solve(self, instance: Any, context: Context) -> Solution:
        raise NotImplementedError

    def solve_batch(self, instances: list[Any], context: Context) -> list[Solution]:
        return [self.solve(instance, context) for instance in instances]
