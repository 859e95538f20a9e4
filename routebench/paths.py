"""Where output may go."""

from pathlib import Path
from urllib.parse import quote

import platformdirs

from routebench.errors import InputError


def require_new(path: Path) -> None:
    """Refuses to overwrite anything, and makes the folders above `path`."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} exists. Remove it, or name another with --output.")
    path.parent.mkdir(parents=True, exist_ok=True)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("routebench")


def file_name(text: str) -> str:
    """`text` as one part of a path. Different texts give different names."""
    name = "".join(c if c.isalnum() else quote(c, safe=" =,+()") for c in text)
    return f"%2E{name[1:]}" if name.startswith(".") else name
