"""The words under a table: what was measured, against what, and what went wrong."""

from collections.abc import Callable, Iterable

from routebench.problems import GAP_OF_MEANS, MAXIMISED
from routebench.report.published import PublishedRow, papers
from routebench.report.summary import Row


def by_owner(texts: Iterable[str], owners: Iterable[str]) -> str:
    """One text if all agree, and otherwise each with those that it holds for."""
    held: dict[str, list[str]] = {}
    for text, owner in zip(texts, owners, strict=True):
        held.setdefault(text, []).append(owner)
    if len(held) == 1:
        return next(iter(held))
    return "; ".join(f"{text} for {', '.join(_unique(names))}" for text, names in held.items())


def table_notes(rows: list[Row], published: list[PublishedRow], mixed_sets: bool) -> list[str]:
    def per_row(describe: Callable[[Row], str]) -> str:
        return by_owner(map(describe, rows), [row.label for row in rows])

    notes = [warning for row in rows for warning in warnings(row, row.label)]
    if mixed_sets:
        notes.append("~ These rows cover different instances. --shared keeps those in common.")
    if outdated := rows[0].outdated:
        notes.append(
            f"{outdated} solve(s) of files that have since changed, or that repeat another, "
            "are left out."
        )
    conventions = _unique(convention for row in rows for convention in row.conventions)
    notes.append(f"Instances: {per_row(_instances)}; {', '.join(conventions)}.")
    if any(row.kinds & MAXIMISED for row in rows):
        notes.append("The cost of an OP tour is its prize, so higher is better.")
    if references := _unique(source for row in rows for source in row.references):
        notes.append(
            f"Gap: {per_row(_gap_formula)} over {per_row(_gap_coverage)}. "
            f"Reference: {'; '.join(references)}."
        )
    else:
        notes.append("Gap: none, because no solved instance has a reference cost.")
    notes.append(
        "±95%: the confidence interval, over instances, of the column to its left. "
        "Time: mean wall seconds a solve, without set-up. Elapsed: the whole run, with set-up. "
        f"Measured on {per_row(_machine)}."
    )
    notes += [f"{row.label}: {method(row)}." for row in rows]
    return notes + _published_notes(published)


def warnings(row: Row, label: str) -> Iterable[str]:
    if row.failures:
        counts = ", ".join(f"{count} {status}" for status, count in row.failure_counts.items())
        first = row.failures[0]
        yield (
            f"! {label} failed on {len(row.failures)} of {row.total} ({counts}); its cost and "
            f"gap cover the rest only. Instance {first.instance}: {first.message}."
        )
    if row.overruns:
        yield (
            f"+ {label} answered after its limit on {len(row.overruns)} of {row.total}, "
            f"at worst in {max(row.overruns):.3g} s."
        )
    if row.hindsight:
        yield f"{label} is a reference and no policy: it was given the whole scenario in advance."
    if row.imported:
        yield f"{label} was checked here but solved elsewhere; any times are as its files state."
    if row.retries:
        yield f"{label} includes {row.retries} retried solve(s)."
    if len(row.times) > 1:
        times = "; ".join(f"{t.wall or 0:.3g} s on {name}" for name, t in row.times.items())
        yield f"{label} ran on several machines, whose times are not pooled: {times}."


def _instances(row: Row) -> str:
    first, last, count = row.instances[0], row.instances[-1], len(row.instances)
    span = first if count == 1 else f"{count:,} from {first} to {last}"
    return f"{span} (set hash {row.set_hash})"


def _gap_formula(row: Row) -> str:
    def formula(kind: str) -> str:
        if kind in GAP_OF_MEANS:
            return "100 * (mean cost / mean reference - 1)"
        shortfall = "1 - cost / reference" if kind in MAXIMISED else "cost / reference - 1"
        return f"mean of 100 * ({shortfall})"

    return " or ".join(_unique(map(formula, sorted(row.kinds))))


def _gap_coverage(row: Row) -> str:
    return f"{row.gap_instances:,} of {len(row.instances):,} instances"


def _machine(row: Row) -> str:
    workers = " or ".join(map(str, row.workers))
    return f"{' and '.join(row.times)}, {workers} worker(s) of {row.sample.threads} thread(s)"


def method(row: Row) -> str:
    sample, time = row.sample, row.time
    parts = [sample.budget, f"seed {', '.join(map(str, row.seeds))}"]
    if row.seed_spread is not None:
        parts.append(f"the seeds' mean costs have a standard deviation of {row.seed_spread:.3g}")
    if (expected := row.details.get("expected_cost")) is not None:
        above = "" if row.expected_gap is None else f", {row.expected_gap:z.2f}% above the optimum"
        parts.append(f"its exact expected cost is {expected:.6g}{above}")
    if row.proved is not None:
        parts.append(f"{row.proved} of {row.total} proved optimal")
    if row.enumerated:
        parts.append(f"{row.enumerated} too small for it and enumerated")
    if time.network is not None and time.search is not None:
        parts.append(f"network {time.network:.2g} s + search {time.search:.2g} s")
    if row.batch_size > 1 or (sample.weights and "stage" not in row.details):
        parts.append(f"batch size {row.batch_size}")
    parts += [f"weights {', '.join(row.weights)}" if row.weights else None, sample.backend]
    return "; ".join(filter(None, parts))


def _published_notes(published: list[PublishedRow]) -> list[str]:
    return [
        f"Paper: {paper.citation}, not measured here, but on {paper.hardware}. Its gaps are to its "
        "own reference, and its Time is Elapsed / Solved. "
        "Mean costs compare only over the whole set."
        for paper in map(papers().__getitem__, _unique(row.paper for row in published))
    ]


def _unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
