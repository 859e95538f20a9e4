"""Writes a table of shipped reference costs: the best solution of each instance in a store.

    routebench run --solver hgs --problem vrp100 --limit 1000 --time-limit 5 --seed 1 --results DIR
    python benchmarks/make_references.py vrp100 DIR vrp100

The arguments are the table's name, the store and the sets. Where some solver could prove optima,
each row is marked. routebench/datasets/reference_costs/index.toml gives the commands of each table.
"""

import sys

import routebench
from routebench.datasets import load_problem
from routebench.datasets.references import FOLDER, shipped_references
from routebench.problems import loss_of

table, results, *problems = sys.argv[1:]
solves = routebench.export(problems, results=results)
is_solved = solves.status == "ok"
if not is_solved.groupby(solves.instance_digest).any().all():
    sys.exit(f"{results} holds instances that nothing solved.")
solves = solves[is_solved].copy()
solves["loss"] = list(map(loss_of, solves.kind, solves.cost))
solves["mark"] = solves.groupby("instance_digest").optimal.transform("any")
best = solves.loc[solves.groupby("instance_digest", sort=False).loss.idxmin()]
best["mark"] = best["mark"].map({True: "optimal", False: "best"})
best = best.sort_values("instance", key=lambda names: names.astype(int)).sort_values(
    "problem", kind="stable"
)
for row in best.query("kind == 'sdvrp'").itertuples():  # what solves the CVRP solves this too
    (whole,) = load_problem(row.problem.removeprefix("sd"), int(row.instance), 1).cases
    best.loc[row.Index, "cost"] = min(row.cost, shipped_references()[whole.instance.digest].cost)
if len(problems) > 1:
    best["instance"] = best.problem + "/" + best.instance
columns = ["instance", "instance_digest", "cost", *["mark"] * bool(solves.optimal.notna().any())]
best[columns].to_csv(FOLDER / f"{table}.csv", index=False, float_format="%.12f")
print(best.groupby(["problem", "mark"]).cost.agg(["count", "mean"]))
