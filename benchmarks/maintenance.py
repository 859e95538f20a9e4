"""The three learners on maintenance, over training seeds, and primal-dual's dataset updates.

    python benchmarks/maintenance.py small|large [SEEDS]

Small plants give the exact gap to the optimal policy; the large one, the mean cost on 1,000 test
episodes. Seconds are those of a training on one core, without the imports.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import routebench
from routebench.datasets import load_problem
from routebench.solvers import make_solver
from routebench.training.policies.recipe import Learner, Recipe, Update
from routebench.training.policies.train import train_policy

PROBLEMS = {
    "small": [
        "maintenance",
        "maintenance:components=3,failure_cost=50,horizon=40",
        "maintenance:components=4,levels=4,wear=0.4,failure_cost=100,horizon=40",
    ],
    "large": ["maintenance:components=20,crews=4,levels=4,wear=0.4,failure_cost=100,horizon=40"],
}
LEARNERS = ["imitation", "dagger", "primal-dual"]
LEARNERS += [f"primal-dual {rule}" for rule in ("accumulate", "mixture")]


def result(spec, problem, folder):
    episode = load_problem(problem, 0, 1).cases[0].instance
    if facts := make_solver(spec).for_instance(episode).exact_facts(episode):
        return 100 * (facts["expected_cost"] / facts["expected_optimum"] - 1)
    options = {"limit": 1000, "workers": 1, "progress": False}
    return routebench.run(spec, problem, results=Path(folder, "results"), **options).cost.mean()


def trained(learner, problem, seed):
    with tempfile.TemporaryDirectory() as folder:
        name, *update = learner.split()
        recipe = Recipe(Learner(name), problem, seed, update=Update(*update) if update else None)
        start = time.perf_counter()
        path = train_policy(recipe, Path(folder, "made"), Path(folder), workers=1)
        seconds = time.perf_counter() - start
        return result(f"{name}:checkpoint={path}", problem, folder), seconds


seeds = range(1, 1 + (int(sys.argv[2]) if len(sys.argv) > 2 else 5))
for problem in PROBLEMS[sys.argv[1]]:
    print(f"{problem:80}\n{'':34}median   least    most  seconds")
    for rule in ("greedy", "threshold"):
        with tempfile.TemporaryDirectory() as folder:
            print(f"{rule:32}{result(rule, problem, folder):8.2f}")
    for learner in LEARNERS:
        found, seconds = zip(*(trained(learner, problem, seed) for seed in seeds), strict=True)
        cells = (median(found), min(found), max(found), max(seconds))
        print(f"{learner:32}" + "".join(f"{cell:8.2f}" for cell in cells), flush=True)
