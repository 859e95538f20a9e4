import csv
import json

import numpy as np
import pytest

import routebench
from routebench import InputError
from routebench.datasets import load_problem
from routebench.problems import CVRP, TSP, Distances
from routebench.solvers import Context, NoSolution, make_solver

LKH_BACKENDS = ["program", "lkhpy", "elkai"]


def library(shared, problem, max_nodes):
    rows = csv.DictReader((shared / "instances/index.csv").read_text().splitlines())
    return {
        row["file"]: (
            load_problem(str(shared / "instances" / row["file"])).cases[0].instance,
            float(row["optimum"]),
        )
        for row in rows
        if row["problem"] == problem and int(row["n"]) <= max_nodes
    }


@pytest.mark.parametrize(
    ("spec", "problem", "max_nodes"),
    [
        ("concorde:via=program", "tsp", 300),
        ("concorde:via=pyconcorde", "tsp", 100),
        ("exact", "tsp", 100),
        ("exact", "atsp", 100),
        ("exact", "cvrp", 33),
        ("gurobi", "tsp", 60),
        ("gurobi", "cvrp", 31),
        *((f"lkh:via={via}", "tsp", 52) for via in LKH_BACKENDS),
        *((f"lkh:via={via}", "atsp", 100) for via in LKH_BACKENDS),
        ("hgs:iterations=500", "cvrp", 33),
    ],
)
def test_library_optima_are_reached(shared, solve_all, spec, problem, max_nodes):
    known = library(shared, problem, max_nodes)
    records = solve_all(spec, {name: instance for name, (instance, _) in known.items()})
    assert {name: record.cost for name, record in records.items()} == {
        name: optimum for name, (_, optimum) in known.items()
    }


@pytest.mark.parametrize(
    "spec", ["pyvrp", "ortools:iterations=100", "lkh:via=program", "lkh:via=lkhpy", "exact"]
)
def test_time_window_files_are_solved(shared, solve_all, spec):
    names = ["solomon/C101.txt", "tsptw/rc_201.1.txt", "tsptw/N20ft301.dat"]
    with pytest.warns(match="makespan"):
        cases = [load_problem(str(shared / "instances" / name)).cases[0] for name in names]
    records = solve_all(spec, {case.name: case.instance for case in cases})
    costs = [records[case.name].cost for case in cases]
    assert costs == pytest.approx([827.3, 444.5425, 661.6], rel=1e-9 if spec == "exact" else 0.05)


@pytest.mark.parametrize("problem", ["tsp20", "tsp50", "tsp100"])
@pytest.mark.parametrize(
    "name", ["nearest-neighbor", "nearest-insertion", "random-insertion", "farthest-insertion"]
)
def test_constructions_equal_the_authors_code(shared, problem, name):
    golden = json.loads((shared / "golden/attention/classical_first64.json").read_text())
    expected = golden[problem][name.replace("-", "_").replace("neighbor", "neighbour")]
    instances = [case.instance for case in load_problem(problem, 0, 64).cases]
    solver = make_solver(name)
    costs = [instance.cost(solver.solve(instance, Context())) for instance in instances]
    assert costs == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "routes"),
    [
        ("savings", [[1], [2, 3], [4, 5]]),  # the far pair saves most, and fills its vehicle
        ("nearest-neighbor", [[1, 2], [4, 5], [3]]),
        ("sweep", [[1, 2], [3, 4], [5]]),
    ],
)
def test_vehicle_constructions_equal_hand_calculations(name, routes):
    points = np.array([[0, 0], [1, 0], [5, 1], [9, 2], [-3, 3], [-4, 1]])
    instance = CVRP(Distances(points), np.array([0, 1, 1, 1, 1, 1]), capacity=2)
    found = make_solver(name).solve(instance, Context())
    assert sorted(map(sorted, found)) == sorted(routes)


@pytest.mark.parametrize("spec", ["lkh:via=program", "lkh:via=lkhpy", "ortools", "pyvrp", "hgs"])
def test_searches_answer_under_a_time_limit_without_being_killed(spec, installed):
    solves = routebench.run(installed(spec), "vrp20", limit=2, time_limit=0.5, workers=1)
    assert (solves.status == "ok").all()
    assert solves.message.isna().all()
    assert solves.budget.isna().all()


@pytest.mark.parametrize(
    "spec", ["lkh:via=lkhpy,MAX_TRIALS=5", "ortools:iterations=20", "pyvrp:iterations=20"]
)
def test_an_iteration_budget_repeats_exactly_even_with_seed_0(spec, installed):
    one, two = (
        routebench.run(installed(spec), "tsp100", limit=4, seed=0, workers=n, results=f"r{n}")
        for n in (1, 2)
    )
    assert (one.status == "ok").all()
    assert one.solution.tolist() == two.solution.tolist()


@pytest.mark.parametrize("via", LKH_BACKENDS)
def test_lkh_parameters_reach_lkh(via, installed):
    weak = installed(f"lkh:via={via},max_trials=1,MOVE_TYPE=2,GAIN23=no,MAX_CANDIDATES=2")
    solves = routebench.run([weak, f"lkh:via={via},MAX_TRIALS=50"], "tsp100", limit=2, workers=1)
    weak_gap, usual_gap = (solves[solves.budget == f"1 run(s) of {n} trials"].gap for n in (1, 50))
    assert weak_gap.mean() > 1 > usual_gap.mean()
    with pytest.raises(InputError, match="could not be set up"):
        routebench.run(f"lkh:via={via},MOVE_TYPE=1", "tsp20", limit=1)


def test_ortools_repairs_a_start_that_misses_windows():
    solves = routebench.run("ortools:iterations=300", "tsptw50", limit=4)
    assert solves.status.tolist() == ["ok"] * 4


def test_the_paper_preset_is_one_run_of_ten_thousand_trials(installed):
    (solve,) = routebench.run(installed("lkh:preset=paper"), "tsp20", limit=1).itertuples()
    assert (solve.budget, solve.solver) == ("1 run(s) of 10000 trials", "lkh:preset=paper")
    assert abs(solve.gap) < 1e-4


@pytest.mark.parametrize(
    ("spec", "problem", "reason"),
    [
        ("concorde", "atsp12", "it solves TSP, not ATSP"),
        ("lkh:via=elkai", "vrp12", "elkai solves only TSP and ATSP"),
        ("hgs", "vrptw12", "it solves CVRP, SDVRP, not VRPTW"),
        ("pyvrp", "tsp100000", "up to 10,001 nodes"),
    ],
)
def test_a_solver_declines_what_it_cannot_model(installed, spec, problem, reason):
    with pytest.raises(InputError, match=reason):
        routebench.run(installed(spec), problem, limit=1)


def first_of(problem):
    return load_problem(problem, 0, 1).cases[0].instance


def test_hgs_tells_seed_0_from_seed_1():
    solver, instance = make_solver("hgs:iterations=1,population=2"), first_of("vrp100")
    costs = {instance.cost(solver.solve(instance, Context(seed))) for seed in (0, 1, 2**31 - 2)}
    assert len(costs) == 3


def test_hgs_restarts_until_the_time_limit_however_few_its_iterations():
    context = Context(time_limit=0.2)
    make_solver("hgs:iterations=1,population=2").solve(first_of("vrp20"), context)
    assert context.remaining() < 0.05


def test_hgs_does_not_forgive_one_unit_of_a_vast_load():
    points, half = np.random.default_rng(0).random((11, 2)), 5 * 10**10
    instance = CVRP(Distances(points), np.array([0, *[half + 1, half] * 5]), 2 * half)
    assert instance.cost(make_solver("hgs:iterations=200").solve(instance, Context()))


def test_pyvrp_prices_vast_loads_beside_long_legs():
    distances = Distances(np.random.default_rng(0).random((30, 2)) * 1e9, "nearest")
    shares = np.append(0, np.random.default_rng(1).uniform(0.1, 1, 29))
    small, vast = (CVRP(distances, (shares * n).astype(int), 3 * n) for n in (10**6, 10**10))
    solver = make_solver("pyvrp:iterations=100")
    found, expected = (one.cost(solver.solve(one, Context())) for one in (vast, small))
    assert found == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("via", ["program", "pyconcorde"])
def test_concorde_takes_tours_longer_than_its_fixed_point_numbers(solve_all, via):
    random = np.random.default_rng(0)
    halves = {
        "whole": np.triu(random.integers(9 * 10**7, 10**8, (40, 40)), 1),
        "real": np.triu(1 + random.random((230, 230)) / 10, 1),
    }
    instances = {name: TSP(Distances(half + half.T, "explicit")) for name, half in halves.items()}
    records = solve_all(f"concorde:via={via}", instances)
    assert [record.status for record in records.values()] == ["ok", "ok"]
    best = make_solver("exact").solve(instances["whole"], Context())
    assert records["whole"].cost == pytest.approx(instances["whole"].cost(best), rel=1e-7)


@pytest.mark.parametrize("via", LKH_BACKENDS)
@pytest.mark.parametrize("problem", ["tsp200", "atsp100"])
def test_lkh_out_of_time_before_its_first_trial_has_no_solution(installed, via, problem):
    with pytest.raises(NoSolution):
        installed(f"lkh:via={via}").solve(first_of(problem), Context(time_limit=1e-6))
