"""What a reader found in a file, and the one way from there to an instance."""

import typing
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from routebench.errors import BadNode, InputError
from routebench.problems import ATSP, CVRP, TSP, TSPTW, VRPTW, Distances, Instance, TimeWindows
from routebench.problems.cvrp import MAX_CAPACITY
from routebench.problems.distances import MAX_DECIMALS, PlanarRounding, Rounding, decimals_of

# Rounding to whole numbers would wipe out most of the geometry of points this close together.
_SMALLEST_ROUNDED_EXTENT = 10


@dataclass(frozen=True)
class FileOptions:
    rounding: (
        Annotated[PlanarRounding, Meta(description="exact, nearest, ceil, floor or truncate1")]
        | None
    ) = None
    capacity: Annotated[float, Meta(gt=0, description="for a file that gives none")] | None = None
    vehicles: (
        Annotated[int, Meta(ge=0, description="the size of the fleet; 0 is unlimited")] | None
    ) = None
    decimal: (
        Annotated[Literal["point", "comma"], Meta(description="a CSV's mark: point or comma")]
        | None
    ) = None


@dataclass
class Fields:
    values: np.ndarray  # coordinates, or the matrix if `rounding` is "explicit"
    rounding: Rounding = "exact"
    rounding_is_deliberate: bool = False  # stated by name, and not just the format's own
    kind: str | None = None  # if the file says so; otherwise the other fields decide
    demands: np.ndarray | None = None
    capacity: float | None = None
    vehicles: int | None = None
    windows: np.ndarray | None = None  # (nodes, 2)
    service: np.ndarray | None = None
    first_number: int = 0  # what the file calls the first node
    lines: Sequence[int] = ()  # where each node is, in formats that give a node one line


def build_instance(fields: Fields, options: FileOptions) -> Instance:
    try:
        instance = _build(fields, options)
    except BadNode as error:
        place = f" (line {fields.lines[error.node]})" if fields.lines else ""
        raise InputError(error.naming(f"{error.node + fields.first_number}{place}")) from None
    if fields.kind not in (None, instance.kind):
        raise InputError(f"it says it is a {fields.kind!r}, but its data are a {instance.kind!r}.")
    return instance


def _build(fields: Fields, options: FileOptions) -> Instance:
    distances = _distances(fields, options.rounding)
    windows = None
    if fields.windows is not None:
        service = np.zeros(len(distances)) if fields.service is None else fields.service
        windows = TimeWindows(fields.windows[:, 0], fields.windows[:, 1], service)
    if fields.demands is None:
        if options.capacity or options.vehicles or fields.capacity:
            raise InputError("it has a capacity or a fleet, but no demands.")
        if (fields.vehicles or 1) > 1:
            raise InputError("it has several VEHICLES but no demands, which is not supported.")
        if windows:
            return TSPTW(distances, windows)
        symmetric = fields.kind == "tsp" or (fields.kind is None and distances.symmetric)
        return TSP(distances) if symmetric else ATSP(distances)
    demands, capacity, unit = _loads(fields.demands, options.capacity or fields.capacity)
    vehicles = (fields.vehicles if options.vehicles is None else options.vehicles) or None
    if windows:
        return VRPTW(distances, demands, capacity, windows, vehicles=vehicles, load_unit=unit)
    return CVRP(distances, demands, capacity, vehicles=vehicles, load_unit=unit)


def _distances(fields: Fields, chosen: PlanarRounding | None) -> Distances:
    if chosen and fields.rounding not in typing.get_args(PlanarRounding):
        raise InputError(f"its distances are {fields.rounding}, so rounding= does not apply.")
    distances = Distances(fields.values, chosen or fields.rounding)
    if not (chosen or fields.rounding_is_deliberate) and fields.rounding in (
        "nearest",
        "truncate1",
    ):
        extent = np.ptp(distances.points, axis=0).max()
        if 0 < extent < _SMALLEST_ROUNDED_EXTENT and decimals_of(distances.points) != 0:
            raise InputError(
                f"its format rounds distances, but its points are at most {extent:.3g} apart. "
                f"Add :rounding=exact to the path, or :rounding={fields.rounding} to insist."
            )
    return distances


def _loads(demands: np.ndarray, capacity: float | None) -> tuple[np.ndarray, int, float]:
    """Demands and capacity in whole units, and that unit: 1.25 tonnes are 125 of 0.01."""
    if capacity is None:
        raise InputError("it has demands but no capacity. Add :capacity=N to the path.")
    if not 0 < capacity <= MAX_CAPACITY:
        raise InputError(f"the capacity must be above 0 and at most 1e12, not {capacity}.")
    if not (fits := (demands >= 0) & (demands <= capacity)).all():
        node = int(fits.argmin())
        raise BadNode(
            f"Node {{node}} has demand {demands[node]:.12g}; it must be from 0 to the capacity, "
            f"{capacity:.12g}.",
            node,
        )
    decimals = decimals_of(np.append(demands, capacity))
    if decimals is None:
        raise InputError(f"demands and the capacity may have at most {MAX_DECIMALS} decimals.")
    return np.rint(demands * 10**decimals), round(capacity * 10**decimals), 10.0**-decimals
