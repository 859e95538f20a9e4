"""Sets given as a file or a folder of files, such as `data/a280.tsp:rounding=exact`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from routebench.datasets.files import solomon, tsplib, tsptw_matrix
from routebench.datasets.files.beside import SOLUTION_ENDINGS, reference_beside
from routebench.datasets.files.fields import Fields, FileOptions, build_instance
from routebench.datasets.files.kool_pickle import open_pickle
from routebench.datasets.files.npz import open_npz
from routebench.datasets.files.spreadsheet import read_spreadsheet
from routebench.datasets.files.text import read_lines, read_text
from routebench.datasets.named_sets import UNSIZED_NAMES, family_and_size
from routebench.datasets.problem_set import Case, ProblemSet, require_room, select
from routebench.errors import InputError, warn
from routebench.options import format_spec

_CONTAINERS = {".npz": open_npz, ".pkl": open_pickle, ".pickle": open_pickle}
_SPREADSHEETS = (".csv", ".tsv")
_SUFFIXES = {".tsp", ".atsp", ".vrp", ".vrptw", ".tsptw", ".tw", ".txt", ".dat"}
_SUFFIXES |= {".oplib", ".op", ".pctsp"}
_SUFFIXES |= {*_CONTAINERS, *_SPREADSHEETS}
_NOT_INSTANCES = re.compile(r"^\.|^(readme|licen[sc]e)(\.txt|\.md)?$|\.tour$", re.I)


@dataclass(frozen=True)
class _Source:
    path: Path
    name: str
    count: int
    fields: Callable[[int], Fields]  # reads the instance at a position, when it is chosen


@dataclass(frozen=True)
class FileSet:
    path: Path
    options: FileOptions
    workspace: Path

    @property
    def name(self) -> str:
        """One name for a file however its path is typed, and never that of a generated set."""
        path, base = self.path.resolve(), self.workspace.resolve()
        text = str(path.relative_to(base) if path.is_relative_to(base) else path)
        is_taken = family_and_size(text) or text.lower() in UNSIZED_NAMES
        return format_spec(f"./{text}" if is_taken else text, self.options)

    def load(self, offset: int, limit: int | None) -> ProblemSet:
        paths = _instance_files(self.path) if self.path.is_dir() else [self.path]
        stems = Counter(map(_stem, paths))
        sources = [self._open(p, _stem(p) if stems[_stem(p)] == 1 else p.name) for p in paths]
        total = sum(source.count for source in sources)
        if not total:
            raise InputError(f"{self.path} holds no instances.")
        chosen = select(self.name, total, offset, limit)
        cases, values, start = [], 0, 0
        for source in sources:
            for position in range(max(chosen.start, start), min(chosen.stop, start + source.count)):
                cases.append(self._case(source, position - start, alone=len(sources) == 1))
                values += cases[-1].instance.distances.values.size
                require_room(self.name, values)
            start += source.count
        return ProblemSet(self.name, cases, offset, left_over=total - chosen.stop)

    def _open(self, path: Path, name: str) -> _Source:
        if opener := _CONTAINERS.get(path.suffix.lower()):
            with naming(path):
                return _Source(path, name, *opener(path))
        return _Source(path, name, 1, lambda _: _read_text_format(path, self.options))

    def _case(self, source: _Source, position: int, alone: bool) -> Case:
        several = source.count > 1
        with naming(f"{source.path}, instance {position}" if several else source.path):
            fields = source.fields(position)
            instance = build_instance(fields, self.options)
        if several:
            return Case(str(position) if alone else f"{source.name}/{position}", instance)
        if self._overrides(fields) or (instance.kind == "sdvrp" and fields.kind != "sdvrp"):
            return Case(source.name, instance)  # any solution beside it is for the other problem
        as_written = instance.distances.rounding == fields.rounding
        return Case(source.name, instance, reference_beside(source.path, instance, as_written))

    def _overrides(self, fields: Fields) -> bool:
        pairs = (
            (getattr(fields, name), getattr(self.options, name))
            for name in ("capacity", "max_length", "min_prize", "kind")
        )
        return any(None not in pair and pair[0] != pair[1] for pair in pairs)


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Puts the file's name before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _read_text_format(path: Path, options: FileOptions) -> Fields:
    if _suffix(path) in _SPREADSHEETS:
        return read_spreadsheet(read_text(path), options.decimal)
    lines = read_lines(path)
    if tsplib.looks_like_tsplib(lines):
        return tsplib.read_tsplib(lines)
    if solomon.looks_like_solomon(lines):
        return solomon.read_solomon(lines)
    if tsptw_matrix.looks_like_tsptw_matrix(lines):
        return tsptw_matrix.read_tsptw_matrix(lines)
    raise lines[0].error(
        "this is not the start of a whole TSPLIB, VRPLIB, OPLib, Solomon or TSPTW matrix file. "
        "A table of coordinates must be a .csv, with commas, semicolons or tabs."
    )


def _instance_files(folder: Path) -> list[Path]:
    def natural(path: Path) -> list[tuple[int, str]]:
        parts = re.split(r"(\d+)", path.name)
        return [(len(part) if part.isdecimal() else 0, part) for part in parts]

    entries = [
        path
        for path in sorted(folder.iterdir(), key=natural)
        if not _NOT_INSTANCES.search(path.name) and not path.name.endswith(SOLUTION_ENDINGS)
    ]
    files = [path for path in entries if path.is_file() and _suffix(path) in _SUFFIXES]
    if not files:
        raise InputError(
            f"{folder} holds no file that ends in {', '.join(sorted(_SUFFIXES))}. "
            "Subfolders are not read."
        )
    if others := sorted(path.name for path in set(entries) - set(files)):
        warn(f"In {folder}, {len(others)} folder(s) or unknown file(s) are not read: {others[:5]}.")
    return files


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem
