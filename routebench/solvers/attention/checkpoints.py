"""Which weights an instance gets, and where they come from. Nothing here needs torch."""

import math
import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from routebench.errors import InputError
from routebench.paths import cache_folder
from routebench.problems import OP, Instance
from routebench.solvers.weights_file import file_digest, is_safetensors, read_card

ADDRESS = (
    "https://raw.githubusercontent.com/wouterkool/attention-learn-to-route/"
    "c9abf41ac2f878a55b20dc7e829bc942bb999631/"
)
FOLDER_VARIABLE = "ROUTEBENCH_CHECKPOINTS"
PUBLISHED_LIST = Path(__file__).with_name("published.txt")
BUNDLED = {
    "tsp": Path(__file__).parent / "weights" / "tsp20.safetensors",
    "cvrp": Path(__file__).parent / "weights" / "vrp20.safetensors",
}

_THEIR_KINDS = {"pctsp": "pctsp_det", "spctsp": "pctsp_stoch"}


class Card(msgspec.Struct, frozen=True):
    """What weights saved by `routebench train am` say about themselves."""

    format: int
    problem: str
    model: str  # attention or pointer
    provenance: dict[str, Any]


class Checkpoint(NamedTuple):
    path: Path
    digest: str  # sha256


@cache
def published_digests() -> dict[str, str]:
    """By the authors' folder name, such as `op_dist_50`."""
    lines = PUBLISHED_LIST.read_text("utf-8").splitlines()[1:]
    return dict(map(str.split, lines))


def published_name(instance: Instance) -> str:
    """That for the instance's problem and size, or else the nearest size by ratio."""
    variant = _THEIR_KINDS.get(instance.kind, instance.kind)
    if isinstance(instance, OP):
        variant += "_" + _prize_type(instance)
    return _nearest(variant, max(1, instance.nodes - (instance.kind != "tsp")))


def published(name: str) -> Checkpoint:
    """From the user's folder if one is named, and otherwise from the cache, fetched once."""
    relative, digest = f"pretrained/{name}/epoch-99.pt", published_digests()[name]
    if not (folder := os.environ.get(FOLDER_VARIABLE)):
        return Checkpoint(_fetched(relative, digest), digest)
    path = Path(folder).expanduser().absolute() / relative
    if not path.is_file():
        raise InputError(
            f"{FOLDER_VARIABLE} is set, but its folder lacks {name}. {_by_hand(relative, path)}"
        )
    if file_digest(path) != digest:
        raise InputError(
            f"{path} is not the published checkpoint: its sha256 differs. "
            f"{_by_hand(relative, path)} Other weights are named with am:checkpoint=PATH."
        )
    return Checkpoint(path, digest)


def trained_for(checkpoint: Checkpoint) -> str | None:
    """The kind of problem, if the file or its surroundings tell. CVRP and OP look alike inside."""
    if is_safetensors(checkpoint.path):
        return read_card(checkpoint.path, "am", Card).problem
    names = [name for name, digest in published_digests().items() if digest == checkpoint.digest]
    if not names and (arguments := checkpoint.path.with_name("args.json")).is_file():
        try:  # the authors' training script leaves it there
            names = [str(msgspec.json.decode(arguments.read_bytes(), type=dict).get("problem", ""))]
        except msgspec.DecodeError:
            raise InputError(f"{arguments}, beside the checkpoint, is damaged.") from None
    if not names:
        return None
    return "spctsp" if "stoch" in names[0] else names[0].partition("_")[0] or None


@cache
def _nearest(variant: str, size: int) -> str:
    sizes = [
        int(name.rpartition("_")[2])
        for name in published_digests()
        if name.rpartition("_")[0] == variant
    ]
    return f"{variant}_{min(sizes, key=lambda known: abs(math.log(known / size)))}"


def _prize_type(instance: OP) -> str:
    """Which of the paper's three kinds of prize these are most like. OPLib has the same three."""
    prizes = instance.prizes[1:]
    if len(set(prizes.tolist())) < 2:
        return "const"
    away = instance.distances.between(np.array(0), np.arange(1, instance.nodes))
    mismatch = np.abs(prizes / prizes.max() - away / (away.max() or 1))
    return "dist" if mismatch.mean() < 0.05 else "unif"


def _fetched(relative: str, digest: str) -> Path:
    import pooch

    path = cache_folder() / "checkpoints" / relative
    try:
        pooch.retrieve(ADDRESS + relative, f"sha256:{digest}", path.name, path.parent)
    except (OSError, ValueError) as error:
        cause = "its sha256 is wrong" if type(error) is ValueError else type(error).__name__
        raise InputError(
            f"Could not fetch the authors' checkpoint ({cause}). {_by_hand(relative, path)} "
            f"Or set {FOLDER_VARIABLE} to a folder that holds {relative}. "
            "For TSP and CVRP, am:checkpoint=bundled needs no download."
        ) from None
    return path


def _by_hand(relative: str, path: Path) -> str:
    return f"Download {ADDRESS}{relative} and save it as {path}."
