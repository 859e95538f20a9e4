"""Stored times beside an outside measurement, and how each solver keeps a time limit.

    python benchmarks/fairness.py

A longer run less a shorter one cancels the start-up. Concorde and LKH must be installed.
"""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import ROUTEBENCH

import routebench
from routebench.solvers.registry import SOLVERS

CLOCKED = [
    ("in process", "hgs:iterations=200", "vrp50", 2, 50),
    ("a child program", "lkh:via=program", "tsp100", 2, 40),
    ("a batched network", "am:checkpoint=bundled", "tsp100", 256, 6400),
]
LIMIT = 0.5  # seconds
LARGE = {
    "cvrp": "vrp500",
    "tsp": "tsp1000",
    "op": "op500",
    "spctsp": "spctsp300",
    "dvrptw": "dvrptw",
}


def clocks():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), usage.ru_utime + usage.ru_stime])


def inside_and_outside(solver, problem, count):
    with tempfile.TemporaryDirectory() as folder:
        options = [
            "--solver",
            solver,
            "--problem",
            problem,
            "--limit",
            str(count),
            "--workers",
            "1",
        ]
        before = clocks()
        subprocess.run([*ROUTEBENCH, "run", *options], cwd=folder, capture_output=True, check=True)
        outside = clocks() - before
        stored = routebench.export(results=Path(folder, "results"))
        return np.array([stored[["wall_time", "cpu_time"]].sum(), outside])


print("Seconds                stored wall   outside   stored CPU   outside")
for title, solver, problem, few, many in CLOCKED:
    inside_and_outside(solver, problem, few)  # fills the caches
    spent = inside_and_outside(solver, problem, many) - inside_and_outside(solver, problem, few)
    print(f"{title:22}{spent[0, 0]:12.2f}{spent[1, 0]:10.2f}{spent[0, 1]:13.2f}{spent[1, 1]:10.2f}")

print(f"\nWith --time-limit {LIMIT}: the slowest answer or epoch, and what the table shows")
for name, solver in SOLVERS.items():
    problem = next((LARGE[kind] for kind in LARGE if kind in solver.problems), None)
    if problem is None or name in ("gurobi", "external", "protocol"):
        continue
    spec = "am:checkpoint=bundled" if name == "am" else name
    problem = "tsp1000" if name == "exact" else problem
    with tempfile.TemporaryDirectory() as folder:
        where = {"results": folder, "progress": False}
        (solve,) = routebench.run(spec, problem, limit=1, time_limit=LIMIT, **where).itertuples()
        overruns = routebench.table(results=folder).overruns[0]
    seconds = solve.details.get("slowest_stage") or solve.wall_time / solve.details.get("stages", 1)
    shown = solve.status if solve.status != "ok" else "overrun" if overruns else "kept"
    print(f"{name:20}{problem:12}{seconds:7.2f}  {shown}", flush=True)
