"""One instance as each row solved it."""

from contextlib import chdir
from pathlib import Path
from typing import Any

import matplotlib
import msgspec
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from routebench.datasets import load_problem
from routebench.errors import InputError, warn
from routebench.problems import DVRPTW, Instance, Maintenance
from routebench.report.plots import figures
from routebench.report.summary import Row
from routebench.report.table import format_cost
from routebench.runner.records import SolveRecord
from routebench.solvers import Context, make_solver
from routebench.solvers.classical.conditioning import capped_legs
from routebench.solvers.dpdp.guided import Guided

_COLOURS = matplotlib.color_sequences["tab10"]
_FAINTEST = 0.01  # the least chance of an edge that is drawn


def routes(rows: list[Row], name: str | None, workspace: Path) -> Figure:
    """`name` is an instance's; by default it is the first that some row solved."""
    solved = [(row, solve) for row in rows for solve in row.solves if solve.status == "ok"]
    name = name or next((solve.instance for _, solve in solved), None)
    chosen = {row.label: (row, solve) for row, solve in solved[::-1] if solve.instance == name}
    if not chosen:
        raise InputError(f"No row of {rows[0].sample.problem} solved instance {name or 'any'}.")
    pairs = list(chosen.values())[::-1]
    instance = _instance_of(pairs[0][1], workspace)
    if isinstance(instance, DVRPTW):
        return _by_epoch(instance, pairs)
    is_plant = isinstance(instance, Maintenance)
    figure, panels = figures.panels(len(pairs), *((8, 2.2, 1) if is_plant else (4.2, 4.4, 3)))
    for axes, (row, solve) in zip(panels, pairs, strict=True):
        solution = msgspec.json.decode(solve.solution)
        if is_plant:
            _levels(axes, instance, solution)
        else:
            points = instance.distances.drawing_points()
            _heat(axes, points, instance, row, solve)
            _walks(
                axes,
                points,
                _closed_walks(solution),
                has_depot=instance.kind not in ("tsp", "atsp"),
            )
        axes.set_title(_title(row, solve))
    figure.suptitle(figures.name(f"{pairs[0][1].problem}, instance {name}"))
    return figure


def _title(row: Row, solve: SolveRecord) -> str:
    return f"{figures.name(row.label)}: {format_cost(solve.cost or 0)}"


def _instance_of(solve: SolveRecord, workspace: Path) -> Any:
    """A store holds no instances, so this one is drawn or read again."""
    likely = [(int(solve.instance), 1)] if solve.instance.isdecimal() else []
    with chdir(workspace):  # where the names of files start from
        for selection in [*likely, (0, None)]:
            try:
                cases = load_problem(solve.problem, *selection).cases
            except InputError:
                if selection[1] is None:
                    raise
                continue
            for case in cases:
                if case.instance.digest == solve.digest:
                    return case.instance
    raise InputError(
        f"Instance {solve.instance} of {solve.problem} has changed since it was solved."
    )


def _closed_walks(solution: list[Any]) -> list[list[int]]:
    if solution and isinstance(solution[0], int):
        return [[*solution, solution[0]]]
    return [[0, *(s[0] if isinstance(s, list) else s for s in one), 0] for one in solution if one]


def _walks(axes: Any, points: np.ndarray, walks: list[list[int]], has_depot: bool) -> None:
    for k, walk in enumerate(walks):
        colour, inner = _COLOURS[k % len(_COLOURS)], slice(1, -1) if len(walks) > 1 else slice(None)
        axes.plot(*points[walk[inner]].T, color=colour, linewidth=1.2)
        for leg in (walk[:2], walk[-2:]) * (len(walks) > 1):  # they would hide the rest
            axes.plot(*points[leg].T, color=colour, linewidth=0.6, linestyle=(0, (3, 3)))
    axes.scatter(*points.T, s=min(9, 1500 / len(points)), color="0.2", linewidths=0, zorder=3)
    if has_depot:
        axes.scatter(*points[0], s=45, color="black", marker="s", zorder=4)
    axes.set(aspect="equal", xticks=[], yticks=[], frame_on=False)


def _heat(axes: Any, points: np.ndarray, instance: Instance, row: Row, solve: SolveRecord) -> None:
    """The heatmap is computed again, and only with the very weights of the solve."""
    if row.family not in ("dpdp", "dpdp-plus") or not solve.weights:
        return
    try:
        solver = make_solver(solve.solver)
        assert isinstance(solver, Guided)
        if solver.weights_for(instance, solver.weights()) != solve.weights:
            raise InputError("its weights have changed.")
        solver = solver.prepared(
            [instance], int(solve.instance) if solve.instance.isdecimal() else 0
        )
    except InputError as error:
        warn(f"The heatmap of {row.label} is not drawn: {error}")
        return
    chances = solver.heatmap(instance, capped_legs(instance), Context()).chances
    edges = np.argwhere(np.triu(chances := np.maximum(chances, chances.T), 1) > _FAINTEST)
    colours = np.column_stack(([(1, 0.75, 0.1)] * len(edges), 0.7 * chances[*edges.T] ** 0.5))
    axes.add_collection(LineCollection(list(points[edges]), colors=colours, linewidths=4, zorder=0))


def _by_epoch(episode: DVRPTW, pairs: list[tuple[Row, SolveRecord]]) -> Figure:
    """Black requests are dispatched, and orange ones wait."""
    epochs, points = len(episode.region.epochs), episode.region.static.distances.drawing_points()
    figure = Figure((2.4 * epochs, 2.7 * len(pairs)), layout="constrained")
    places = np.append(0, episode.requests.places)
    for strip, (row, solve) in zip(
        figure.subfigures(len(pairs), squeeze=False).flat, pairs, strict=True
    ):
        decisions = msgspec.json.decode(solve.solution)
        panels = strip.subplots(1, epochs, sharex=True, sharey=True, squeeze=False).flat
        for axes, state, decision in zip(panels, episode.replay(decisions), decisions, strict=True):
            served = [0, *(request for route in decision for request in route)]
            waiting = np.setdiff1d(state.waiting.ids, served)
            axes.scatter(*points[places[waiting]].T, s=5, color="orange", linewidths=0)
            walks = [[0, *map(served.index, route), 0] for route in decision]
            _walks(axes, points[places[served]], walks, has_depot=True)
            axes.set_title(
                f"Epoch {state.number}: {len(served) - 1} go, {len(waiting)} wait", size=8
            )
        strip.suptitle(f"{_title(row, solve)} on instance {figures.name(solve.instance)}")
    return figure


def _levels(axes: Any, episode: Maintenance, decisions: list[list[int]]) -> None:
    levels = np.transpose([state.levels for state in episode.replay(decisions)])
    image = axes.imshow(levels, "Reds", aspect="auto", vmin=1, vmax=episode.plant.levels)
    repairs = [(step, one) for step, chosen in enumerate(decisions) for one in chosen]
    axes.scatter(*np.reshape(repairs, (-1, 2)).T, s=12, color="tab:blue")
    axes.set(xlabel="Step (a dot is a maintenance)", ylabel="Component")
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.figure.colorbar(image, label="Level", ticks=[1, episode.plant.levels])
