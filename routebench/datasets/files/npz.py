"""Reads and writes sets of equally large instances as numpy's npz."""

import dataclasses
import io
import typing
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from routebench.datasets.files.fields import Fields
from routebench.errors import InputError, unknown_name
from routebench.paths import write_whole
from routebench.problems import CVRP, Instance, windows_of
from routebench.problems.distances import Rounding

MAX_UNPACKED_BYTES = 2_000_000_000

# The dimensions of each array, for one instance. A set adds one in front.
_DIMENSIONS = {"points": 2, "matrix": 2, "depot": 1, "demands": 1, "windows": 2, "service": 1}
_DIMENSIONS |= {"capacity": 0, "vehicles": 0, "rounding": 0, "kind": 0}
_PRIZE_ARRAYS, _PRIZE_LIMITS = ("prizes", "penalties", "real_prizes"), ("max_length", "min_prize")
_DIMENSIONS |= dict.fromkeys(_PRIZE_ARRAYS, 1) | dict.fromkeys(_PRIZE_LIMITS, 0)
_ALIASES = {"loc": "points", "locs": "points", "coords": "points", "demand": "demands"}
_ALIASES |= {"prize": "prizes", "penalty": "penalties"}
_ALIASES |= {"deterministic_prize": "prizes", "stochastic_prize": "real_prizes"}
_TEXT = ("rounding", "kind")


def open_npz(path: Path) -> tuple[int, Callable[[int], Fields]]:
    """The number of instances, and a function that gives the one at a position."""
    arrays = _load(path)
    if ("points" in arrays) == ("matrix" in arrays):
        raise InputError("it must hold either the array points or the array matrix.")
    values = arrays.get("points", arrays.get("matrix", np.empty(0)))
    count = len(values) if values.ndim == 3 else 1
    for name, array in arrays.items():
        if array.dtype.kind not in ("U" if name in _TEXT else "iuf"):
            raise InputError(f"the array {name} has the unusable type {array.dtype}.")
        if array.ndim == _DIMENSIONS[name]:  # the same for every instance
            arrays[name] = np.broadcast_to(array, (count, *array.shape))
        elif array.ndim != _DIMENSIONS[name] + 1 or len(array) != count:
            raise InputError(f"the array {name} has shape {array.shape}, for {count} instance(s).")
    return count, lambda k: _fields({name: array[k] for name, array in arrays.items()})


def write_npz(path: Path, instances: list[Instance]) -> None:
    if len({(i.kind, i.nodes, i.distances.rounding) for i in instances}) > 1:
        raise InputError("An npz holds instances of one kind, size and rounding; these differ.")
    rows = [_arrays(instance) for instance in instances]
    arrays: dict[str, Any] = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
    file = io.BytesIO()
    np.savez(file, kind=instances[0].kind, rounding=instances[0].distances.rounding, **arrays)
    write_whole(path, file.getvalue())


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as packed:
                if sum(member.file_size for member in packed.infolist()) > MAX_UNPACKED_BYTES:
                    raise InputError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB.")
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                return {name: np.asarray(archive[name]) for name in archive.files}
        except InputError:
            raise
        except Exception as error:  # zip and numpy raise a dozen kinds for a damaged file
            raise InputError(f"it is not an npz of plain arrays ({error}).") from None


def _load(path: Path) -> dict[str, np.ndarray]:
    found = read_arrays(path)
    for name in found:
        if _ALIASES.get(name, name) not in _DIMENSIONS:
            raise unknown_name("array", name, _DIMENSIONS)
    arrays = {_ALIASES.get(name, name): array for name, array in found.items()}
    if len(arrays) < len(found):
        raise InputError(f"two of the arrays {', '.join(found)} mean the same.")
    return arrays


def _fields(arrays: dict[str, np.ndarray]) -> Fields:
    explicit = "matrix" in arrays
    rounding: Any = "explicit" if explicit else str(arrays.get("rounding", "exact"))
    valid = [name for literal in typing.get_args(Rounding) for name in typing.get_args(literal)]
    if rounding not in valid:
        raise unknown_name("rounding", rounding, valid)
    values = arrays["matrix" if explicit else "points"]
    if "depot" in arrays:
        if arrays["depot"].shape != values.shape[1:]:
            raise InputError(f"the depot has shape {arrays['depot'].shape}, unlike the points.")
        values = np.vstack((arrays["depot"], values))
    amounts: dict[str, Any] = {
        name: np.append(np.zeros(int(len(array) == len(values) - 1)), _as_printed(array))
        for name, array in arrays.items()
        if name in ("demands", *_PRIZE_ARRAYS)  # the depot's may be left out
    }
    amounts |= {
        name: float(_as_printed(arrays[name]))
        for name in ("capacity", *_PRIZE_LIMITS)
        if name in arrays
    }
    if "windows" in arrays and arrays["windows"].shape != (len(values), 2):
        raise InputError(f"windows has shape {arrays['windows'].shape}, not ({len(values)}, 2).")
    if not 0 <= (vehicles := float(arrays.get("vehicles", 0))) <= 1e9:
        raise InputError(f"there cannot be {vehicles} vehicles.")
    return Fields(
        values,
        rounding,
        rounding_is_deliberate=True,
        kind=str(arrays["kind"]).lower() if "kind" in arrays else None,
        vehicles=int(vehicles) or None,
        windows=arrays.get("windows"),
        service=arrays.get("service"),
        **amounts,
    )


def _as_printed(values: np.ndarray) -> np.ndarray:
    """A float32 0.1 as the float64 0.1, and not as 0.10000000149."""
    return values.astype(str).astype(np.float64)


def _arrays(instance: Instance) -> dict[str, Any]:
    distances = instance.distances
    arrays: dict[str, Any] = {"points" if distances.has_points else "matrix": distances.values}
    if isinstance(instance, CVRP):
        arrays |= {"demands": instance.demands, "capacity": instance.capacity}
        arrays |= {"vehicles": instance.vehicles or 0}
    if windows := windows_of(instance):
        arrays |= {"windows": np.column_stack((windows.opens, windows.closes))}
        arrays |= {"service": windows.service}
    held = {field.name for field in dataclasses.fields(instance)} & {*_PRIZE_ARRAYS, *_PRIZE_LIMITS}
    return arrays | {name: getattr(instance, name) for name in sorted(held)}
