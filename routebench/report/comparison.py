"""Rows compared instance by instance."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from routebench.errors import InputError
from routebench.problems import loss_of
from routebench.report import statistics
from routebench.report.summary import Row, Tables, find_row, no_such_row
from routebench.report.table import Table

_TIE = 1e-9  # relative: the same solution, summed in another order


def comparisons(tables: Tables, name: str, others: Sequence[str]) -> list[dict[str, Any]]:
    """Row A against each row B, on every problem that has both. Holm's correction covers all."""
    for wanted in (name, *others):
        if not any(find_row(rows, wanted) for rows in tables.values()):
            raise no_such_row(wanted, tables)
    records = [
        _paired(first, second)
        for rows in tables.values()
        for other in dict.fromkeys(others)
        if (first := find_row(rows, name)) and (second := find_row(rows, other))
        if not set(first.digests).isdisjoint(second.digests)
    ]
    if not records:
        raise InputError("These rows have no problem and instance in common.")
    corrected = statistics.holm([record["p"] for record in records])
    return [record | {"p_holm": p} for record, p in zip(records, corrected, strict=True)]


def comparison_table(records: list[dict[str, Any]]) -> Table:
    def cells(record: dict[str, Any]) -> tuple[str, ...]:
        mark = "!" * bool(record["a_failed"] or record["b_failed"])
        return (
            f"{record['b']} on {record['problem']}",
            *(
                "-" if record[key] is None else mark + format(record[key], form)
                for key, form in (("difference", "+z.4g"), ("margin", ".3g"), ("percent", "+z.3f"))
            ),
            "{wins}/{ties}/{losses}".format(**record),
            f"{record['p_holm']:.2g}",
        )

    failures = [
        "! On {problem}, of {instances} instances {a} failed {a_failed} and {b} {b_failed}. A "
        "failure loses to a solution; the other columns cover the {pairs} that both solved.".format(
            **record
        )
        for record in records
        if record["a_failed"] or record["b_failed"]
    ]
    return Table(
        f"A is {' or '.join(dict.fromkeys(record['a'] for record in records))}",
        ("B", "A - B", "±95%", "% of B", "A won/tied/lost", "p"),
        list(map(cells, records)),
        [],
        [
            *failures,
            "A - B: the mean difference in cost on the instances that both were run on, with seeds "
            "averaged first. For OP the cost is a prize, and higher wins.",
            f"p: Wilcoxon's two-sided signed-rank test, with Holm's correction for {len(records)} "
            "comparison(s).",
        ],
    )


def complete_costs(row: Row) -> dict[str, float]:
    """By digest; NaN where any seed failed."""
    return row.cost_by_digest | {solve.digest: np.nan for solve in row.failures}


def _paired(first: Row, second: Row) -> dict[str, Any]:
    ours, theirs = complete_costs(first), complete_costs(second)
    digests = [digest for digest in ours if digest in theirs]
    a, b = (np.array([costs[digest] for digest in digests]) for costs in (ours, theirs))
    kinds = {solve.digest: solve.kind for solve in first.solves}
    sign = np.array([loss_of(kinds[digest], 1) for digest in digests])
    a_failed, b_failed = np.isnan(a), np.isnan(b)
    both = ~(a_failed | b_failed)
    differences = np.where(np.abs(a - b) <= _TIE * b, 0, a - b)[both]
    losses = sign[both] * differences
    mean, percent = (
        statistics.mean(differences),
        statistics.ratio_of_sums(100 * differences, b[both]),
    )
    return {
        "problem": first.sample.problem,
        "a": first.label,
        "b": second.label,
        "instances": len(digests),
        "pairs": int(both.sum()),
        "a_failed": int(a_failed.sum()),
        "b_failed": int(b_failed.sum()),
        "difference": mean and mean.value,
        "margin": mean and mean.margin,
        "percent": percent and percent.value,
        "wins": int((losses < 0).sum() + (b_failed & ~a_failed).sum()),
        "ties": int((losses == 0).sum() + (a_failed & b_failed).sum()),
        "losses": int((losses > 0).sum() + (a_failed & ~b_failed).sum()),
        "p": statistics.wilcoxon(losses),
    }
