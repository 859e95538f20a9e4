"""Writes an instance as TSPLIB, VRPLIB or OPLib, for users and for the solvers that read files."""

import math
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import vrplib

from routebench.datasets.files.tsplib import MARKER, WEIGHT_TYPES
from routebench.problems import CVRP, OP, PCTSP, SPCTSP, Instance, PrizeProblem, windows_of

SUFFIXES = {"tsp": ".tsp", "atsp": ".atsp", "tsptw": ".tsptw", "cvrp": ".vrp", "vrptw": ".vrp"}
SUFFIXES |= {"sdvrp": ".vrp", "op": ".oplib", "pctsp": ".pctsp", "spctsp": ".pctsp"}

_WEIGHT_TYPE_NAMES = {rounding: name for name, rounding in WEIGHT_TYPES.items()}


def write_tsplib(path: Path, instance: Instance, type_name: str | None = None) -> None:
    """Reading the file gives the same instance, except that great circles become a matrix."""
    distances, windows = instance.distances, windows_of(instance)
    has_points = distances.has_points and distances.rounding != "haversine"
    # Other programs round distances, so unrounded ones are written on a scale that survives it.
    exponent = 0
    if distances.rounding == "exact" and (extent := np.ptp(distances.points, axis=0).max()):
        exponent = 6 - math.ceil(math.log10(extent))

    data: dict[str, Any] = {"NAME": path.stem}
    weight_type = _WEIGHT_TYPE_NAMES.get(distances.rounding, "EUC_2D") if has_points else "EXPLICIT"
    if weight_type == "EUC_2D":
        data["COMMENT"] = MARKER.format(rounding=distances.rounding, exponent=exponent)
    data |= {"TYPE": type_name or instance.kind.upper(), "DIMENSION": instance.nodes}
    if isinstance(instance, CVRP):
        data["CAPACITY"] = instance.capacity
        if instance.vehicles:
            data["VEHICLES"] = instance.vehicles
    if isinstance(instance, OP):
        data["COST_LIMIT"] = _printed(np.array([[instance.max_length]]), exponent)[0][0]
    if isinstance(instance, PCTSP | SPCTSP):
        data["MIN_SCORE"] = instance.min_prize
    data["EDGE_WEIGHT_TYPE"] = weight_type
    if has_points:
        data["NODE_COORD_SECTION"] = _printed(distances.points, exponent)
    else:
        data["EDGE_WEIGHT_FORMAT"] = "FULL_MATRIX"
        data["EDGE_WEIGHT_SECTION"] = _printed(distances.matrix(), 0)
    if isinstance(instance, CVRP):
        data["DEMAND_SECTION"] = instance.demands.tolist()
    if windows:
        if windows.service.any():  # before a required section, so that a cut-off file shows
            data["SERVICE_TIME_SECTION"] = _printed(windows.service[:, None], exponent)
        ends = np.column_stack((windows.opens, windows.closes))
        data["TIME_WINDOW_SECTION"] = _printed(ends, exponent)
    if isinstance(instance, PrizeProblem):
        data["NODE_SCORE_SECTION"] = _printed(instance.prizes[:, None], 0)
    if isinstance(instance, PCTSP | SPCTSP):  # penalties are added to lengths, so they scale too
        data["PENALTY_SECTION"] = _printed(instance.penalties[:, None], exponent)
    if isinstance(instance, SPCTSP):
        data["REAL_SCORE_SECTION"] = _printed(instance.real_prizes[:, None], 0)
    if windows or isinstance(instance, CVRP | PrizeProblem):
        data["DEPOT_SECTION"] = [1, -1]
    vrplib.write_instance(path, data)


def _printed(rows: np.ndarray, exponent: int) -> list[list[Any]]:
    """The values times 10**exponent. Moving the decimal point in text loses nothing."""
    if exponent:
        return [[f"{Decimal(repr(x)).scaleb(exponent):f}" for x in row] for row in rows.tolist()]
    is_whole = np.isfinite(rows).all() and not (rows % 1).any()
    return (rows.astype(np.int64) if is_whole else rows).tolist()
