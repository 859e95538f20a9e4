"""The settings of `routebench train am`. Importing them needs no torch."""

from dataclasses import dataclass
from enum import StrEnum, auto

from routebench import defaults


class Model(StrEnum):
    attention = auto()
    pointer = auto()


class BaselineName(StrEnum):
    rollout = auto()
    exponential = auto()
    critic = auto()
    shared = auto()


class Schedule(StrEnum):
    decay = auto()
    constant = auto()


class Precision(StrEnum):
    auto = "auto"
    float32 = "float32"
    bfloat16 = "bfloat16"


class Device(StrEnum):
    cpu = auto()
    cuda = auto()


@dataclass(frozen=True)
class Recipe:
    problem: str
    model: Model = Model.attention
    baseline: BaselineName = BaselineName.rollout
    steps: int = 12_000
    batch_size: int = 256  # instances
    rollouts: int = 16  # of each instance, with the shared baseline
    epoch_steps: int = 250
    learning_rate: float = 3e-4
    schedule: Schedule = Schedule.decay
    precision: Precision = Precision.auto
    device: Device = Device.cpu
    seed: int = defaults.SEED
