"""The result store: a folder of append-only JSON Lines files, one for each writer."""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from sys import intern
from typing import Any, BinaryIO, TypeVar

import msgspec

from routebench.errors import InputError, warn
from routebench.runner.records import FORMAT_VERSION, RunRecord, SolveRecord

_PATTERN = "run-*.jsonl"
_DECODER = msgspec.json.Decoder(RunRecord | SolveRecord)
_PLACE = attrgetter("problem", "instance")
_NULL = msgspec.Raw(b"null")
_NO_CURVE: list[tuple[float, float]] = []
_NO_DETAILS: dict[str, Any] = {}

Key = TypeVar("Key", bound=Hashable)


class _Versioned(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Results:
    runs: dict[str, RunRecord]
    solves: list[SolveRecord]

    @classmethod
    def joined(cls, parts: Iterable["Results"]) -> "Results":
        runs: dict[str, RunRecord] = {}
        solves = []
        for part in parts:
            runs |= part.runs
            solves += part.solves
        return cls(runs, counting_attempts(solves))


def workspace_of(folder: Path) -> Path:
    """What a store's file names are relative to, so that one name is always one file."""
    return folder.resolve().parent


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:12]}"


class StoreWriter:
    """Appends to a file of its own, which it creates when there is something to write."""

    def __init__(self, folder: Path, run: RunRecord) -> None:
        self.path = folder / _PATTERN.replace("*", run.id)
        self._run = run
        self._file: BinaryIO | None = None

    def open(self) -> BinaryIO:
        if self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("xb")
            self.append(self._run)
        return self._file

    def append(self, record: RunRecord | SolveRecord) -> None:
        file = self.open()
        try:
            file.write(msgspec.json.encode(record) + b"\n")
            file.flush()  # so that the line survives SIGKILL
        except OSError as error:
            cause = f"{error.strerror}. Finished solves are kept, and the same command resumes."
            raise OSError(error.errno, cause, str(self.path)) from None

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):  # `append` has reported it
                self._file.close()


def read_results(folder: Path, whole: Container[str] | None = None) -> Results:
    """Reads a store, keeping the one attempt that counts for each solve.

    If `whole` is given, only its configurations keep their solutions and incumbents.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; results are kept in a folder.")
    runs: dict[str, RunRecord] = {}
    solves: list[SolveRecord] = []
    for path in sorted(folder.glob(_PATTERN)):
        samples: dict[tuple[str, str], SolveRecord] = {}
        for record in _read_file(path):
            if isinstance(record, RunRecord):
                runs[record.id] = record
                continue
            if whole is not None and record.configuration not in whole:
                _trim(record, samples.setdefault((record.configuration, record.problem), record))
            solves.append(record)
    return Results(runs, counting_attempts(solves))


def _trim(solve: SolveRecord, alike: SolveRecord) -> None:
    """Shares what solves have in common, which lets a million of them fit in a gigabyte."""
    solve.solution, solve.incumbents, solve.details = _NULL, _NO_CURVE, solve.details or _NO_DETAILS
    solve.configuration, solve.problem = alike.configuration, alike.problem
    solve.options, solve.backend, solve.budget = alike.options, alike.backend, alike.budget
    solve.run, solve.solver = intern(solve.run), intern(solve.solver)
    solve.digest, solve.instance = intern(solve.digest), intern(solve.instance)
    solve.kind, solve.rounding = intern(solve.kind), intern(solve.rounding)
    solve.weights, solve.time_limit = solve.weights and intern(solve.weights), alike.time_limit
    if solve.listed == solve.finished:
        solve.listed = solve.finished  # one float object in place of two


def counting_attempts(solves: Iterable[SolveRecord]) -> list[SolveRecord]:
    """Of duplicates the first counts, never the best; only a retry replaces a failure.

    Of copies of one solve the newest counts, as it has the instance's current reference.
    """
    counting = []
    for row in grouped(solves, attrgetter("problem", "configuration", "seed")).values():
        if len(set(map(attrgetter("instance"), row))) == len(row):
            counting += row
            continue
        kept: dict[tuple[str, str], SolveRecord] = {}
        for solve in sorted(row, key=lambda solve: (solve.attempt, solve.finished, -solve.listed)):
            first = kept.setdefault((solve.instance, solve.digest), solve)
            if first.status != "ok" and solve.attempt > first.attempt:
                kept[solve.instance, solve.digest] = solve
        counting += kept.values()
    return counting


def grouped(
    solves: Iterable[SolveRecord], key: Callable[[SolveRecord], Key]
) -> dict[Key, list[SolveRecord]]:
    groups = defaultdict(list)
    for solve in solves:
        groups[key(solve)].append(solve)
    return groups


def current_digests(solves: Iterable[SolveRecord]) -> dict[tuple[str, str], str]:
    """The content that each (problem, instance) had when last run. Users edit their files."""
    ordered = sorted(solves, key=attrgetter("listed"))
    return dict(zip(map(_PLACE, ordered), map(attrgetter("digest"), ordered), strict=True))


def _read_file(path: Path) -> Iterator[RunRecord | SolveRecord]:
    damaged = []
    with path.open("rb", buffering=1 << 20) as file:
        for number, line in enumerate(file, 1):
            try:
                record = _DECODER.decode(line)
            except (ValueError, RecursionError):
                _refuse_newer(path, _format_of(line))
                # A line without its newline is being written, or its writer was killed.
                if line.endswith(b"\n") and line.strip():
                    damaged.append(number)
            else:
                if record.format != FORMAT_VERSION:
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
    except (ValueError, RecursionError):
        return FORMAT_VERSION


def _refuse_newer(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has store format {version}, and this routebench reads up to format "
            f"{FORMAT_VERSION}. Upgrade routebench."
        )
