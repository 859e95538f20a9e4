"""What a reader found in a file, and the one way from there to an instance."""

import typing
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from routebench.errors import BadNode, InputError
from routebench.problems import (
    ATSP,
    CVRP,
    OP,
    PCTSP,
    SDVRP,
    SPCTSP,
    TSP,
    TSPTW,
    VRPTW,
    Distances,
    Instance,
    TimeWindows,
)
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
    max_length: Annotated[float, Meta(ge=0, description="of an OP tour")] | None = None
    min_prize: Annotated[float, Meta(ge=0, description="of a PCTSP tour")] | None = None
    kind: (
        Annotated[
            Literal["cvrp", "sdvrp", "pctsp", "spctsp"],
            Meta(description="for data that suit two problems: cvrp, sdvrp, pctsp or spctsp"),
        ]
        | None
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
    prizes: np.ndarray | None = None
    penalties: np.ndarray | None = None
    real_prizes: np.ndarray | None = None
    max_length: float | None = None
    min_prize: float | None = None
    display: np.ndarray | None = None  # coordinates beside a matrix
    first_number: int = 0  # what the file calls the first node
    lines: Sequence[int] = ()  # where each node is, in formats that give a node one line


def build_instance(fields: Fields, options: FileOptions) -> Instance:
    fields = replace(fields, kind=options.kind or fields.kind)
    try:
        instance = _build(fields, options)
    except BadNode as error:
        place = f" (line {fields.lines[error.node]})" if fields.lines else ""
        raise InputError(error.naming(f"{error.node + fields.first_number}{place}")) from None
    if fields.kind not in (None, instance.kind):
        claim = "kind= asks for" if options.kind else "it says it is"
        raise InputError(f"{claim} a {fields.kind!r}, but its data are a {instance.kind!r}.")
    return instance


def _build(fields: Fields, options: FileOptions) -> Instance:
    distances = _distances(fields, options.rounding)
    if fields.prizes is not None:
        return _with_prizes(distances, fields.prizes, fields, options)
    limits = (options.max_length, options.min_prize, fields.max_length, fields.min_prize)
    if any(part is not None for part in (*limits, fields.penalties, fields.real_prizes)):
        raise InputError("it has penalties, a length limit or a minimum prize, but no prizes.")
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
    problem = SDVRP if fields.kind == "sdvrp" else CVRP
    demands, capacity, unit = _loads(fields.demands, options.capacity or fields.capacity, problem)
    vehicles = (fields.vehicles if options.vehicles is None else options.vehicles) or None
    if windows:
        return VRPTW(distances, demands, capacity, windows, vehicles=vehicles, load_unit=unit)
    return problem(distances, demands, capacity, vehicles=vehicles, load_unit=unit)


def _with_prizes(
    distances: Distances, prizes: np.ndarray, fields: Fields, options: FileOptions
) -> Instance:
    fleet = (fields.demands, fields.capacity, options.capacity, fields.windows)
    if any(part is not None for part in fleet) or (options.vehicles or fields.vehicles or 1) > 1:
        raise InputError("it has prizes, which cannot be combined with loads, windows or a fleet.")
    max_length = fields.max_length if options.max_length is None else options.max_length
    min_prize = fields.min_prize if options.min_prize is None else options.min_prize
    if fields.penalties is None and min_prize is None and fields.real_prizes is None:
        if max_length is None:
            raise InputError(
                "it has prizes but no limit. Add :max_length=N to the path for OP, "
                "or :min_prize=N for PCTSP."
            )
        return OP(distances, prizes, max_length)
    if max_length is not None:
        raise InputError("a length limit is for OP; penalties and a minimum prize are for PCTSP.")
    if min_prize is None:
        raise InputError("it has no minimum prize. Add :min_prize=N to the path.")
    penalties = np.zeros(len(prizes)) if fields.penalties is None else fields.penalties
    if fields.real_prizes is None or fields.kind == "pctsp":
        return PCTSP(distances, prizes, penalties, min_prize)
    return SPCTSP(distances, prizes, penalties, fields.real_prizes, min_prize)


def _distances(fields: Fields, chosen: PlanarRounding | None) -> Distances:
    if chosen and fields.rounding not in typing.get_args(PlanarRounding):
        raise InputError(f"its distances are {fields.rounding}, so rounding= does not apply.")
    distances = Distances(fields.values, chosen or fields.rounding, fields.display)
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


def _loads(
    demands: np.ndarray, capacity: float | None, problem: type[CVRP]
) -> tuple[np.ndarray, int, float]:
    """Demands and capacity in whole units, and that unit: 1.25 tonnes are 125 of 0.01."""
    if capacity is None:
        raise InputError("it has demands but no capacity. Add :capacity=N to the path.")
    if not 0 < capacity <= MAX_CAPACITY:
        raise InputError(f"the capacity must be above 0 and at most 1e12, not {capacity}.")
    problem.require_demands(demands, capacity)
    decimals = decimals_of(np.append(demands, capacity))
    if decimals is None:
        raise InputError(f"demands and the capacity may have at most {MAX_DECIMALS} decimals.")
    return np.rint(demands * 10**decimals), round(capacity * 10**decimals), 10.0**-decimals
