"""The attention model beside RL4CO's: the same weights and instances, on one core, in turn.

    python benchmarks/am_speed.py RL4CO_ENVIRONMENT

The argument is a virtual environment with rl4co in it. RL4CO gets the fastest of several batch
sizes. Our times run from instances to solutions; RL4CO's from tensors to tensors.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from routebench.datasets import load_problem
from routebench.datasets.named_sets import parse_named_set
from routebench.solvers import Context, make_solver
from routebench.solvers.attention.loading import load_network
from routebench.training.am_fit import Reinforce
from routebench.training.am_recipe import Precision, Recipe

REPEATS = 2  # the faster counts, for both
GREEDY_INSTANCES, SAMPLED_INSTANCES = 512, 8
TRAINING_BATCH, TRAINING_STEPS = 512, 4


def ask(*request):
    print(json.dumps(request), file=peer.stdin, flush=True)
    return tuple(json.loads(peer.stdout.readline()))


def save_for_peer(solver, instances, file):
    ((checkpoint, _),) = solver.chosen.values()
    points = torch.tensor(np.stack([one.distances.points for one in instances])).float()
    data = {"locs": points}
    if instances[0].kind == "cvrp":
        demands = torch.tensor(np.stack([one.demands[1:] for one in instances])).float()
        data = {
            "depot": points[:, 0],
            "locs": points[:, 1:],
            "demand": demands / instances[0].capacity,
        }
    weights = load_network(checkpoint.path, instances[0].kind).state_dict()
    torch.save({"data": data, "weights": weights}, file)


def infer(solver, instances):
    size, start, solutions = solver.batch_size(instances[0]), time.perf_counter(), []
    for first in range(0, len(instances), size):
        solutions += solver.solve_batch(instances[first : first + size], Context())
    seconds = (time.perf_counter() - start) / len(instances)
    return seconds, fmean(one.cost(found) for one, found in zip(instances, solutions, strict=True))


def train(precision):
    recipe = Recipe("tsp20", batch_size=TRAINING_BATCH, precision=precision)
    fit = Reinforce(recipe, parse_named_set("tsp20"))
    fit.baseline.set_extra_state((1, torch.empty(0)))  # past the first epoch, so it rolls out
    fit.advance()
    start = time.perf_counter()
    for _ in range(TRAINING_STEPS):
        fit.advance()
    return (time.perf_counter() - start) / TRAINING_STEPS, None


def compare(title, ours, requests):
    runs = [(ours(), min(ask(*request) for request in requests)) for _ in range(REPEATS)]
    (our_time, our_cost), (their_time, their_cost) = (min(side) for side in zip(*runs, strict=True))
    costs = f"; cost {our_cost:.4f} against {their_cost:.4f}" if our_cost else ""
    times = f"{1e3 * our_time:.2f} ms against {1e3 * their_time:.2f} ms"
    print(f"{title}: {times}, {their_time / our_time:.1f} times as fast{costs}", flush=True)


command = [Path(sys.argv[1], "bin", "python"), Path(__file__).with_name("am_peer.py")]
with (
    subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer,
    tempfile.NamedTemporaryFile() as file,
):
    for problem in ("tsp100", "vrp100"):
        for spec, count, samples, sizes in (
            ("am", GREEDY_INSTANCES, 0, (32, 64, 128)),
            ("am:decode=sample", SAMPLED_INSTANCES, 1280, (1,)),
        ):
            chosen = [case.instance for case in load_problem(problem, 0, count).cases]
            solver = make_solver(spec).prepared(chosen)
            solver.setup(threads=1)
            save_for_peer(solver, chosen, file.name)
            requests = [("infer", file.name, size, samples) for size in sizes]
            compare(f"{problem} {spec}", lambda s=solver, c=chosen: infer(s, c), requests)
    for precision in (Precision.float32, Precision.bfloat16):
        request = ("train", TRAINING_BATCH, TRAINING_STEPS, precision is Precision.bfloat16)
        compare(f"tsp20 training step, {precision}", lambda p=precision: train(p), [request])
