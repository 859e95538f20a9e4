"""Where output may go."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote

import platformdirs

from routebench.errors import InputError


def require_new(path: Path) -> None:
    """Refuses to overwrite anything, and makes the folders above `path`."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} exists. Remove it, or name another with --output.")
    path.parent.mkdir(parents=True, exist_ok=True)


def write_whole(path: Path, data: bytes) -> None:
    """A crash or a full disk leaves what was there before, and never half of a file."""
    unfinished = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        unfinished.write_bytes(data)
        unfinished.replace(path)
    except OSError as error:  # one from writing names no file
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            unfinished.unlink()


def cache_folder() -> Path:
    return platformdirs.user_cache_path("routebench")


@cache
def writable_cache() -> Path:
    """The user's cache, or where the home folder is read-only one that lasts for this process."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        if os.access(cache_folder(), os.W_OK):
            return cache_folder()
    folder = tempfile.mkdtemp(prefix="routebench-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def file_name(text: str) -> str:
    """`text` as one part of a path. Different texts give different names."""
    name = "".join(c if c.isalnum() else quote(c, safe=" =,+()") for c in text)
    return f"%2E{name[1:]}" if name.startswith(".") else name
