"""The small network that scores requests or components. Running it needs no torch."""

import hashlib
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import safetensors.numpy

from routebench.errors import InputError
from routebench.solvers.weights_file import read_card, short_digest

CARD_KEY = "policy"
Layers = list[tuple[Any, Any]]  # (weight, bias), as numpy arrays or as tensors


class Card(msgspec.Struct, frozen=True):
    format: int
    problem: Literal["dvrptw", "maintenance"]
    learner: str
    provenance: dict[str, Any]


def scores(layers: Layers, features: Any) -> Any:
    """From (..., features) to (...)."""
    for weight, bias in layers[:-1]:
        features = (features @ weight + bias).clip(min=0)
    weight, bias = layers[-1]
    return (features @ weight + bias)[..., 0]


def layers_digest(layers: Layers) -> str:
    """Not of the file, whose card names the machine: equal weights make one row anywhere."""
    data = b"".join(array.tobytes() for layer in layers for array in layer)
    return short_digest(hashlib.sha256(data).hexdigest())


def read_layers(path: Path) -> tuple[Card, Layers]:
    card = read_card(path, CARD_KEY, Card)
    try:
        tensors = safetensors.numpy.load_file(path)
        layers = [(tensors[f"{k}.weight"], tensors[f"{k}.bias"]) for k in range(len(tensors) // 2)]
        is_sound = np.isfinite(scores(layers, np.ones((1, len(layers[0][0]))))).all()
    except (LookupError, TypeError, ValueError):
        is_sound = False
    if not is_sound:
        raise InputError(f"The tensors in {path} are not a policy's network of finite numbers.")
    return card, layers
