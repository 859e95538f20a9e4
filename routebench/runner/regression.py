"""The regression check: every available solver on small instances, against stored costs."""

import tomllib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from routebench.datasets import load_problem
from routebench.datasets.file_sets import naming
from routebench.datasets.files.text import read_text
from routebench.errors import InputError
from routebench.paths import write_whole
from routebench.problems import loss_of
from routebench.runner import machine
from routebench.runner.trials import accepted, small_problem, try_solver
from routebench.solvers import make_solver

FILE_NAME = "regression.json"
_INSTANCES = 3  # of each kind

Costs = dict[str, dict[str, float]]  # by solver, then by instance


class Baseline(msgspec.Struct):
    format: int
    costs: Costs


class Entry(msgspec.Struct, frozen=True):
    options: str = ""
    size: int = 20
    tolerance: float = 1.0  # percent
    like: str | None = None  # the solver whose baseline it is held to, having none of its own
    skip: str | None = None


@dataclass
class Finding:
    solver: str
    tolerance: float
    costs: dict[str, float] = field(default_factory=dict)  # those that belong in the baseline
    compared: int = 0
    faults: list[str] = field(default_factory=list)
    skipped: str | None = None
    remark: str | None = None


def read_baseline(folder: Path, may_be_missing: bool) -> Costs:
    path = folder / FILE_NAME
    if not path.exists():
        if may_be_missing:
            return {}
        raise InputError(
            f"There is no baseline {path}. Make one with `routebench regress --update`."
        )
    with naming(path):
        try:
            return msgspec.json.decode(read_text(path), type=Baseline).costs
        except msgspec.DecodeError as error:
            raise InputError(f"it is not a baseline ({error}).") from None


def write_baseline(folder: Path, costs: Costs) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text = msgspec.json.format(msgspec.json.encode(Baseline(1, costs), order="sorted"))
    write_whole(folder / FILE_NAME, text + b"\n")


def regress(names: Sequence[str], baseline: Costs, compare: bool) -> Iterator[Finding]:
    """Time is never judged, so the solvers run side by side."""
    text = Path(__file__).with_suffix(".toml").read_text("utf-8")
    suite = msgspec.convert(tomllib.loads(text), dict[str, Entry])
    with ThreadPoolExecutor(machine.usable_cores()) as pool:
        try:
            yield from pool.map(
                lambda name: _examine(name, suite.get(name, Entry()), baseline, compare), names
            )
        finally:
            pool.shutdown(cancel_futures=True)


def _examine(name: str, entry: Entry, baseline: Costs, compare: bool) -> Finding:
    finding, solver = Finding(name, entry.tolerance), make_solver(f"{name}:{entry.options}")
    try:
        if entry.skip:
            raise InputError(entry.skip)
        solver.backend()
    except InputError as error:
        finding.skipped = str(error)
        return finding
    instances = {
        f"{problem.name}/{case.name}": case.instance
        for kind in solver.problems
        for problem in [load_problem(small_problem(kind, entry.size), 0, _INSTANCES)]
        for case in problem.cases
    }
    try:
        solves = try_solver(solver, accepted(solver, instances))
    except InputError as error:
        finding.faults.append(str(error))
        return finding
    expected = baseline.get(entry.like or name, {}) if compare else {}
    for instance, solve in solves.items():
        if solve.cost is None:
            finding.faults.append(f"{instance}: {solve.status}, {solve.message}")
            continue
        if not entry.like:
            finding.costs[instance] = round(solve.cost, 9)
        if (before := expected.get(instance)) is not None:
            finding.compared += 1
            if loss_of(solve.kind, solve.cost - before) > entry.tolerance / 100 * before + 1e-9:
                finding.faults.append(f"{instance}: {solve.cost:.7g}, and it was {before:.7g}")
    finding.faults += [f"{one}: declined" for one in expected.keys() - solves if not entry.like]
    if compare and finding.compared < len(solves) and not finding.faults:
        finding.remark = f"{len(solves) - finding.compared} have no baseline; --update adds them"
    return finding
