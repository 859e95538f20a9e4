"""Progress on stderr: a live bar on a terminal, an occasional line in a log."""

import time
from datetime import timedelta
from types import TracebackType

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

_LOG_INTERVAL = 30.0  # seconds


def say(message: str) -> None:
    """Prints a line to stderr, as text: brackets in a file name are not markup."""
    Console(stderr=True).print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)


class ProgressBar:
    def __init__(self, title: str, total: int, done: int, visible: bool, status: str = "") -> None:
        console = Console(stderr=True)
        self._title, self._total, self._done, self._status = title, total, done, status
        self._logs = visible and not console.is_terminal
        self._logged = time.monotonic()
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            MofNCompleteColumn(),
            TextColumn("ETA"),
            TimeRemainingColumn(),
            TextColumn("{task.fields[status]}", markup=False),
            console=console,
            refresh_per_second=2,  # drawing takes time from the solvers
            speed_estimate_period=300,
            disable=not (visible and console.is_terminal),
        )
        self._task = self._progress.add_task(title, total=total, completed=done, status=status)

    def advance(self, status: str, steps: int = 1) -> None:
        self._done += steps
        self._status = status
        self._progress.update(self._task, advance=steps, status=status)
        if self._logs and time.monotonic() - self._logged > _LOG_INTERVAL:
            self._log()

    def _log(self) -> None:
        self._logged = time.monotonic()
        remaining = self._progress.tasks[0].time_remaining
        eta = f", ETA {timedelta(seconds=remaining)}" if remaining else ""
        say(f"{self._title}: {self._done}/{self._total}{eta}, {self._status}")

    def __enter__(self) -> "ProgressBar":
        self._progress.start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if not self._progress.disable:
            self._progress.stop()
        if self._logs and error is None:
            self._log()
