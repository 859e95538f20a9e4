"""The cost, gap and time table: as cells for people, and as records for programs."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from routebench.report.notes import table_notes
from routebench.report.published import PublishedRow, published_beside
from routebench.report.summary import Row

HEADER = ("Solver", "Solved", "Cost", "Gap %", "Time s", "Elapsed")


@dataclass(frozen=True)
class Table:
    problem: str
    measured: list[tuple[str, ...]]
    published: list[tuple[str, ...]]
    notes: list[str]


def build_table(problem: str, rows: list[Row]) -> Table:
    published = published_beside(problem, rows)
    labels = _labels(rows)
    mixed_sets = len({row.set_hash for row in rows}) > 1
    return Table(
        problem,
        [_cells(row, label, mixed_sets) for row, label in zip(rows, labels, strict=True)],
        [_published_cells(row) for row in published],
        table_notes(rows, labels, published, mixed_sets),
    )


def table_records(tables: dict[str, list[Row]]) -> list[dict[str, Any]]:
    """One dictionary for each row, measured or published, all with the same keys."""
    records = []
    for problem, rows in tables.items():
        comparable = len({row.set_hash for row in rows}) == 1
        records += [_record(row, comparable) for row in rows]
        blank = dict.fromkeys(records[-1])
        records += [blank | _published_record(row) for row in published_beside(problem, rows)]
    return records


def _labels(rows: list[Row]) -> list[str]:
    """Solver names, with as much of the rest of their identity as tells them apart."""
    labels = []
    for row in rows:
        limit, threads = row.sample.time_limit, row.sample.threads
        extras = [f"{limit:g} s"] if limit else []
        extras += ["sees the future"] if row.hindsight else []
        extras += [f"{threads} threads"] if threads > 1 else []
        labels.append(row.sample.solver + (f" ({', '.join(extras)})" if extras else ""))
    counts = Counter(labels)
    return [
        label if counts[label] == 1 else f"{label} #{row.sample.configuration[:4]}"
        for row, label in zip(rows, labels, strict=True)
    ]


def _cells(row: Row, label: str, mixed_sets: bool) -> tuple[str, ...]:
    failed = "!" if row.failures else ""
    mark = failed + ("~" if mixed_sets else "")
    return (
        label,
        f"{failed}{row.solved}/{row.total}",
        "-" if row.cost is None else mark + format_cost(row.cost),
        "-" if row.gap is None else f"{mark}{row.gap:z.3f}",
        "-" if row.time.wall is None else "+" * bool(row.overruns) + _seconds(row.time.wall),
        "-" if row.elapsed is None else _duration(row.elapsed),
    )


def _published_cells(row: PublishedRow) -> tuple[str, ...]:
    return (
        f"{row.method} (paper)",
        str(row.instances),
        format_cost(row.cost),
        f"{row.gap:.3f}",
        "-"
        if row.parallel or not row.elapsed_seconds
        else _seconds(row.elapsed_seconds / row.instances),
        row.elapsed,
    )


def format_cost(cost: float) -> str:
    if 0 < cost < 1 or cost >= 1e12:
        return f"{cost:.5g}"
    return f"{cost:.3f}" if cost < 1000 else f"{cost:.1f}"


def _seconds(seconds: float) -> str:
    return f"{seconds:.5f}" if seconds < 0.01 else f"{seconds:.3f}"


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def _record(row: Row, comparable: bool) -> dict[str, Any]:
    sample = row.sample
    return {
        "problem": sample.problem,
        "solver": sample.solver,
        "published": False,
        "solved": row.solved,
        "total": row.total,
        "failed": len(row.failures),
        "cost": row.cost,
        "gap": row.gap,
        "gap_instances": row.gap_instances,
        "wall_time": row.time.wall,
        "cpu_time": row.time.cpu,
        "network_time": row.time.network,
        "search_time": row.time.search,
        "elapsed": row.elapsed,
        "time_limit": sample.time_limit,
        "budget": sample.budget,
        "overruns": len(row.overruns),
        "retries": row.retries,
        "proved_optimal": row.proved,
        "hindsight": row.hindsight,
        "instances": len(row.instances),
        "conventions": "; ".join(row.conventions),
        "set_hash": row.set_hash,
        "same_instances": comparable,
        "seeds": row.seeds,
        "threads": sample.threads,
        "workers": row.workers[-1],
        "batch_size": row.batch_size,
        "weights": ", ".join(row.weights) or None,
        "backend": sample.backend,
        "hardware": "; ".join(row.times),
        "reference": "; ".join(row.references) or None,
        "commands": sorted({run.command for run in row.runs}),
        "source": None,
    }


def _published_record(row: PublishedRow) -> dict[str, Any]:
    return {
        "problem": row.problem,
        "solver": row.method,
        "published": True,
        "solved": row.instances,
        "total": row.instances,
        "failed": 0,
        "cost": row.cost,
        "gap": row.gap,
        "gap_instances": row.instances,
        "elapsed": row.elapsed_seconds,
        "instances": row.instances,
        "hardware": row.hardware,
        "reference": row.reference,
        "source": row.citation,
    }
