"""Quality against time, and performance profiles. One panel for each problem."""

import csv
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from routebench.datasets.file_sets import naming
from routebench.datasets.files.text import read_text
from routebench.datasets.references import gap_terms
from routebench.errors import InputError
from routebench.problems import loss_of
from routebench.report.comparison import complete_costs
from routebench.report.plots import figures
from routebench.report.summary import Row, Tables

_CURVE_POINTS = 200
Entries = list[tuple[Any, str]]  # of a legend
Looks = list[dict[str, Any]]


def gap_against_time(tables: Tables) -> Figure:
    return _by_problem(tables, _gap_against_time, "Mean time a solve (s)")


def anytime(tables: Tables) -> Figure:
    return _by_problem(tables, _anytime, "Time (s)")


def profile(tables: Tables) -> Figure:
    return _by_problem(tables, _profile, "Worse than the best row by at most (%)")


def pareto_front(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Of (time, loss) pairs, those that no other beats in both, the quickest first."""
    front: list[tuple[float, float]] = []
    for point in sorted(points):
        if not front or point[1] < front[-1][1]:
            front.append(point)
    return front


def anytime_curve(row: Row, as_gap: bool) -> tuple[np.ndarray, np.ndarray]:
    """The mean of what each solve had by then, from the time when all of them had something."""
    runs = []
    for solve in row.solves:
        reference = row.reference_costs.get(solve.digest)
        if solve.cost is not None and solve.wall_time and (reference or not as_gap):
            seconds, costs = zip(*solve.incumbents, (solve.wall_time, solve.cost), strict=True)
            terms = [gap_terms(solve.kind, c, reference) if as_gap else (c, 1.0) for c in costs]
            if None not in terms:
                runs.append((np.maximum.accumulate(seconds), np.array(terms)))
    if not runs:
        return np.empty(0), np.empty(0)
    first, last = (max(seconds[end] for seconds, _ in runs) for end in (0, -1))
    times = np.geomspace(first, last, _CURVE_POINTS if first < last else 1).clip(first, last)
    sums: Any = sum(terms[seconds.searchsorted(times, "right") - 1] for seconds, terms in runs)
    return times, sums[:, 0] / sums[:, 1]


def learning_curves(paths: list[Path]) -> Figure:
    figure, panels = figures.panels(len(paths), 4, 3, across=3)
    for axes, path in zip(panels, paths, strict=True):
        with naming(path):
            try:
                lines = list(csv.DictReader(io.StringIO(read_text(path))))
                points = [(float(one["seconds"]), float(one["validation_cost"])) for one in lines]
                seconds, costs = zip(*points, strict=True)
            except (KeyError, TypeError, ValueError, csv.Error):
                raise InputError("it is not a learning curve from `routebench train`.") from None
        axes.plot(seconds, costs, marker=".")
        title = figures.name(path.name.removesuffix(".curve.csv"))
        axes.set(title=title, xlabel="Training time (s)", ylabel="Validation cost")
        axes.grid(True)
    return figure


def _by_problem(
    tables: Tables, draw: Callable[[Any, list[Row], Looks], Entries], label: str
) -> Figure:
    height = max(3.8, 0.7 + 0.175 * max(map(len, tables.values())))
    figure, panels = figures.panels(len(tables), 8, height)
    for axes, (problem, rows) in zip(panels, tables.items(), strict=True):
        figures.legend(axes, draw(axes, rows, figures.looks(rows, tables)))
        is_mixed = len({row.set_hash for row in rows}) > 1
        extent = (
            "rows cover different instances" if is_mixed else f"{len(rows[0].digests):,} instances"
        )
        axes.set(title=f"{figures.name(problem)} ({extent})", xlabel=label)
        axes.grid(True)
    return figure


def _titled(row: Row) -> str:
    return row.label + (f" (! {len(row.failures)} failed)" if row.failures else "")


def _absent(axes: Any, row: Row) -> tuple[Any, str]:
    return axes.plot([], linestyle="none")[0], f"{_titled(row)}: nothing to draw"


def _quality_axes(axes: Any, as_gap: bool, values: list[float]) -> None:
    axes.set(xscale="log", ylabel="Gap (%)" if as_gap else "Cost")
    figures.plain_numbers(axes.xaxis)
    if as_gap and values and min(values) > -1 and max(values) > 5 * max(1, np.median(values)):
        axes.set_yscale("symlog", linthresh=1)
        steps = [digit * 10**power for power in range(9) for digit in (1, 2, 5)]
        top = 1.3 * max(values)
        axes.set_yticks([-0.5, 0, 0.5, *(step for step in steps if step < top)])
        axes.set_ylim(min(0, *values) - 0.08, top)
        figures.plain_numbers(axes.yaxis)


def _gap_against_time(axes: Any, rows: list[Row], looks: Looks) -> Entries:
    as_gap = any(row.gap for row in rows)
    sign = 1 if as_gap else loss_of(rows[0].sample.kind, 1)
    entries, values, contenders = [], [], []
    for row, look in zip(rows, looks, strict=True):
        estimate, seconds = row.gap if as_gap else row.cost, row.time.wall
        # A row that failed somewhere, or saw the future, is hollow and not on the front.
        counts = not (row.failures or row.hindsight)
        marker = look | {
            "linestyle": "none",
            "markerfacecolor": look["color"] if counts else "white",
        }
        if not (estimate and seconds):
            entries.append(_absent(axes, row))
            continue
        drawn = axes.errorbar(seconds, estimate.value, estimate.margin, elinewidth=0.8, **marker)
        entries.append((drawn[0], _titled(row)))
        values.append(estimate.value)
        contenders += [(seconds, sign * estimate.value)] * counts
    if len(front := pareto_front(contenders)) > 1:
        times, losses = np.transpose(front)
        (line,) = axes.step(times, sign * losses, where="post", color="0.5", linewidth=1, zorder=1)
        entries.append((line, "Pareto front"))
    _quality_axes(axes, as_gap, values)
    return entries


def _anytime(axes: Any, rows: list[Row], looks: Looks) -> Entries:
    as_gap, entries, values = any(row.gap for row in rows), [], []
    for row, look in zip(rows, looks, strict=True):
        times, means = anytime_curve(row, as_gap)
        if len(times):
            (line,) = axes.step(times, means, where="post", markevery=[len(times) - 1], **look)
            entries.append((line, _titled(row)))
            values += [means[0], means[-1]]
        else:
            entries.append(_absent(axes, row))
    _quality_axes(axes, as_gap, values)
    return entries


def _profile(axes: Any, rows: list[Row], looks: Looks) -> Entries:
    """Dolan and Moré's, on cost, over the instances that all rows share. A failure never counts."""
    pairs = [pair for pair in zip(rows, looks, strict=True) if not pair[0].hindsight]
    rows, looks = ([*side] for side in zip(*pairs, strict=True)) if pairs else (rows, looks)
    every = list(map(complete_costs, rows))
    digests = [digest for digest in every[0] if all(digest in costs for costs in every)]
    axes.set(ylabel=f"Share of the {len(digests):,} shared instances", ylim=(0, 1.02))
    if not digests:
        return []
    kinds = {solve.digest: solve.kind for solve in rows[0].solves}
    losses = np.array([[loss_of(kinds[one], costs[one]) for one in digests] for costs in every])
    best = np.fmin.reduce(losses)
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = np.where(losses == best, 0, 100 * (losses - best) / np.abs(best)).round(7)
    widest = 1.2 * excess.max(where=np.isfinite(excess), initial=0.01)
    entries = []
    for row, look, own in zip(rows, looks, excess, strict=True):
        steps = np.concatenate(([0], np.sort(own[np.isfinite(own)]), [widest]))
        shares = steps[1:-1].searchsorted(steps, "right") / len(digests)
        (line,) = axes.step(steps, shares, where="post", **look | {"marker": ""})
        entries.append((line, _titled(row)))
    axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(widest) - 2))
    axes.set_xlim(0, widest)
    figures.plain_numbers(axes.xaxis)
    return entries
