"""Reads the pickled lists of Kool's repositories, without running anything from the file."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from routebench.datasets.files.fields import Fields
from routebench.datasets.files.text import MAX_FILE_BYTES, MAX_NODES
from routebench.errors import InputError

_ARRAY_PARTS = ("_reconstruct", "_frombuffer", "ndarray", "dtype")


class _Array:
    """Stands in for a pickled numpy array or dtype: it only keeps what the pickle gives it."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[0] == "numpy" and name in _ARRAY_PARTS:
            return _Array
        raise InputError(f"it asks to run {module}.{name}; only lists and numbers are read.")


def open_pickle(path: Path) -> tuple[int, Callable[[int], Fields]]:
    """The number of instances, and a function that gives the one at a position."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"it is larger than {MAX_FILE_BYTES // 10**6} MB.")
    with path.open("rb") as file:
        try:
            items = _DataOnly(file).load()
        except InputError:
            raise
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise InputError(f"it is not a whole pickle ({error}).") from None
    if not isinstance(items, list):
        raise InputError("it does not hold a list of instances.")
    return len(items), lambda k: _fields(items[k])


def _fields(item: Any) -> Fields:
    try:
        if not isinstance(item, tuple):
            return Fields(_numbers(item))
        depot, customers, third, fourth, *others = item
        points = np.vstack((_numbers(depot), _numbers(customers)))
        per_node = _numbers(third)
        if per_node.shape == (len(points), 2):
            return Fields(points, "nearest", windows=per_node)
        if per_node.ndim == 1:
            return _with_amounts(points, np.append(0, per_node), fourth, others)
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError):
        pass
    raise InputError("it is not laid out as Kool's TSP, CVRP, TSPTW, OP or PCTSP instances are.")


def _with_amounts(points: np.ndarray, amounts: np.ndarray, fourth: Any, others: list) -> Fields:
    if len(others) == 1:
        prizes, real_prizes = (np.append(0, _numbers(part)) for part in (fourth, others[0]))
        fields = Fields(points, kind="pctsp", prizes=prizes, penalties=amounts, min_prize=1.0)
        return replace(fields, real_prizes=real_prizes)
    if amounts.dtype.kind in "iu":
        return Fields(points, demands=amounts, capacity=float(fourth))
    # OP has the layout of CVRP, with real prizes of at most 1 for whole demands. With a limit of 1
    # they could as well be demands divided by the capacity.
    if amounts.max() > 1 or fourth == 1:
        raise ValueError
    return Fields(points, prizes=amounts, max_length=float(fourth))


def _numbers(value: Any) -> np.ndarray:
    """A list of numbers or of pairs, or a pickled array, as an array."""
    if isinstance(value, _Array):
        array = _rebuild(value)
    else:
        # A tiny pickle can nest one list in itself many times over, so look before converting.
        rows = (row if isinstance(row, list | tuple) else [row] for row in value)
        flat = all(len(row) <= 2 and set(map(type, row)) <= {int, float} for row in rows)
        array = np.array(value if flat else None)
    if array.dtype.kind not in "iuf" or len(array) > MAX_NODES:
        raise ValueError
    return array


def _rebuild(array: _Array) -> np.ndarray:
    """The numbers in a pickled array, in the layout of pickle protocol 5 or of earlier ones."""
    if array.state is None:
        data, dtype, shape, order = array.arguments[:4]
    else:
        _, shape, dtype, fortran, data = array.state
        order = "F" if fortran else "C"
    return np.frombuffer(data, dtype.state[1] + dtype.arguments[0]).reshape(shape, order=order)
