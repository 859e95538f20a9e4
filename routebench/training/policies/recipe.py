"""The settings of a policy's training. It imports nothing heavy, for the sake of `--help`."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Learner(StrEnum):
    imitation = auto()
    dagger = auto()
    primal_dual = "primal-dual"


class Update(StrEnum):
    """Which episodes primal-dual labels in a round. Each rule labels equally many."""

    replacing = "replace"  # those that the current policy has just run
    accumulate = auto()  # a draw from those of all rounds
    mixture = auto()  # half new, half drawn from earlier rounds


@dataclass(frozen=True)
class Recipe:
    """What is None follows the problem."""

    learner: Learner
    problem: str
    seed: int
    rounds: int | None = None
    episodes: int | None = None
    steps: int | None = None
    learning_rate: float | None = None
    epsilon: float | None = None
    kappa: float | None = None
    update: Update | None = None
