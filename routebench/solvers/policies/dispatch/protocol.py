"""The `protocol` policy: a program that speaks the competition's line protocol."""

import os
import select
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from routebench.problems import Episode, Epoch, Infeasible
from routebench.problems.dvrptw import EPOCH_SECONDS, departure
from routebench.solvers.command import Commanded, Program
from routebench.solvers.interface import Context, NoSolution, TooLate, as_json, grace
from routebench.solvers.policies.roll_out import Policy

_DEFAULT_LIMIT = 120  # seconds an epoch, as in the final
_START_SECONDS, _EXIT_SECONDS = 120, 10
_LONGEST_LINE = 1 << 24
_NO_ERROR = {"error": None}


@dataclass(frozen=True)
class Protocol(Commanded, Policy):
    running: list["_Conversation"] = field(
        default_factory=list, compare=False, repr=False, metadata={"option": False}
    )

    name = "protocol"
    summary = "Your program, through the line protocol of the EURO-NeurIPS competition"
    problems = ("dvrptw",)
    spare_seconds = _START_SECONDS + _EXIT_SECONDS
    sees_future = False  # its `solve` only starts the program around the roll-out

    def budget(self, time_limit: float | None) -> str | None:
        return None if time_limit else f"{_DEFAULT_LIMIT} s an epoch"

    def begin(self, context: Context) -> Callable[[Epoch], Any]:
        return self.running[0].begin(context.time_limit or _DEFAULT_LIMIT)

    def solve(self, instance: Episode, context: Context) -> list[Any]:
        with self.started({}, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
            self.running[:] = [_Conversation(program)]
            decisions = super().solve(instance, context)
            self.running[0].end(instance, decisions)
        return decisions


class _Conversation:
    def __init__(self, program: Program) -> None:
        self._program, self._unread = program, b""
        self._reward: Callable[[], int] | None = None

    def begin(self, limit: float) -> Callable[[Epoch], Any]:
        """As in the competition, the program's start-up is not part of its first epoch."""
        self._hear("reset", _START_SECONDS, "at its start")

        def decide(state: Epoch) -> Any:
            reply: dict[str, Any] = {"observation": observation(state)}
            if self._reward is None:
                reply["info"] = _reset_info(state, limit)
            else:
                reply |= {"reward": self._reward(), "done": False, "info": _NO_ERROR}
            self._say(reply)
            decision = self._hear("step", limit + grace(limit), f"in epoch {state.number}")
            self._reward = lambda: -state.driving_time(decision)
            return decision

        return decide

    def end(self, episode: Episode, decisions: list[Any]) -> None:
        try:
            episode.replay(decisions)
        except Infeasible:
            return  # the checker names the cause
        assert self._reward
        self._say({"observation": None, "reward": self._reward(), "done": True, "info": _NO_ERROR})
        self._program.finish(_EXIT_SECONDS)

    def _say(self, reply: dict[str, Any]) -> None:
        line = as_json(reply) + b"\n"
        pipe = self._program.process.stdin
        assert pipe
        try:
            pipe.write(line)
            pipe.flush()
        except BrokenPipeError:
            raise self._program.failure("stopped listening") from None

    def _hear(self, action: str, seconds: float, when: str) -> Any:
        clock, pipe = Context(time_limit=seconds), self._program.process.stdout
        assert pipe
        while b"\n" not in self._unread and len(self._unread) < _LONGEST_LINE:
            if not select.select([pipe], [], [], clock.remaining())[0]:
                raise TooLate(f"{when}, the program gave no answer in {seconds:.3g} s")
            if not (chunk := os.read(pipe.fileno(), 1 << 16)):
                raise self._program.failure(f"ended {when}")
            self._unread += chunk
        line, _, self._unread = self._unread.partition(b"\n")
        try:
            message = msgspec.json.decode(line, type=dict)
        except msgspec.DecodeError:
            message = {}
        if message.get("action") != action:
            raise NoSolution(
                f"{when}, the program should send the action {action} as JSON, and sent "
                f"{line[:80].decode(errors='replace')!r}; logs go to stderr"
            )
        return message.get("data")


def observation(state: Epoch) -> dict[str, Any]:
    """The depot comes first, and windows count from the departure."""
    region, waiting, leaves = state.region, state.waiting, departure(state.number)
    places = np.append(0, waiting.places)
    windows = np.stack((np.append(0, waiting.opens), np.append(region.closing, waiting.closes)), 1)
    return {
        "current_epoch": state.number,
        "current_time": leaves - EPOCH_SECONDS,
        "planning_starttime": leaves,
        "epoch_instance": {
            "is_depot": np.arange(len(places)) == 0,
            "customer_idx": places,
            "request_idx": np.append(0, waiting.ids),
            "coords": _coordinates(state)[places],
            "demands": np.append(0, waiting.demands),
            "capacity": region.static.capacity,
            "time_windows": (windows - leaves).clip(min=0).astype(np.int64),
            "service_times": np.append(0, waiting.service),
            "duration_matrix": region.durations[places[:, None], places],
            "must_dispatch": np.append(False, state.must_dispatch),
        },
    }


def _reset_info(state: Epoch, limit: float) -> dict[str, Any]:
    region, static = state.region, state.region.static
    windows = np.stack((static.windows.opens, static.windows.closes.clip(max=2**31 - 1)), axis=1)
    return {
        "dynamic_context": {
            "is_depot": np.arange(static.nodes) == 0,
            "coords": _coordinates(state),
            "demands": static.demands,
            "capacity": static.capacity,
            "time_windows": windows.astype(np.int64),
            "service_times": static.windows.service.astype(np.int64),
            "duration_matrix": region.durations,
        },
        "is_static": False,
        "start_epoch": region.epochs[0],
        "end_epoch": region.epochs[-1],
        "num_epochs": len(region.epochs),
        "epoch_tlim": round(limit) if abs(limit - round(limit)) < 1e-9 else limit,
    }


def _coordinates(state: Epoch) -> np.ndarray:
    return np.rint(state.region.static.distances.drawing_points()).astype(np.int64)
