"""A solver under given settings: the identity of one row of a table."""

import hashlib
import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from routebench.errors import InputError
from routebench.runner.messages import Settings
from routebench.runner.records import digest_of
from routebench.solvers import Solver


@dataclass(frozen=True)
class Configuration:
    solver: Solver
    settings: Settings
    fields: dict[str, Any]  # those of a solve record that are the same for every instance

    @property
    def digest(self) -> str:
        return self.fields["configuration"]


def configure(solver: Solver, settings: Settings) -> Configuration:
    """Raises `InputError` if the solver's back end or weights are missing."""
    identity = {
        "options": solver.identifying_options(),
        "backend": solver.backend(),
        "weights": solver.weights(),
        "budget": solver.budget(settings.time_limit),
        "time_limit": settings.time_limit,
        "threads": settings.threads,
    }
    digest = digest_of([solver.name, solver.revision, _source_digest(solver), identity])
    fields = {**identity, "configuration": digest, "solver": solver.label, "seed": settings.seed}
    return Configuration(solver, settings, fields)


def _source_digest(solver: Solver) -> str | None:
    """Editing a solver from outside the package makes a new row, with no revision to raise."""
    module = type(solver).__module__
    if module.startswith("routebench."):
        return None
    if module == "__main__":
        raise InputError(
            f"Worker processes cannot import {type(solver).__name__}. "
            "Define it in a module of its own and import it from there."
        )
    return hashlib.sha256(Path(inspect.getfile(type(solver))).read_bytes()).hexdigest()
