"""The reference that a solution file beside an instance file gives."""

import typing
from dataclasses import replace
from pathlib import Path

from routebench.datasets.files.solutions import SolutionFile, read_solution
from routebench.datasets.problem_set import Reference
from routebench.errors import InputError, warn
from routebench.problems import TSPTW, Distances, Infeasible, Instance
from routebench.problems.distances import PlanarRounding

SOLUTION_ENDINGS = (".opt.tour", ".opt.tour.gz", ".sol")


def reference_beside(path: Path, instance: Instance, as_written: bool) -> Reference | None:
    """`as_written` says that no option has changed the problem that the file states."""
    name = path.name.removesuffix(".gz")
    stems = (Path(name).stem, name)
    candidates = [path.with_name(stem + ending) for stem in stems for ending in SOLUTION_ENDINGS]
    file = next((candidate for candidate in candidates if candidate.is_file()), None)
    if file is None:
        return None
    try:
        found = read_solution(file, instance)
        cost = found.price(instance)
        doubt = _doubt(found, cost, instance, as_written)
    except (InputError, Infeasible) as error:
        doubt = str(error).rstrip(".")
    if doubt:
        warn(f"{file} gives no reference: {doubt}.")
        return None
    return Reference(cost, "the solution file beside the instance")


def _doubt(found: SolutionFile, cost: float, instance: Instance, as_written: bool) -> str | None:
    """Why the solution may have been made for another problem than this one."""
    if found.stated_cost is not None and not found.states(cost):
        return f"it states {found.stated_cost:.12g} but costs {cost:.12g}{_hint(found, instance)}"
    if found.stated_cost is None and isinstance(instance, TSPTW):
        return "it states no cost, and published TSPTW solutions often minimise the makespan"
    if not as_written and found.stated_cost is None:
        return "options changed the problem, and it states no cost to confirm"
    return None


def _hint(found: SolutionFile, instance: Instance) -> str:
    for rounding in typing.get_args(PlanarRounding) if instance.distances.planar else ():
        try:
            other = replace(instance, distances=Distances(instance.distances.points, rounding))
            if found.states(found.price(other)):
                return f" here; it was made for :rounding={rounding}"
        except (InputError, Infeasible):
            continue
    return ""
