"""Weights that routebench saves: safetensors, with a card that says what they are."""

import hashlib
from pathlib import Path
from typing import TypeVar

import msgspec
from safetensors import SafetensorError, safe_open

from routebench.errors import InputError

FORMAT_VERSION = 1

Card = TypeVar("Card", bound=msgspec.Struct)


def metadata_key(solver: str) -> str:
    return f"routebench.{solver}"


def file_digest(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"There is no checkpoint file {path}.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_digest(*digests: str) -> str:
    """What names weights in results: the start of a file's sha256, or a digest of several."""
    first, *others = sorted(set(digests))
    return (hashlib.sha256("".join((first, *others)).encode()).hexdigest() if others else first)[
        :16
    ]


def is_safetensors(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(9)[8:] == b"{"  # the length of the header, then its JSON


def read_card(path: Path, solver: str, kind: type[Card]) -> Card:
    """Needs no torch."""
    if not path.is_file():
        raise InputError(f"There is no checkpoint file {path}.")
    try:
        with safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {}).get(metadata_key(solver), "{}")
        fields = msgspec.json.decode(text, type=dict)
        if isinstance(version := fields.get("format"), int) and version > FORMAT_VERSION:
            raise InputError(f"{path} has weights format {version}. Upgrade routebench.")
        return msgspec.convert(fields, kind)
    except (SafetensorError, msgspec.DecodeError) as error:
        raise InputError(
            f"{path} is damaged, or is not weights saved by `routebench train {solver}` ({error})."
        ) from None
