"""The hardware and software that results are measured on."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

import psutil


def usable_cores() -> int:
    """The cores that this process may run on, which a scheduler may have restricted."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{model[1].strip() if model else platform.machine()}, {psutil.cpu_count()} CPUs"


def versions() -> dict[str, str]:
    return {
        "routebench": metadata.version("routebench"),
        "python": platform.python_version(),
        "numpy": metadata.version("numpy"),
        "system": platform.platform(),
    }
