"""The runner's handle on one worker process."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from multiprocessing import Pipe
from pathlib import Path

import psutil

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


class WorkerProcess:
    """A fresh interpreter with its own process group and scratch folder.

    It is not started by `multiprocessing`, which would run the caller's script again in it.
    """

    def __init__(self, threads: int) -> None:
        self._scratch = Path(tempfile.mkdtemp(prefix="routebench-"))
        self._log = self._scratch / "output.log"
        self.connection, theirs = Pipe()
        lifeline, self._lifeline = os.pipe()
        inherited = (theirs.fileno(), lifeline)
        environment = {
            **os.environ,
            **dict.fromkeys(_THREAD_VARIABLES, str(threads)),
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
            "TMPDIR": str(self._scratch),
        }
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-m", "routebench.runner.worker", *map(str, inherited)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._scratch,
                env=environment,
                pass_fds=inherited,
                start_new_session=True,
            )
        theirs.close()
        os.close(lifeline)

    def usage(self) -> tuple[float, bool]:
        """The CPU seconds of the worker and its descendants, and whether any wants a core now."""
        seconds, running = 0.0, False
        with contextlib.suppress(psutil.Error):
            worker = psutil.Process(self._process.pid)
            for process in (worker, *worker.children(recursive=True)):
                seconds += sum(process.cpu_times()[:4])  # its own and its reaped children's
                running |= process.status() == psutil.STATUS_RUNNING
        return seconds, running

    def cause_of_death(self) -> str:
        """How the worker ended, with its last output."""
        try:
            code = self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            return "the worker closed its connection"
        cause = f"exited with status {code}"
        if code < 0:
            cause = f"was killed by signal {-code} ({signal.strsignal(-code)})"
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - 300))
            output = " ".join(log.read().decode(errors="replace").split())
        return f"the worker {cause}" + (f": {output}" if output else "")

    def stop(self) -> None:
        """Kills the worker and all that it started."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self.connection.close()
        os.close(self._lifeline)
        shutil.rmtree(self._scratch, ignore_errors=True)
