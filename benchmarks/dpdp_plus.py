"""`dpdp-plus` beside HGS on vrp100 at equal time and at half of HGS's, one core each.

python benchmarks/dpdp_plus.py RESULTS_FOLDER [INSTANCES]
"""

import sys

import routebench

LIMITS = (0.05, 0.25, 1.0)
SMALL_POPULATIONS = ["hgs:population=4,generation=6", "hgs:population=8,generation=12"]

results, count = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 200
options = {"limit": count, "results": results, "workers": 1}
for limit in LIMITS:
    small = SMALL_POPULATIONS[limit > 0.1]  # whichever gets further in that time
    solvers = ["dpdp-plus", small, *["dpdp-plus:heat=distance"] * (limit == LIMITS[1])]
    routebench.run(solvers, "vrp100", time_limit=limit, **options)
    routebench.run("hgs", "vrp100", time_limit=2 * limit, **options)
rows = routebench.table("vrp100", results=results).query("not published")
columns = ["solver", "time_limit", "solved", "gap", "wall_time", "overruns"]
print(rows.sort_values(["time_limit", "solver"])[columns].to_string(index=False))
