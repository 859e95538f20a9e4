"""Solvers from outside: files in the workspace's `solvers/`, and other packages' entry points.

Nothing is imported until a name is asked for that no built-in solver has, or all names are.
"""

import importlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from routebench.errors import InputError
from routebench.problems import KINDS
from routebench.solvers.interface import Solver

FOLDER = Path("solvers")
ENTRY_POINTS = "routebench.solvers"


@dataclass(frozen=True)
class Source:
    place: str  # for messages
    likely_name: str
    candidates: Callable[[], list[Any]]

    def load(self) -> list[type[Solver]]:
        """Raises `InputError` if it is broken."""
        try:
            solvers = self.candidates()
            for solver in solvers:
                _require_sound(solver)
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"{self.place} cannot be loaded: {cause}") from None
        return solvers


def sources() -> Iterator[Source]:
    for path in _files():
        yield Source(str(path), _likely_name(path), partial(_solvers_in, path))
    for entry in metadata.entry_points(group=ENTRY_POINTS):
        yield Source(f"The entry point {entry.value}", entry.name, partial(_entered, entry))


def file_named(name: str) -> Path | None:
    return next((path for path in _files() if _likely_name(path) == name), None)


def _files() -> list[Path]:
    return sorted(FOLDER.glob("[!._]*.py"))


def _likely_name(path: Path) -> str:
    return path.stem.lower().replace("_", "-")


def _entered(entry: metadata.EntryPoint) -> list[Any]:
    return [entry.load()]


def _solvers_in(path: Path) -> list[Any]:
    """Workers inherit `sys.path`, so they find the file too, and it finds its neighbours."""
    if (folder := str(path.parent.absolute())) not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    module = importlib.import_module(path.stem)
    if Path(getattr(module, "__file__", None) or "") != path.absolute():
        raise InputError(f"another module is called {path.stem}; rename the file.")
    return [
        found
        for found in vars(module).values()
        if isinstance(found, type) and issubclass(found, Solver)
        if found.__module__ == module.__name__ and "name" in vars(found)
    ]


def _require_sound(solver: Any) -> None:
    if not (isinstance(solver, type) and issubclass(solver, Solver) and is_dataclass(solver)):
        raise InputError(f"{solver!r:.60} is not a subclass of routebench.solvers.Solver.")
    name, kinds = getattr(solver, "name", None), getattr(solver, "problems", None)
    if not isinstance(name, str) or not name or ":" in name or name != name.strip():
        raise InputError(f"{solver.__name__} needs a name, without a colon.")
    if not isinstance(kinds, tuple | list) or not kinds or not set(kinds) <= set(KINDS):
        raise InputError(f"the problems of {name} must be a tuple of some of {', '.join(KINDS)}.")
