"""The words under a table: what was measured, against what, and what went wrong."""

from collections.abc import Callable, Iterable

from routebench.problems import MAXIMISED, STOCHASTIC
from routebench.report.published import PublishedRow
from routebench.report.summary import Row

_MAX_COMMANDS = 3


def table_notes(
    rows: list[Row], labels: list[str], published: list[PublishedRow], mixed_sets: bool
) -> list[str]:
    def per_row(describe: Callable[[Row], str]) -> str:
        """One description if the rows agree, and otherwise each with the rows it covers."""
        owners: dict[str, list[str]] = {}
        for row, label in zip(rows, labels, strict=True):
            owners.setdefault(describe(row), []).append(label)
        if len(owners) == 1:
            return next(iter(owners))
        return "; ".join(f"{text} for {', '.join(names)}" for text, names in owners.items())

    notes = [
        warning
        for row, label in zip(rows, labels, strict=True)
        for warning in _warnings(row, label)
    ]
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
        "Time: mean wall seconds a solve, without set-up. Elapsed: the whole run, with set-up. "
        f"Measured on {per_row(_machine)}."
    )
    notes += [f"{label}: {_method(row)}." for row, label in zip(rows, labels, strict=True)]
    return notes + _published_notes(published) + _provenance(rows)


def _warnings(row: Row, label: str) -> Iterable[str]:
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
        yield f"{label} is a bound and no policy: it was given the whole scenario in advance."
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
        if kind in STOCHASTIC:
            return "100 * (mean cost / mean reference - 1)"
        shortfall = "1 - cost / reference" if kind in MAXIMISED else "cost / reference - 1"
        return f"mean of 100 * ({shortfall})"

    return " or ".join(_unique(map(formula, sorted(row.kinds))))


def _gap_coverage(row: Row) -> str:
    return f"{row.gap_instances:,} of {len(row.instances):,} instances"


def _machine(row: Row) -> str:
    workers = " or ".join(map(str, row.workers))
    return f"{' and '.join(row.times)}, {workers} worker(s) of {row.sample.threads} thread(s)"


def _method(row: Row) -> str:
    sample, time = row.sample, row.time
    parts = [sample.budget, f"seed {', '.join(map(str, row.seeds))}"]
    if row.proved is not None:
        parts.append(f"{row.proved} of {row.total} proved optimal")
    if row.enumerated:
        parts.append(f"{row.enumerated} too small for it and enumerated")
    if time.network is not None and time.search is not None:
        parts.append(f"network {time.network:.2g} s + search {time.search:.2g} s")
    if sample.weights or row.batch_size > 1:
        parts.append(f"batch size {row.batch_size}")
    parts += [f"weights {', '.join(row.weights)}" if row.weights else None, sample.backend]
    return "; ".join(filter(None, parts))


def _published_notes(published: list[PublishedRow]) -> list[str]:
    notes = []
    for citation in _unique(row.citation for row in published):
        rows = [row for row in published if row.citation == citation]
        hardware = "; ".join(f"{row.method} on {row.hardware}" for row in rows)
        notes.append(
            f"Paper: {citation}, not measured here. Its gaps are to its own {rows[0].reference}, "
            f"and its Time is Elapsed / {rows[0].instances:,} ({hardware}). "
            "Mean costs compare only over the whole set."
        )
    return notes


def _provenance(rows: list[Row]) -> list[str]:
    runs = [run for row in rows for run in row.runs]
    versions = _unique(
        f"routebench {run.versions.get('routebench')} on Python {run.versions.get('python')}"
        for run in runs
    )
    commands = _unique(run.command for run in runs)
    notes = [f"Made by {' and '.join(versions)}:"] if runs else []
    notes += [f"  {command}" for command in commands[:_MAX_COMMANDS]]
    if len(commands) > _MAX_COMMANDS:
        notes.append(f"  and {len(commands) - _MAX_COMMANDS} more, which `routebench export` gives")
    return notes


def _unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
