"""Our rows laid out as a paper lays out its own, with the published ones below."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from routebench import defaults
from routebench.datasets.named_sets import set_size
from routebench.errors import unknown_name
from routebench.problems import MAXIMISED
from routebench.report import notes
from routebench.report.published import (
    FINAL_CITATION,
    Paper,
    final_costs,
    papers,
    published_rows,
)
from routebench.report.summary import Row, Tables, summarise
from routebench.report.table import (
    Cells,
    Table,
    format_cost,
    provenance,
    table_records,
    with_same_keys,
)
from routebench.runner.store import Results, grouped

FINAL = "euro-neurips"


def require_paper(name: str) -> None:
    if name != FINAL and name not in papers():
        raise unknown_name("paper", name, [*papers(), FINAL])


def split_by_paper(name: str, results: Results) -> tuple[Results, Results]:
    """The solves of the paper's instances, and the others."""
    require_paper(name)
    if name == FINAL:
        field, wanted = "digest", set(final_costs())
    else:
        field = "problem"
        wanted = {one for columns in papers()[name].tables.values() for one in columns.values()}
    parts = grouped(results.solves, lambda solve: getattr(solve, field) in wanted)
    return Results(results.runs, parts[True]), Results(results.runs, parts[False])


def paper_rows(
    name: str, results: Results, shared: bool = False, reference: str = defaults.REFERENCE
) -> Tables:
    """Our rows on the paper's instances."""
    ours, _ = split_by_paper(name, results)
    return summarise(ours, shared, reference) if ours.solves else {}


def paper_tables(name: str, ours: Tables) -> list[Table]:
    """The tables that we have a row for; without any, all of the paper's."""
    if name == FINAL:
        return [_final(*group) for group in _by_cases(ours)] or [_final("The final", [])]
    return [
        _side_by_side(name, title, columns, ours)
        for title, columns in papers()[name].tables.items()
        if not ours or ours.keys() & set(columns.values())
    ]


def paper_records(name: str, ours: Tables) -> list[dict[str, Any]]:
    if name != FINAL:
        return table_records(ours, [row for row in published_rows() if row.paper == name])
    cases = [(problem, rows[0].digests) for problem, rows in _by_cases(ours)]
    published = [
        {"problem": problem, "solver": policy, "published": True, "cost": cost, "gap": gap}
        | {"instances": len(digests), "source": FINAL_CITATION}
        for problem, digests in [*cases, (FINAL, list(final_costs()))]
        for policy, (cost, gap) in _final_means(digests).items()
    ]
    return with_same_keys(table_records(ours) + published)


def _side_by_side(name: str, title: str, columns: dict[str, str], ours: Tables) -> Table:
    paper, problems = papers()[name], list(columns.values())
    rows = [row for problem in problems for row in ours.get(problem, [])]
    measured = {(row.label, row.sample.problem): _our_cells(row, paper) for row in rows}
    published = {
        (f"{row.method}†", row.problem): (row.cost, row.gap or "-", row.elapsed or "-")
        for row in published_rows()
        if row.paper == name and row.problem in problems
    }

    def lines(cells: dict[tuple[str, str], Any]) -> list[Cells]:
        return [
            (label, *(text for one in problems for text in cells.get((label, one), ("-",) * 3)))
            for label in dict.fromkeys(label for label, _ in cells)
        ]

    is_prize = problems[0].rstrip("0123456789").startswith(tuple(MAXIMISED))
    words = [
        f"† Published in {paper.citation}, and not measured here: on {paper.hardware}, with gaps "
        f"to its own {paper.reference}.",
        *(paper.caveats[problem] for problem in problems if problem in paper.caveats),
    ]
    return Table(
        title,
        ("Method", *("Prize" if is_prize else "Cost", "Gap %", "Time") * len(problems)),
        lines(measured),
        lines(published),
        _our_notes(rows) + words,
        tuple(columns),
        provenance(rows),
    )


def _our_cells(row: Row, paper: Paper) -> Cells:
    size, time = set_size(row.sample.problem), row.time
    mark = "!" * bool(row.failures) + "*" * (len(row.instances) < size)
    parts = (
        [time.wall]
        if time.network is None or not paper.splits_time
        else [time.network, time.search]
    )
    return (
        mark + format_cost(row.cost.value, paper.decimals[0]) if row.cost else f"{mark}-",
        f"{row.gap.value:z.{paper.decimals[1]}f}" if row.gap else "-",
        "+" * bool(row.overruns) + " + ".join(_rounded(part and part * size) for part in parts),
    )


def _our_notes(rows: list[Row]) -> list[str]:
    if not rows:
        return []
    labels = [f"{row.label} on {row.sample.problem}" for row in rows]
    words = [line for pair in zip(rows, labels, strict=True) for line in notes.warnings(*pair)]
    partial = [row for row in rows if len(row.instances) < set_size(row.sample.problem)]
    if partial:
        counts = _by_row(partial, (f"{len(row.instances):,}" for row in partial))
        words.append(
            f"* Part of the set, so compare the gap and not the cost. Instances: {counts}."
        )
    return [
        *words,
        f"Our gaps: {_by_row(rows, map(_gap_basis, rows), by='problem')}.",
        "Our times: the mean of a solve times the size of the set, as if run one by one without "
        f"set-up, on {_by_row(rows, (' and '.join(row.times) for row in rows))}.",
    ]


def _gap_basis(row: Row) -> str:
    over = f", over {row.gap_instances:,}" * (row.gap_instances < len(row.instances))
    return " and ".join(row.references) + over if row.gap else "none"


def _by_row(rows: list[Row], texts: Iterable[str], by: str = "label") -> str:
    return notes.by_owner(texts, [r.label if by == "label" else r.sample.problem for r in rows])


def _by_cases(ours: Tables) -> list[tuple[str, list[Row]]]:
    """Published means are taken over the very cases of a row, so other cases make another table."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for problem, rows in ours.items():
        for row in rows:
            groups.setdefault((problem, row.set_hash), []).append(row)
    return [(problem, rows) for (problem, _), rows in groups.items()]


def _final(problem: str, rows: list[Row]) -> Table:
    everywhere = _final_means(list(final_costs()))
    here = _final_means(rows[0].digests) if rows else everywhere
    count = len(rows[0].digests) if rows else len(final_costs())

    def cells(cost: float, gap: float) -> Cells:
        return f"{cost:.0f}", f"{gap:z.2f}"

    def our_cells(row: Row) -> Cells:
        cost, gap = cells(row.cost.value, row.gap.value) if row.cost and row.gap else ("-", "-")
        here = ("!" * bool(row.failures) + cost, gap)
        return row.label, *here, *(here if count == len(final_costs()) else ("-", "-"))

    return Table(
        problem,
        ("Policy", *("Cost", "Gap %") * 2),
        list(map(our_cells, rows)),
        [(f"{name}†", *cells(*here[name]), *cells(*everywhere[name])) for name in everywhere],
        [
            *(line for row in rows for line in notes.warnings(row, row.label)),
            *(f"{row.label}: on {' and '.join(row.times)}; {notes.method(row)}." for row in rows),
            f"† Published for {FINAL_CITATION}, and not measured here: 120 s an epoch unless "
            "stated. Gaps are means of each case's gap to Hindsight, which sees the future.",
        ],
        (f"These {count} cases", "All 100"),
        provenance(rows),
    )


def _final_means(digests: list[str]) -> dict[str, tuple[float, float]]:
    """Each published policy's mean cost and gap on these cases."""
    cases = [final_costs()[digest] for digest in digests]
    return {
        policy: (
            fmean(case[policy] for case in cases),
            fmean(100 * (case[policy] / case["Hindsight"] - 1) for case in cases),
        )
        for policy in cases[0]
    }


def _rounded(seconds: float | None) -> str:
    """As the papers print a time."""
    if seconds is None:
        return "-"
    if seconds < 100:
        return f"{seconds:.0f}s" if seconds >= 0.5 else "<1s"
    return f"{seconds / 60:.0f}m" if seconds < 6000 else f"{seconds / 3600:.1f}h"
