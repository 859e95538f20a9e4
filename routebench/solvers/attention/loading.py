"""From a checkpoint file, the authors' or ours, to a network."""

import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from routebench.errors import InputError
from routebench.solvers.attention.network import LAYERS, WIDTH, AttentionModel, Network
from routebench.solvers.attention.pointer import PointerNetwork
from routebench.solvers.weights_file import is_safetensors

_OUR_NAMES = {
    r"^init_embed\.": "encoder.customer.",
    r"^init_embed_depot\.": "encoder.depot.",
    r"^embedder\.": "encoder.",
    r"\.1\.normalizer\.": ".attention_norm.",
    r"\.3\.normalizer\.": ".feed_forward_norm.",
    r"\.2\.module\.0\.": ".expand.",
    r"\.2\.module\.2\.": ".contract.",
    r"^W_placeholder": "placeholder",
    r"^project_node_embeddings": "node_keys",
    r"^project_fixed_context": "graph_query",
    r"^project_step_context": "step_query",
    r"^project_out": "glimpse_out",
    r"^project_node_step": "demand_keys",
}


def new_network(model: str, kind: str, width: int = WIDTH, layers: int = LAYERS) -> Network:
    return PointerNetwork(width) if model == "pointer" else AttentionModel(kind, width, layers)


def load_network(path: Path, kind: str) -> Network:
    """Raises `InputError` unless the file holds a network whose shapes suit the problem."""
    tensors = safetensors.torch.load_file(path) if is_safetensors(path) else _read_authors(path)
    model = "pointer" if "reader.weight_ih_l0" in tensors else "attention"
    layers = sum(name.endswith("attention_in.weight") for name in tensors)
    try:
        width = len(tensors["placeholder" if model == "pointer" else "glimpse_out.weight"])
        with torch.device("meta"):  # no memory is taken on the word of the file
            network = new_network(model, kind, width, layers)
        counters = {name: torch.tensor(0) for name in network.state_dict() if "batches" in name}
        floats = {name: tensor.float().contiguous() for name, tensor in tensors.items()}
        network.load_state_dict(floats | counters, assign=True)
    except (KeyError, RuntimeError, TypeError):
        raise InputError(
            f"{path} does not hold an attention model for {kind.upper()} with batch normalisation."
        ) from None
    if not all(tensor.isfinite().all() for tensor in floats.values()):
        raise InputError(f"{path} holds weights that are not finite numbers.")
    return network.eval()


class _Inert:
    """Stands in for the objects that the authors' training script pickles beside the weights."""

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


def _read_authors(path: Path) -> dict[str, Tensor]:
    try:
        objects = (
            torch.serialization.get_unsafe_globals_in_checkpoint(path)
            if zipfile.is_zipfile(path)
            else []
        )
        stand_ins: list[Any] = [(type("Inert", (_Inert,), {}), name) for name in objects]
        with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings(action="ignore"):
            saved = torch.load(path, map_location="cpu", weights_only=True)
        return _renamed(dict(saved.get("model", saved)))
    except Exception:  # a damaged pickle can raise nearly anything
        raise InputError(
            f"{path} is damaged, is not a checkpoint of the attention model, "
            "or could be opened only by running code from it."
        ) from None


def _renamed(theirs: dict[str, Tensor]) -> dict[str, Tensor]:
    ours = {}
    for name in [name for name in theirs if name.endswith(".0.module.W_out")]:
        # Theirs are (heads, inputs, outputs), and multiply from the right.
        stem = name.removesuffix("W_out")
        layer = stem.removesuffix("0.module.")
        heads = torch.cat([theirs.pop(stem + part) for part in ("W_query", "W_key", "W_val")])
        theirs[f"{layer}attention_in.weight"] = heads.transpose(1, 2).flatten(0, 1)
        theirs[f"{layer}attention_out.weight"] = theirs.pop(name).flatten(0, 1).T
    for name, tensor in theirs.items():
        for pattern, replacement in _OUR_NAMES.items():
            name = re.sub(pattern, replacement, name)
        ours[name] = tensor.detach()
    return ours
