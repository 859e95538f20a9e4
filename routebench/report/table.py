"""The cost, gap and time table: as cells for people, and as records for programs."""

from dataclasses import dataclass, field
from typing import Any

from routebench.report.notes import table_notes
from routebench.report.published import PublishedRow, papers, published_beside
from routebench.report.statistics import Estimate
from routebench.report.summary import Row, Tables

Cells = tuple[str, ...]


@dataclass(frozen=True)
class Table:
    title: str
    header: Cells
    measured: list[Cells]
    published: list[Cells]
    notes: list[str]
    groups: Cells = ()  # titles that share the columns after the first equally
    commands: list[str] = field(default_factory=list)  # a line that says by what, then each

    @property
    def group_width(self) -> int:
        return (len(self.header) - 1) // len(self.groups)


def build_table(problem: str, rows: list[Row]) -> Table:
    published = published_beside(problem, rows)
    mixed_sets = len({row.set_hash for row in rows}) > 1
    has_gaps = any(row.gap for row in rows)
    middle = ("Cost", "Gap %", "±95%") if has_gaps else ("Cost", "±95%", "Gap %")
    return Table(
        problem,
        ("Solver", "Solved", *middle, "Time s", "Elapsed"),
        [_cells(row, mixed_sets, has_gaps) for row in rows],
        [_published_cells(row, has_gaps) for row in published],
        table_notes(rows, published, mixed_sets),
        commands=provenance(rows),
    )


def table_records(
    tables: Tables, published: list[PublishedRow] | None = None
) -> list[dict[str, Any]]:
    """One dictionary for each row, measured or published, all with the same keys."""
    records = []
    for problem, rows in tables.items():
        comparable = len({row.set_hash for row in rows}) == 1
        records += [_record(row, comparable) for row in rows]
        records += map(_published_record, [] if published else published_beside(problem, rows))
    records += map(_published_record, published or [])
    return with_same_keys(records)


def with_same_keys(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    blank = dict.fromkeys(key for record in records for key in record)
    return [blank | record for record in records]


def provenance(rows: list[Row]) -> list[str]:
    runs = [run for row in rows for run in row.runs]
    versions = dict.fromkeys(
        f"routebench {run.versions.get('routebench')} on Python {run.versions.get('python')}"
        for run in runs
    )
    commands = list(dict.fromkeys(run.command for run in runs))
    if len(commands) > 3:
        commands[3:] = [f"and {len(commands) - 3} more, which `routebench export` gives"]
    return [f"Made by {' and '.join(versions)}:", *commands] if runs else []


def _cells(row: Row, mixed_sets: bool, has_gaps: bool) -> Cells:
    failed = "!" if row.failures else ""
    mark = failed + ("~" if mixed_sets else "")
    cost = mark + format_cost(row.cost.value) if row.cost else "-"
    gap = f"{mark}{row.gap.value:z.3f}" if row.gap else "-"
    return (
        row.label,
        f"{failed}{row.solved}/{row.total}",
        *((cost, gap, _margin(row.gap)) if has_gaps else (cost, _margin(row.cost), gap)),
        "-" if row.time.wall is None else "+" * bool(row.overruns) + _seconds(row.time.wall),
        "-" if row.elapsed is None else format_duration(row.elapsed),
    )


def _published_cells(row: PublishedRow, has_gaps: bool) -> Cells:
    gap = row.gap or "-"
    return (
        f"{row.method} (paper)",
        str(row.instances),
        row.cost,
        *((gap, "-") if has_gaps else ("-", gap)),
        _seconds(row.seconds_each) if row.seconds_each else "-",
        row.elapsed,
    )


def _margin(estimate: Estimate | None) -> str:
    if estimate is None or estimate.margin is None:
        return "-"
    return f"{estimate.margin:.3f}" if estimate.margin < 100 else f"{estimate.margin:.0f}"


def format_cost(cost: float, decimals: int = 3) -> str:
    if 0 < cost < 1 or cost >= 1e12:
        return f"{cost:.5g}"
    return f"{cost:.{decimals}f}" if cost < 1000 else f"{cost:.1f}"


def _seconds(seconds: float) -> str:
    return f"{seconds:.5f}" if seconds < 0.01 else f"{seconds:.3f}"


def format_duration(seconds: float) -> str:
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
        "cost": row.cost and row.cost.value,
        "cost_margin": row.cost and row.cost.margin,
        "gap": row.gap and row.gap.value,
        "gap_margin": row.gap and row.gap.margin,
        "gap_instances": row.gap_instances,
        "seed_spread": row.seed_spread,
        "expected_cost": row.details.get("expected_cost"),
        "expected_gap": row.expected_gap,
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
        "remarks": dict(row.remarks),
        "hindsight": row.hindsight,
        "imported": row.imported,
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
        "label": row.label,
        "source": None,
    }


def _published_record(row: PublishedRow) -> dict[str, Any]:
    paper = papers()[row.paper]
    return {
        "problem": row.problem,
        "solver": row.method,
        "published": True,
        "solved": row.instances,
        "total": row.instances,
        "cost": float(row.cost),
        "gap": float(row.gap) if row.gap else None,
        "elapsed": row.elapsed_seconds if row.elapsed else None,
        "instances": row.instances,
        "hardware": paper.hardware,
        "reference": paper.reference,
        "source": paper.citation,
    }
