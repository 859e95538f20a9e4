"""What a weights file says about itself. Reading this needs no torch."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from routebench.solvers import weights_file

SHIPPED_WEIGHTS = {
    kind: Path(__file__).parent / "weights" / f"{kind}.safetensors"
    for kind in ("cvrp", "tsp", "tsptw")
}
CALIBRATION_SHAPE = (2, 12, 2)
_COUNT = math.prod(CALIBRATION_SHAPE)


class Architecture(msgspec.Struct, frozen=True):
    layers: Annotated[int, Meta(ge=1, le=64)] = 10
    node_width: Annotated[int, Meta(ge=1, le=1024)] = 64
    edge_width: Annotated[int, Meta(ge=1, le=1024)] = 32
    degree: Annotated[int, Meta(ge=2, le=256)] = 16  # candidate edges a customer


class Card(msgspec.Struct, frozen=True):
    format: int
    problem: Literal["cvrp", "tsp", "tsptw"]
    architecture: Architecture
    provenance: dict[str, Any]
    calibration: Annotated[list[float], Meta(min_length=_COUNT, max_length=_COUNT)] | None = None


def read_card(path: Path) -> Card:
    return weights_file.read_card(path, "dpdp", Card)
