"""Finds the solver programs that users install themselves."""

import hashlib
import os
import shutil
from pathlib import Path

from routebench.errors import InputError


def find_program(name: str, variable: str) -> Path | None:
    """The program that the environment variable names, or else `name` on the PATH."""
    chosen = os.environ.get(variable)
    found = shutil.which(Path(chosen).expanduser() if chosen else name)
    if chosen and not found:
        raise InputError(f"{variable} is {chosen!r}, which is not a program that can be run.")
    return Path(found).absolute() if found else None


def build_digest(path: Path) -> str:
    """Stands in for a version, which neither Concorde nor LKH reports."""
    return f"build {hashlib.sha256(path.read_bytes()).hexdigest()[:12]}"
