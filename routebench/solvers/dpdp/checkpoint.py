"""What a weights file says about itself. Reading this needs no torch."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from safetensors import SafetensorError, safe_open

from routebench.errors import InputError

FORMAT_VERSION = 1
METADATA_KEY = "routebench.dpdp"
SHIPPED_WEIGHTS = Path(__file__).parent / "weights" / "cvrp.safetensors"


class Architecture(msgspec.Struct, frozen=True):
    layers: Annotated[int, Meta(ge=1, le=64)] = 10
    node_width: Annotated[int, Meta(ge=1, le=1024)] = 64
    edge_width: Annotated[int, Meta(ge=1, le=1024)] = 32
    degree: Annotated[int, Meta(ge=2, le=256)] = 16  # candidate edges a customer
    balance: Annotated[float, Meta(gt=0)] = 50.0  # multiplies an edge's odds to give its heat


class Card(msgspec.Struct, frozen=True):
    format: int
    problem: str
    architecture: Architecture
    provenance: dict[str, Any]


def read_card(path: Path) -> Card:
    if not path.is_file():
        raise InputError(f"There is no checkpoint file {path}.")
    try:
        with safe_open(path, framework="numpy") as file:
            fields = msgspec.json.decode((file.metadata() or {}).get(METADATA_KEY, "{}"), type=dict)
        if isinstance(version := fields.get("format"), int) and version > FORMAT_VERSION:
            raise InputError(f"{path} has weights format {version}. Upgrade routebench.")
        return msgspec.convert(fields, Card)
    except (SafetensorError, msgspec.DecodeError) as error:
        raise InputError(
            f"{path} is damaged, or is not weights saved by `routebench train dpdp` ({error})."
        ) from None
