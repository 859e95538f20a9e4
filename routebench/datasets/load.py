"""From what a user passes as `--problem` to instances."""

import re
from pathlib import Path

from routebench.datasets.episodes import EpisodeSet, parse_episode_set
from routebench.datasets.file_sets import FileSet
from routebench.datasets.files.fields import FileOptions
from routebench.datasets.named_sets import NamedSet, family_and_size, parse_named_set
from routebench.datasets.problem_set import ProblemSet
from routebench.errors import InputError, nearest_hint
from routebench.options import build_options, split_options


def parse_problem(spec: str, workspace: Path = Path()) -> NamedSet | EpisodeSet | FileSet:
    """A set's name wins over a folder of the same name, which `./vrp100` reaches."""
    if episodes := parse_episode_set(spec, workspace):
        return episodes
    if family_and_size(spec.partition(":")[0].strip()):
        return parse_named_set(spec)
    text, tail = spec, ""
    if not Path(spec).exists() and (match := re.fullmatch(r"(.+):([^:/]*)", spec)):
        text, tail = match.groups()
    path = Path(text).expanduser()
    if text and path.exists():
        return FileSet(
            path, build_options(FileOptions, "file", split_options(tail, spec)), workspace
        )
    if re.search(r"[/.]", text):
        neighbours = [entry.name for entry in path.parent.glob("*")]
        raise InputError(f"There is no file or folder {text}.{nearest_hint(path.name, neighbours)}")
    return parse_named_set(spec)


def load_problem(
    spec: str, offset: int = 0, limit: int | None = None, workspace: Path = Path()
) -> ProblemSet:
    """Loads `limit` instances from position `offset`; all that are left if `limit` is None.

    Files inside `workspace` are named relative to it.
    """
    return parse_problem(spec, workspace).load(offset, limit)
