"""What solvers that run a user's command share: its identity, its start and its failure."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Annotated, Any

import psutil
from msgspec import Meta

from routebench.errors import InputError
from routebench.solvers.interface import NoSolution, Solver
from routebench.solvers.weights_file import file_digest, short_digest

# Other files that a command names may be its own logs, which change with every solve.
_SCRIPTS = {".py", ".sh", ".jl", ".R", ".js", ".rb", ".pl", ".jar", ".dll"}


@dataclass(frozen=True)
class Program:
    process: subprocess.Popen
    log: IO[bytes]

    def finish(self, seconds: float | None = None) -> None:
        """Raises `NoSolution` unless it exits with status 0."""
        with suppress(subprocess.TimeoutExpired):
            if self.process.wait(seconds) == 0:
                return
        raise self.failure("failed" if self.process.returncode else "did not exit")

    def failure(self, what: str) -> NoSolution:
        with suppress(subprocess.TimeoutExpired):
            what += f" with status {self.process.wait(1)}"
        self.log.seek(max(0, os.fstat(self.log.fileno()).st_size - 300))
        output = " ".join(self.log.read().decode(errors="replace").split())
        return NoSolution(f"the program {what}" + (f": {output}" if output else ""))


@dataclass(frozen=True)
class Commanded(Solver):
    command: Annotated[str, Meta(description="split as a shell would, and run without one")] = ""
    folder: Path = field(default_factory=Path.cwd, compare=False, metadata={"option": False})

    licence = "that of your program"

    def backend(self) -> str:
        """A digest of the program and any script that it is given: an edit makes a new row."""
        program, *arguments = self._words()
        is_path = os.sep in program
        if not (found := shutil.which(self.folder / program if is_path else program)):
            raise InputError(f"The command of {self.name} starts with {program!r}, no program.")
        scripts = [self.folder / word for word in arguments if Path(word).suffix in _SCRIPTS]
        digests = [file_digest(path) for path in (Path(found), *scripts) if os.path.isfile(path)]  # noqa: PTH113
        return f"build {short_digest(*digests)[:12]}"

    @contextmanager
    def started(self, values: dict[str, object], **pipes: Any) -> Iterator[Program]:
        """Runs it where the user typed it, with each `{name}` of `values` filled in."""
        words = self._words()
        for name, value in values.items():
            words = [word.replace(f"{{{name}}}", str(value)) for word in words]
        with tempfile.TemporaryFile("a+b") as log:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **pipes}
            process = subprocess.Popen(words, cwd=self.folder, **pipes)
            try:
                yield Program(process, log)
            finally:
                _stop(process)

    def _words(self) -> list[str]:
        try:
            words = shlex.split(self.command)
        except ValueError as error:
            raise InputError(f"The command of {self.name} cannot be split: {error}.") from None
        if not words:
            raise InputError(f"Name your program, as in '{self.name}:command=python solver.py'.")
        return [os.path.expanduser(word) for word in words]  # noqa: PTH111


def _stop(process: subprocess.Popen) -> None:
    """What a failed program started must not take the next solve's core."""
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
    with suppress(BrokenPipeError), process:
        pass  # leaving closes its pipes and waits for it
