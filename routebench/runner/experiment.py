"""Experiments: TOML files that list runs. docs/experiments.md gives the format."""

import math
import tomllib
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from routebench import defaults
from routebench.datasets.file_sets import naming
from routebench.datasets.files.text import read_text
from routebench.errors import InputError, unknown_name
from routebench.runner.plan import Request

SHIPPED = Path(__file__).parent / "experiments"
MAX_ROWS = 10_000
_QUICK_LIMIT = 10

Value = bool | int | float | str
Names = str | Annotated[list[str], Meta(min_length=1)]


class Run(msgspec.Struct, forbid_unknown_fields=True):
    solvers: Names
    problems: Names
    options: dict[str, Value | Annotated[list[Value], Meta(min_length=1)]] = {}
    limit: int | Literal["all"] = defaults.LIMIT
    offset: int = 0
    seeds: int | list[int] = defaults.SEED
    time_limits: float | list[float] = []
    threads: int = 1
    quick: Literal["skip"] | dict[str, Any] | None = None  # what --quick changes

    def quickened(self) -> "Run | None":
        if self.quick == "skip":
            return None
        shorter = min(_QUICK_LIMIT, self.limit) if self.limit != "all" else _QUICK_LIMIT
        fields = msgspec.structs.asdict(self) | {"limit": shorter} | (self.quick or {})
        return msgspec.convert(fields, Run)

    def specs(self) -> list[str]:
        """Each solver with each combination of the options."""
        grid = [[f"{k}={value}" for value in _listed(values)] for k, values in self.options.items()]
        if math.prod(map(len, grid)) > MAX_ROWS:
            raise InputError(f"The options of a run make more than {MAX_ROWS:,} combinations.")
        return [
            solver + ("," if ":" in solver else ":") + ",".join(options) if options else solver
            for solver in _listed(self.solvers)
            for options in product(*grid)
        ]


class Experiment(msgspec.Struct, forbid_unknown_fields=True):
    runs: Annotated[list[Run], Meta(min_length=1)]
    description: str = ""
    paper: str | None = None
    skipped: dict[str, str] = {}  # rows that it never runs, and why

    def requests(self, quick: bool, data: Path | None) -> tuple[list[Request], dict[str, str]]:
        """What to run, and the rows that are left out with the reason."""
        requests, left_out = [], dict(self.skipped)
        for whole in self.runs:
            run = whole.quickened() if quick else whole
            problems = _listed((run or whole).problems)
            title = f"{', '.join((run or whole).specs())} on {', '.join(problems)}"
            if run is None:
                left_out[title] = "too slow for --quick"
            elif data is None and any("{data}" in problem for problem in problems):
                left_out[title] = "it needs instance files; name their folder with --data"
            else:
                problems = [problem.replace("{data}", str(data)) for problem in problems]
                what = run.specs(), problems, run.limit, run.offset
                requests += [
                    Request(*what, limit, _listed(run.seeds), run.threads, may_skip=True)
                    for limit in _listed(run.time_limits) or [None]
                ]
        return requests, left_out


def shipped_experiments() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def read_experiment(name: str) -> Experiment:
    path = SHIPPED / f"{name}.toml" if name in shipped_experiments() else Path(name).expanduser()
    if not path.is_file():
        raise unknown_name("experiment or file", name, shipped_experiments())
    with naming(path):
        try:
            experiment = msgspec.convert(tomllib.loads(read_text(path)), Experiment)
            for run in experiment.runs:
                run.quickened()
        except (ValueError, RecursionError) as error:
            raise InputError(f"{str(error).removesuffix('.')}.") from None
    return experiment


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
