"""The result store: a folder of append-only JSON Lines files, one for each writer."""

import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import msgspec

from routebench.errors import InputError, warn
from routebench.runner.records import FORMAT_VERSION, RunRecord, SolveRecord

_PATTERN = "run-*.jsonl"
_DECODER = msgspec.json.Decoder(RunRecord | SolveRecord)


class _Versioned(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Results:
    runs: dict[str, RunRecord]
    solves: list[SolveRecord]


def workspace_of(folder: Path) -> Path:
    """What a store's file names are relative to, so that one name is always one file."""
    return folder.resolve().parent


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:12]}"


class StoreWriter:
    """Appends to a file of its own, which it creates when there is something to write."""

    def __init__(self, folder: Path, run: RunRecord) -> None:
        self._path = folder / _PATTERN.replace("*", run.id)
        self._run = run
        self._file: BinaryIO | None = None

    def open(self) -> BinaryIO:
        if self._file is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("xb")
            self.append(self._run)
        return self._file

    def append(self, record: RunRecord | SolveRecord) -> None:
        file = self.open()
        file.write(msgspec.json.encode(record) + b"\n")
        file.flush()  # so that the line survives SIGKILL

    def close(self) -> None:
        if self._file is not None:
            self._file.close()


def read_results(folder: Path) -> Results:
    """Reads a store, keeping the one attempt that counts for each solve."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; results are kept in a folder.")
    records = [record for path in sorted(folder.glob(_PATTERN)) for record in _read_file(path)]
    runs = {record.id: record for record in records if isinstance(record, RunRecord)}
    solves = (record for record in records if isinstance(record, SolveRecord))
    return Results(runs, counting_attempts(solves))


def counting_attempts(solves: Iterable[SolveRecord]) -> list[SolveRecord]:
    """Of duplicates the first counts, never the best; only a retry replaces a failure.

    Of copies of one solve the newest counts, as it has the instance's current reference.
    """
    kept: dict[tuple[object, ...], SolveRecord] = {}
    for solve in sorted(solves, key=lambda solve: (solve.attempt, solve.finished, -solve.listed)):
        place = (solve.problem, solve.instance, *solve.key)
        first = kept.setdefault(place, solve)
        if first.status != "ok" and solve.attempt > first.attempt:
            kept[place] = solve
    return list(kept.values())


def current_digests(solves: Iterable[SolveRecord]) -> dict[tuple[str, str], str]:
    """The content that each (problem, instance) had when last run. Users edit their files."""
    ordered = sorted(solves, key=lambda solve: solve.listed)
    return {(solve.problem, solve.instance): solve.digest for solve in ordered}


def _read_file(path: Path) -> Iterator[RunRecord | SolveRecord]:
    damaged = []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record = _DECODER.decode(line)
            except ValueError:
                _refuse_newer(path, _format_of(line))
                # A line without its newline is being written, or its writer was killed.
                if line.endswith(b"\n") and line.strip():
                    damaged.append(number)
            else:
                _refuse_newer(path, record.format)
                yield record
    if damaged:
        warn(
            f"{path}: skipped {len(damaged)} damaged line(s), from line {damaged[0]}. "
            "Running the same command again solves what is missing."
        )


def _format_of(line: bytes) -> int:
    try:
        return msgspec.json.decode(line, type=_Versioned).format
    except ValueError:
        return FORMAT_VERSION


def _refuse_newer(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has store format {version}, and this routebench reads up to format "
            f"{FORMAT_VERSION}. Upgrade routebench."
        )
