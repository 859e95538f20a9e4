"""Peak memory of one DPDP solve, beyond imports and set-up. Linux only.

python benchmarks/dpdp_memory.py [BEAM] [PROBLEM]
"""

import re
import sys
from pathlib import Path

from routebench.datasets import load_problem
from routebench.solvers import Context, make_solver


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


beam = sys.argv[1] if len(sys.argv) > 1 else "10000"
problem = load_problem(sys.argv[2] if len(sys.argv) > 2 else "vrp100", 0, 10)
solver = make_solver(f"dpdp:beam={beam}")
solver.setup(threads=1)
Path("/proc/self/clear_refs").write_text("5")  # resets the peak
before = megabytes("VmRSS")
for case in problem.cases:
    solver.solve(case.instance, Context())
print(f"{solver.label} on {problem.name}: {megabytes('VmHWM') - before:.0f} MB above {before:.0f}")
