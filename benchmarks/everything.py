"""Times every solver, policy, trainer, reader and report, at a usual size and at ten times it.

    python benchmarks/everything.py [WORD ...]

Words choose the lines whose title holds one. Nothing was tuned on these seeds and layouts:
clustered customers with long routes, and tight windows. Each line gives the seconds of the command,
of the same through the Python API and inside the solves, and the peak memory of the largest
process. Gurobi is left out, as its licence forbids publishing times.
"""

import pickle
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import ROUTEBENCH, timed

import routebench
from routebench.datasets import load_problem
from routebench.datasets.generate import write_set

CLUSTERED, TSP = "uchoa{}:design=original,seed=77", "tsp{}:seed=77"
TIGHT, OP = "tsptw{}:windows=small,seed=77", "op{}:prize=unif,seed=77"
WAVES = "dvrptw:customers=300,candidates={},seed=77"
PLANT = "maintenance:components={},crews=2,levels=4,horizon=50,seed=77"
# A solver, a problem and its usual size.
SOLVES = [
    ("dpdp:beam=1000", CLUSTERED, 100),
    ("dpdp:beam=1000", TSP, 100),
    ("dpdp:beam=1000", TIGHT, 100),
    ("dpdp-plus:beam=1000,iterations=100000", CLUSTERED, 100),
    ("am:checkpoint=bundled", CLUSTERED, 100),
    ("hgs:iterations=10,population=4", CLUSTERED, 100),
    ("pyvrp:iterations=300", "vrptw{}:seed=77", 100),
    ("ortools:iterations=20", CLUSTERED, 50),
    ("lkh:MAX_TRIALS=20", TSP, 100),
    ("concorde", TSP, 20),
    ("exact", TSP, 20),
    ("exact", "maintenance:components=5,horizon={},seed=77", 80),
    ("ils", OP, 100),
    ("tsiligirides:decode=sample", OP, 100),
    ("reopt", "spctsp{}:seed=77", 50),
    *((f"{rule}-insertion", TSP, 1000) for rule in ("nearest", "random", "farthest")),
    *((name, CLUSTERED, 500) for name in ("nearest-neighbor", "savings", "sweep")),
    *((f"{name}:iterations=100", WAVES, 30) for name in ("greedy", "lazy", "random", "imitation")),
    *((f"{name}:router=ruin,iterations=20", WAVES, 30) for name in ("dagger", "primal-dual")),
    ("rolling-horizon:iterations=100", WAVES, 20),
    ("monte-carlo:iterations=100,futures=3", WAVES, 10),
    ("hindsight:iterations=50", WAVES, 30),
    ("threshold", PLANT, 20),
    ("hindsight", PLANT, 8),
]
TRAININGS = [
    ("am --problem tsp{} --steps 5 --batch-size 32 --baseline exponential", 10),
    ("dpdp --problem vrp{} --labels 4 --steps 10 --labeller savings", 50),
    ("imitation --problem dvrptw:candidates={} --rounds 1 --episodes 1 --steps 5", 10),
    ("dagger --problem maintenance:horizon={} --rounds 5", 50),
    ("primal-dual --problem maintenance:components={},horizon=20 --rounds 2", 3),
]
REPORTS = ["table", "compare savings sweep", "export", "plot", "plot profile", "report"]
CALLS = {
    "table": routebench.table,
    "export": routebench.export,
    "compare savings sweep": lambda results: routebench.compare(
        "savings", "sweep", results=results
    ),
}


def seconds_of(call, *arguments, **options):
    start = time.perf_counter()
    found = call(*arguments, **options)
    return time.perf_counter() - start, found


def solving(solver, problem, folder):
    options = {"limit": 1, "workers": 1, "progress": False}
    api, solves = seconds_of(routebench.run, solver, problem, results=folder / "api", **options)
    command = ["run", "--solver", solver, "--problem", problem, "--limit", 1, "--workers", 1]
    return *timed([*ROUTEBENCH, *command], folder), api, solves.wall_time.sum()


def reading(ending, nodes, folder):
    path, problem = folder / f"file.{ending}", load_problem(f"vrp{nodes}:seed=77", 0, 1)
    instance = problem.cases[0].instance
    points, demands = instance.distances.points, instance.demands
    if ending in ("npz", "vrp"):
        write_set(problem, path, as_npz=ending == "npz")
    elif ending == "pkl":
        data = (points[0].tolist(), points[1:].tolist(), demands[1:].tolist(), 50)
        path.write_bytes(pickle.dumps([data]))
    else:
        table = np.column_stack((points, demands, np.full(len(points), 50)))
        np.savetxt(path, table, delimiter=",", header="x,y,demand,capacity", comments="")
    (folder / "routes").write_text("".join(f"Route #{k}: {k}\n" for k in range(1, nodes + 1)))
    api, _ = seconds_of(load_problem, str(path))
    return *timed([*ROUTEBENCH, "check", path, "routes"], folder), api, None


def reporting(command, count, folder):
    if not (store := STORES / str(count)).exists():
        options = {"limit": count // 2, "results": store, "progress": False}
        routebench.run(["savings", "sweep"], "vrp50:seed=77", **options)
    api = seconds_of(CALLS[command], results=store)[0] if command in CALLS else None
    return *timed([*ROUTEBENCH, *command.split(), "--results", store], folder), api, None


def lines():
    for solver, problem, size in SOLVES:
        title = f"{solver} on {problem.partition(':')[0].format('')}"
        yield title, size, lambda n, at, s=solver, p=problem: solving(s, p.format(n), at)
    for words, size in TRAININGS:

        def training(n, folder, words=words):
            command = [*ROUTEBENCH, "train", *words.format(n).split(), "--workers", 1]
            return *timed(command, folder), None, None

        yield f"train {words.split()[0]}", size, training
    for ending in ("vrp", "csv", "npz", "pkl"):
        yield f"read {ending}", 10_000, lambda n, at, ending=ending: reading(ending, n, at)
    for command in REPORTS:
        yield command, 2000, lambda n, at, command=command: reporting(command, n, at)


STORES = Path(tempfile.mkdtemp())
print(f"{'':52}{'size':>8}{'command':>9}{'API':>8}{'solves':>8}{'MB':>6}")
for title, usual, measure in lines():
    for size in (usual, 10 * usual) if any(word in title for word in sys.argv[1:] or [""]) else ():
        with tempfile.TemporaryDirectory() as name:
            try:
                command, megabytes, *others = measure(size, Path(name))
            except (RuntimeError, routebench.InputError) as error:
                print(f"{title:52}{size:8,}  failed: {str(error)[-200:]}")
                continue
        cells = "".join(f"{'-' if one is None else format(one, '.3f'):>8}" for one in others)
        print(f"{title:52}{size:8,}{command:9.2f}{cells}{megabytes:6.0f}", flush=True)
shutil.rmtree(STORES)
