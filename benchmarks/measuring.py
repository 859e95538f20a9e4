"""What the benchmarks share: timing a command from outside. It needs GNU time."""

import subprocess
import sys
import time

ROUTEBENCH = [sys.executable, "-m", "routebench"]


def timed(command, folder):
    """Wall seconds, and the peak megabytes of its largest process."""
    start = time.perf_counter()
    # GNU time starts it, because a process inherits the peak of the one that it was forked from.
    words = ["/usr/bin/time", "--format", "\\n%M", *map(str, command)]
    done = subprocess.run(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr.decode()[-500:]}")
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1000
