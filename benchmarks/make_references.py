"""Writes a table of shipped reference costs from the results of one solver on one set.

    routebench run --solver hgs --problem vrp100 --limit 1000 --time-limit 5 --seed 1 --results DIR
    python benchmarks/make_references.py vrp100 DIR

routebench/datasets/reference_costs/index.toml gives the command behind each table.
"""

import sys

import routebench
from routebench.datasets.references import FOLDER

problem, results = sys.argv[1:]
solves = routebench.export(problem, results=results)
if (solves.status != "ok").any() or solves.instance.duplicated().any():
    sys.exit(f"{results} must hold exactly one checked solution for each instance of {problem}.")
solves[["instance", "instance_digest", "cost"]].to_csv(
    FOLDER / f"{problem}.csv", index=False, float_format="%.12f"
)
print(f"{len(solves)} references for {problem}, mean {solves.cost.mean():.4f}")
