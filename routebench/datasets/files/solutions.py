"""Reads and writes solution files."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from routebench.datasets.files.text import Line, numbers, read_lines, read_text
from routebench.datasets.files.tsplib import split_entries
from routebench.errors import InputError
from routebench.problems import (
    CVRP,
    DVRPTW,
    SDVRP,
    BaseInstance,
    Deliveries,
    Infeasible,
    Instance,
    Maintenance,
    PrizeProblem,
    Solution,
)
from routebench.problems.walks import solution_from_walk, with_quantities

_ROUTE = re.compile(r"route\s*#?\s*\d*\s*:(.*)", re.I)
_DELIVERY = re.compile(r"(\d{1,13})\s*\(\s*(\d{1,15})\s*\)")  # customer (quantity)
_TOUR_SECTIONS = ("TOUR_SECTION", "NODE_SEQUENCE_SECTION")  # TSPLIB's and OPLib's
_COST = re.compile(
    r"(?:cost|route_score|comment\s*:\s*length)\s*[:=]?\s*(\d+(?:\.(\d*))?(?:e[+-]?\d+)?)$", re.I
)


@dataclass(frozen=True)
class SolutionFile:
    solution: Solution
    first_number: int  # what the file calls the first node
    stated_cost: float | None = None
    stated_decimals: int = 0

    def price(self, instance: BaseInstance) -> float:
        """The checker's cost. A violation is told in the file's own numbering."""
        try:
            return instance.cost(self.solution)
        except Infeasible as error:
            raise Infeasible(error.naming(str(error.node + self.first_number))) from None

    def states(self, cost: float) -> bool:
        """Whether the stated cost is `cost`, to the decimals that it was written with."""
        if self.stated_cost is None:
            return False
        margin = 10.0**-self.stated_decimals if self.stated_decimals else 0.0
        return abs(cost - self.stated_cost) < max(0.99 * margin, 1e-9 * cost, 1e-300)


def read_solution(path: Path, instance: BaseInstance) -> SolutionFile:
    """Reads VRPLIB routes, a TSPLIB or OPLib tour, Concorde's output or a plain list of nodes."""
    if not isinstance(instance, Instance):
        return SolutionFile(_decisions(read_text(path)), 0)
    lines = read_lines(path)
    costs = [match for line in lines if (match := _COST.match(line.text))]
    stated = (float(costs[0][1]), len(costs[0][2] or "")) if costs else (None, 0)
    if isinstance(instance, SDVRP) and (deliveries := _deliveries(lines)):
        return SolutionFile(deliveries, 0, *stated)
    if any(_ROUTE.match(line.text) for line in lines):
        return SolutionFile(solution_from_walk(instance, _route_walk(lines)), 0, *stated)
    body = [line for line in lines if not _COST.match(line.text)]
    if any(line.text.upper().startswith(_TOUR_SECTIONS) for line in body):
        entries = split_entries(body)
        walk = _nodes(next((entries[name].data for name in _TOUR_SECTIONS if name in entries), []))
        walk = walk[: walk.index(-1)] if -1 in walk else walk
    else:
        walk = _nodes(body)
        if isinstance(instance, CVRP) and not {0, instance.nodes} & set(walk):
            # No depot in either numbering: each line, or each inner list, is a route.
            parts = [Line(line.number, part) for line in body for part in line.text.split("]")]
            routes = [route for part in parts if (route := _nodes([part]))]
            return SolutionFile(with_quantities(instance, routes), 0, *stated)
        if isinstance(instance, PrizeProblem) and 0 not in walk and walk[:1] != [1]:
            raise InputError("a list of nodes must start with the depot, as 0 or as 1.")
        if body and body[0].text == str(instance.nodes) == str(len(walk) - 1) and 0 in walk:
            walk = walk[1:]  # Concorde gives the count first
    first_number = 0 if 0 in walk else 1
    walk = [node - first_number for node in walk]
    if isinstance(instance, CVRP):  # LKH numbers its copies of the depot after the customers
        walk = [0 if instance.nodes <= node < 2 * instance.nodes else node for node in walk]
    elif len(walk) > 1 and walk[0] == walk[-1]:
        walk.pop()
    solution = solution_from_walk(instance, walk) if isinstance(instance, CVRP) else walk
    return SolutionFile(solution, first_number, *stated)


def write_solution(stem: Path, kind: str, solution: Any, cost: float) -> None:
    """Writes routes as VRPLIB `<stem>.sol`, a tour as TSPLIB `.tour`, or decisions as `.json`."""
    import vrplib

    if kind in (DVRPTW.kind, Maintenance.kind):
        Path(f"{stem}.json").write_bytes(msgspec.json.encode(solution) + b"\n")
        return
    if not solution or isinstance(solution[0], list):
        routes = [
            [f"{stop[0]}({stop[1]})" if isinstance(stop, list) else stop for stop in route]
            for route in solution
            if route
        ]
        vrplib.write_solution(f"{stem}.sol", routes, {"Cost": f"{cost:.12g}"})
        return
    header = ["TYPE : TOUR", f"COMMENT : Length = {cost:.12g}", f"DIMENSION : {len(solution)}"]
    lines = [*header, "TOUR_SECTION", *(str(node + 1) for node in solution), "-1", "EOF", ""]
    Path(f"{stem}.tour").write_text("\n".join(lines))


def _decisions(text: str) -> Any:
    """A JSON list, or the map from epoch to routes that the competition's controller prints."""
    try:
        found = msgspec.json.decode(text.rpartition("Solution:")[2], type=list | dict[int, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"it is not a JSON list of decisions ({error}).") from None
    return [found[epoch] for epoch in sorted(found)] if isinstance(found, dict) else found


def _deliveries(lines: list[Line]) -> Deliveries | None:
    """Routes with quantities, if it has any: `Route #1: 3(5) 7(2)`, or the JSON of an export."""
    text = "".join(line.text for line in lines if not _COST.match(line.text))
    if re.match(r"\[\s*\[\s*\[", text):
        try:
            return msgspec.json.decode(text, type=Deliveries)
        except msgspec.DecodeError as error:
            raise InputError(f"it is not routes of [customer, quantity] pairs ({error}).") from None
    if "(" not in text:
        return None
    routes = []
    for line in lines:
        if match := _ROUTE.match(line.text):
            if not re.fullmatch(r"[\s,0-]*", _DELIVERY.sub("", match[1])):  # the depot may stand
                raise line.error("each stop must be written as customer(quantity).")
            routes.append([list(map(int, stop)) for stop in _DELIVERY.findall(match[1])])
    return routes


def _route_walk(lines: list[Line]) -> list[int]:
    walk = []
    for line in lines:
        if match := _ROUTE.match(line.text):
            route = _nodes([Line(line.number, match[1])])
            if route[:1] == [0] == route[-1:]:  # some programs write the depot at both ends
                route = route[1:-1]
            walk += [0, *route] if route else []
        elif re.match(r"route\s*#", line.text, re.I):
            raise line.error("a route's number must be followed by a colon.")
    return walk


def _nodes(lines: list[Line]) -> list[int]:
    nodes = []
    for line in lines:
        values = numbers([Line(line.number, re.sub(r"[,;\[\]]", " ", line.text))])
        if not (np.abs(values) < 1e12).all() or (values % 1).any():
            raise line.error("node numbers must be whole numbers.")
        nodes += values.astype(np.int64).tolist()
    return nodes
