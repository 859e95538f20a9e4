"""Time and peak memory of one DPDP solve, by beam and threads. Linux only.

    python benchmarks/dpdp_scaling.py [PROBLEM]

Memory is what a solve adds to imports and set-up.
"""

import re
import sys
import time
from pathlib import Path

from routebench.datasets import load_problem
from routebench.solvers import Context, make_solver

RUNS = [(1000, 1, 32), (10_000, 1, 8), (100_000, 1, 4), (100_000, 2, 4), (1_000_000, 1, 1)]


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


problem = load_problem(sys.argv[1] if len(sys.argv) > 1 else "vrp100", 0, 32)
instances = [case.instance for case in problem.cases]
imports = None
print("     beam  threads  seconds      MB")
for beam, threads, count in RUNS:
    solver = make_solver(f"dpdp:beam={beam}").prepared(instances)
    solver.setup(threads)
    imports = imports or megabytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    start = time.perf_counter()
    for instance in instances[:count]:
        solver.solve(instance, Context(threads=threads))
    seconds = (time.perf_counter() - start) / count
    print(f"{beam:9,} {threads:8} {seconds:8.3f} {megabytes('VmHWM') - imports:7.0f}", flush=True)
