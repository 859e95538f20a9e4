"""What the benchmarks share: timing a command from outside. Linux only."""

import os
import subprocess
import sys
import time

ROUTEBENCH = [sys.executable, "-m", "routebench"]


def timed(command, folder):
    """Wall seconds, and the peak megabytes of its largest process."""
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed: {messages.decode()[-500:]}")
    return time.perf_counter() - start, usage.ru_maxrss / 1000
