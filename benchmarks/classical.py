"""Times `exact` beside Concorde, and each adapter beside its solver called directly.

    python benchmarks/classical.py

Needs the Concorde and LKH programs. A direct call gets its input ready-made, so the difference
is all that the adapter adds: scaling, building or writing the input, and decoding the answer.
Gurobi is left out: its pip licence forbids publishing benchmarks.
"""

import contextlib
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

import hygese
import numpy as np
import pyvrp
from ortools.constraint_solver import pywrapcp, routing_enums_pb2
from pyvrp.stop import MaxIterations

from routebench.datasets import load_problem
from routebench.datasets.files.writer import write_tsplib
from routebench.runner.machine import hardware
from routebench.solvers import Context, make_solver
from routebench.solvers.classical import concorde, lkh
from routebench.solvers.classical.conditioning import fleet_size
from routebench.solvers.classical.integers import as_integers
from routebench.solvers.classical.programs import find_program
from routebench.solvers.classical.pyvrp_search import problem_data

SEED = 1234


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def instances(problem, count):
    return [case.instance for case in load_problem(problem, 0, count).cases]


def ready(spec):
    solver = make_solver(spec)
    solver.setup(threads=1)
    return lambda instance: solver.solve(instance, Context(SEED))


def direct_concorde(instance):
    write_tsplib(Path("a.tsp"), as_integers(instance, 1e7, 1e8).instance)
    command = [find_program("concorde", concorde.VARIABLE), "-s", str(SEED), "a.tsp"]
    return lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def direct_lkh(instance):
    write_tsplib(Path("a.tsp"), as_integers(instance, 1e7, 1.5e7).instance)
    lines = ["PROBLEM_FILE = a.tsp", "TOUR_FILE = a.tour", "RUNS = 1", "MAX_TRIALS = 100"]
    Path("a.par").write_text("\n".join([*lines, f"SEED = {SEED}", "TRACE_LEVEL = 0", ""]))
    command = [find_program("LKH", lkh.VARIABLE), "a.par"]
    return lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def direct_hgs(instance):
    x, y = (instance.distances.unit_points() * 1000).T
    data = {"x_coordinates": x, "y_coordinates": y, "demands": instance.demands}
    data |= {"vehicle_capacity": instance.capacity, "num_vehicles": fleet_size(instance)}
    solver = hygese.Solver(hygese.AlgorithmParameters(nbIter=10, seed=SEED), verbose=False)
    return lambda: solver.solve_cvrp(data, rounding=False)


def direct_pyvrp(instance):
    data = problem_data(instance)
    return lambda: pyvrp.solve(data, MaxIterations(300), SEED, collect_stats=False)


def direct_ortools(instance):
    matrix = as_integers(instance, 1e6, 1e10).instance.distances.matrix().astype(np.int64).tolist()

    def solve():
        manager = pywrapcp.RoutingIndexManager(instance.nodes, 1, 0)
        model = pywrapcp.RoutingModel(manager)
        model.SetArcCostEvaluatorOfAllVehicles(model.RegisterTransitMatrix(matrix))
        parameters = pywrapcp.DefaultRoutingSearchParameters()
        parameters.first_solution_strategy = (
            routing_enums_pb2.FirstSolutionStrategy.PATH_CHEAPEST_ARC
        )
        parameters.local_search_metaheuristic = (
            routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
        )
        parameters.solution_limit = 50
        model.SolveWithParameters(parameters)

    return solve


ADAPTERS = [
    ("concorde:via=program", "tsp100", direct_concorde),
    ("lkh:via=program,MAX_TRIALS=100", "tsp100", direct_lkh),
    ("ortools:iterations=50", "tsp100", direct_ortools),
    ("hgs:iterations=10", "vrp100", direct_hgs),
    ("pyvrp:iterations=300", "vrp100", direct_pyvrp),
]


def time_adapters():
    print("Adapter beside a direct call: ms, mean over 8 instances of the best of 5")
    for spec, problem, prepare in ADAPTERS:
        adapter, pairs = ready(spec), []
        for instance in instances(problem, 8):
            direct = prepare(instance)
            pairs.append(
                np.min([(seconds(direct), seconds(adapter, instance)) for _ in range(5)], 0)
            )
        alone, adapted = 1000 * np.mean(pairs, axis=0)
        print(f"  {spec:32}{alone:7.1f}{adapted:7.1f}{adapted - alone:+6.1f}")


def time_exact():
    print("Proving optimality: seconds (mean, median, worst)")
    solvers = {spec: ready(spec) for spec in ("concorde:via=program", "exact")}
    for problem, count in (("tsp50", 100), ("tsp100", 200), ("tsp200", 10)):
        rows = [
            [seconds(solve, i) for solve in solvers.values()] for i in instances(problem, count)
        ]
        columns = list(zip(*rows, strict=True))
        for spec, times in zip(solvers, columns, strict=True):
            print(f"  {problem:8}{spec:22}{fmean(times):7.3f}{median(times):7.3f}{max(times):7.2f}")
        print(f"  {problem:8}ratio of means over {count}: {sum(columns[1]) / sum(columns[0]):.2f}")


if __name__ == "__main__":
    print(hardware())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        time_adapters()
        time_exact()
