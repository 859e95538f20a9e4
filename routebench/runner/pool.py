"""Hands batches to workers, enforces the time limit and replaces workers that die."""

import contextlib
import os
import selectors
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from routebench.datasets import Case
from routebench.errors import InputError, SetupFailed
from routebench.runner.messages import Finished, Incumbent, Ready, Settings
from routebench.runner.process import WorkerProcess
from routebench.solvers import Solver
from routebench.solvers.interface import grace

SETUP_SECONDS = 900.0
UNLIMITED_SECONDS = 3600.0  # a solve without a time limit counts as hung after this
_MAX_STRETCH = 4  # how many allowances a solve may take on an overloaded machine
_MOST_GRACE = 20.0  # seconds, over all stages
_CANCELLING_SECONDS = 0.5

Batch = list[Case]
OnFinished = Callable[[Batch, Finished, list[Incumbent]], None]


@dataclass(eq=False)
class _Slot:
    process: WorkerProcess
    deadline: float
    batch: Batch | None = None  # None during set-up
    started: float = 0.0
    cpu_clock: float = 0.0  # the worker's CPU seconds when the batch began
    incumbents: list[Incumbent] = field(default_factory=list)


class Pool:
    """Solves a list of batches once. Pebble and its like cannot kill a worker's children."""

    def __init__(
        self, solver: Solver, settings: Settings, batches: list[Batch], on_finished: OnFinished
    ) -> None:
        self._solver = solver
        self._settings = settings
        self._waiting = deque(batches)
        self._on_finished = on_finished
        self._slots: set[_Slot] = set()
        self._selector = selectors.DefaultSelector()

    def run(self, workers: int) -> None:
        try:
            for _ in range(workers):
                self._start_worker()
            while self._slots:
                self._step()
        finally:
            for slot in list(self._slots):
                self._stop_worker(slot)
            self._selector.close()

    def _step(self) -> None:
        first = min(self._slots, key=lambda slot: slot.deadline)
        events = self._selector.select(max(0.0, first.deadline - time.monotonic()))
        for event, _ in events:
            self._receive(event.data)
        if first in self._slots and first.deadline < time.monotonic():
            self._expire(first)

    def _start_worker(self) -> None:
        slot = _Slot(WorkerProcess(self._settings.threads), time.monotonic() + SETUP_SECONDS)
        self._slots.add(slot)
        self._selector.register(slot.process.connection, selectors.EVENT_READ, slot)
        self._send(slot, (self._solver, self._settings))

    def _stop_worker(self, slot: _Slot) -> None:
        self._slots.remove(slot)
        self._selector.unregister(slot.process.connection)
        slot.process.stop()

    def _send(self, slot: _Slot, message: object) -> None:
        with contextlib.suppress(ConnectionError):  # a dead worker shows at the next read
            slot.process.connection.send(message)

    def _receive(self, slot: _Slot) -> None:
        try:
            message = slot.process.connection.recv()
        except (EOFError, OSError):
            seconds = time.monotonic() - slot.started
            cause = slot.process.cause_of_death()
            self._replace(slot, Finished(seconds, None, failure="error", message=cause))
            return
        if isinstance(message, Incumbent):
            slot.incumbents.append(message)
            return
        if isinstance(message, Ready) and message.error:
            raise self._setup_error(message.error)
        batch, incumbents = slot.batch, slot.incumbents
        # The worker gets its next batch first, and solves it while this one is checked.
        self._assign(slot, message.cpu_clock)
        if batch is not None:
            self._finish(batch, message, incumbents)

    def _assign(self, slot: _Slot, cpu_clock: float) -> None:
        if not self._waiting:
            self._stop_worker(slot)
            return
        slot.batch, slot.incumbents, slot.cpu_clock = self._waiting.popleft(), [], cpu_clock
        self._send(slot, [case.instance for case in slot.batch])
        slot.started = time.monotonic()
        slot.deadline = slot.started + self._allowance(slot)

    def _allowance(self, slot: _Slot) -> float:
        """Seconds after which a batch is killed. The margin lets a solver stop by itself."""
        limit, batch = self._settings.time_limit, slot.batch or []
        if limit is None:
            return UNLIMITED_SECONDS
        stages = sum(case.instance.budgets for case in batch)
        graces = grace(limit) * stages if stages > len(batch) else 0.0  # a policy's, at each stage
        return 1.1 * limit * stages + 1.0 + min(graces, _MOST_GRACE) + self._solver.spare_seconds

    def _expire(self, slot: _Slot) -> None:
        # The answer may be waiting behind incumbents; a worker that never stops sending them
        # is still killed.
        drain_until, batch = time.monotonic() + 0.2, slot.batch
        while slot.process.connection.poll() and time.monotonic() < drain_until:
            self._receive(slot)
            if slot not in self._slots or slot.batch is not batch:
                return
        cpu_clock, running = slot.process.usage()
        cpu_time = max(0.0, cpu_clock - slot.cpu_clock)
        owed = self._allowance(slot) - cpu_time
        seconds = time.monotonic() - slot.started
        if batch and running and owed > 0.1 and seconds < _MAX_STRETCH * self._allowance(slot):
            # Other load kept it from a core. Solvers that count CPU time are not late yet.
            slot.deadline = time.monotonic() + owed
            return
        message = f"killed after {seconds:.1f} s" if batch else f"took over {SETUP_SECONDS:.0f} s"
        self._replace(slot, Finished(seconds, cpu_time, failure="timeout", message=message))

    def _replace(self, slot: _Slot, outcome: Finished) -> None:
        self._stop_worker(slot)
        if slot.batch is None:
            raise self._setup_error(str(outcome.message))
        self._finish(slot.batch, outcome, slot.incumbents)
        if self._waiting:
            self._start_worker()

    def _finish(self, batch: Batch, outcome: Finished, incumbents: list[Incumbent]) -> None:
        if outcome.failure == "error" and "SLURM_JOB_ID" in os.environ:
            # Slurm ends a job by signalling its processes one by one. If that is what hit the
            # solver, our own signal comes meanwhile, and no failure is recorded.
            time.sleep(_CANCELLING_SECONDS)
        self._on_finished(batch, outcome, incumbents)

    def _setup_error(self, cause: str) -> InputError:
        return SetupFailed(f"{self._solver.label} could not be set up: {cause}")
