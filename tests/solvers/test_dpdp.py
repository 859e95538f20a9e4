import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

import routebench
from routebench import InputError
from routebench.datasets import load_problem
from routebench.problems import TSPTW, Distances, TimeWindows
from routebench.solvers import Context, make_solver
from routebench.solvers.dpdp.checkpoint import SHIPPED_WEIGHTS, read_card
from routebench.solvers.dpdp.features import FEATURES
from routebench.solvers.dpdp.network import load_network


def instances(spec, count=1):
    return [case.instance for case in load_problem(spec, 0, count).cases]


def mean_cost(spec, cases):
    solver = make_solver(spec)
    return np.mean([case.cost(solver.solve(case, Context())) for case in cases])


@pytest.mark.parametrize(
    ("problem", "highest"),
    [("vrp100", 1.8), ("uchoa100", 2.5), ("tsp100", 0.1), ("tsptw100", 0.1)],
)
def test_the_shipped_weights_stay_near_the_references(problem, highest):
    solves = routebench.run("dpdp", problem, limit=16)
    assert (solves.status == "ok").all()
    assert -0.01 < solves.gap.mean() < highest
    assert (solves.network_time + solves.search_time <= solves.wall_time).all()


def test_small_windows_are_solved_to_the_papers_mean():
    solves = routebench.run("dpdp", "tsptw100:windows=small", limit="all")
    assert solves.cost.mean() == pytest.approx(5129.58)


@pytest.mark.parametrize("kind", SHIPPED_WEIGHTS)
def test_the_shipped_weights_are_small_and_say_how_they_were_made(kind):
    assert SHIPPED_WEIGHTS[kind].stat().st_size <= 3e6
    card = read_card(SHIPPED_WEIGHTS[kind])
    assert card.problem == kind
    assert all("split=train" in name for name in card.provenance["instances"].split())


@pytest.mark.parametrize("kind", SHIPPED_WEIGHTS)
def test_the_heatmap_ignores_shift_rotation_and_scale(kind):
    network, (instance,) = load_network(SHIPPED_WEIGHTS[kind]), instances(f"{kind}50")
    points = instance.distances.points @ np.array([[0.6, -0.8], [0.8, 0.6]]) * 1e6 - 3e6
    moved = replace(instance, distances=Distances(points)) if kind != "tsptw" else None
    if kind == "tsptw":
        opens, closes = (
            8 * times + 1e6 for times in (instance.windows.opens, instance.windows.closes)
        )
        legs = Distances(8 * instance.distances.matrix(), "explicit")
        moved = TSPTW(legs, TimeWindows(opens, closes, np.zeros(50)))
    heat = network.heatmap(instance).heat
    assert np.array_equal(heat, heat.T) == (kind != "tsptw")
    assert np.allclose(network.heatmap(moved).heat, heat, atol=1e-2)


def test_labels_mark_both_ends_of_each_edge():
    def taken(instance, solution):
        graph = FEATURES[instance.kind].build(instance, 16, False)
        marked = zip(graph.targets - graph.shift, graph.labels(solution), strict=True)
        return [row[mask == 1].tolist() for row, mask in marked]

    routes = taken(*instances("vrp4"), [[3, 1, 4], [2]])
    assert list(map(sorted, routes)) == [[3, 4], [0], [0, 1], [0, 1]]
    assert list(map(sorted, taken(*instances("tsp4"), [0, 2, 1, 3]))) == [[2, 3]] * 2 + [[0, 1]] * 2
    assert taken(*instances("tsptw4"), [0, 2, 1, 3]) == [[2, 3], [3, 2], [1, 0], [0, 1]]


def test_each_part_of_the_method_helps():
    cases = instances("vrp100:split=validation", 12)
    whole = mean_cost("dpdp:beam=300", cases)
    for ablation in ("score=heat", "score=cost", "heat=distance", "dominance=false", "knn=2"):
        assert mean_cost(f"dpdp:beam=300,{ablation}", cases) > whole, ablation


@pytest.mark.parametrize("options", ["threshold=1", "knn=1", "knn=1,beam=1,heat=distance"])
@pytest.mark.parametrize("problem", ["tsp40", "atsp20", "tsptw40", "tsptw40:windows=small"])
def test_a_graph_that_dead_ends_is_widened(problem, options):
    solver, contexts = make_solver(f"dpdp:{options}"), []
    for instance in instances(problem, 3):
        contexts.append(Context())
        assert instance.cost(solver.solve(instance, contexts[-1])) > 0
    assert any("widened_steps" in context.details for context in contexts)


def test_an_infeasible_tsptw_is_a_counted_failure(solve_all):
    star = Distances(np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]]))
    windows = TimeWindows(np.zeros(5), np.array([99, 1, 1, 1, 1]), np.zeros(5))
    (record,) = solve_all("dpdp", {"star": TSPTW(star, windows)}).values()
    assert (record.status, record.message) == ("error", "no state in the beam meets every window")


def test_distance_heat_is_shown_in_the_row(cli):
    assert (
        "dpdp:beam=9 (distance heat)"
        in cli("run", "--solver", "dpdp:beam=9", "--problem", "atsp9").stdout
    )
    assert routebench.export().weights.isna().all()


def test_a_users_heatmaps_follow_the_positions_in_the_set():
    tours = routebench.run("random-insertion", "tsp30", limit=4)
    heat = np.zeros((4, 30, 30), np.float32)
    for one, tour in zip(heat, tours.solution, strict=True):
        one[tour, np.roll(tour, 1)] = 1
    np.savez("mine.npz", heat=heat)
    solves = routebench.run("dpdp:heat=mine.npz,beam=1", "tsp30", offset=2, limit=2)
    assert solves.cost.tolist() == pytest.approx(tours.cost[2:].tolist())
    np.savez("logs.npz", heat=heat - 1)
    np.savez("two.npz", a=heat, b=heat)
    causes = {
        ("mine.npz", "tsp30", 5): "none for instance 4",
        ("mine.npz", "vrp30", 1): "31 nodes",
        ("logs.npz", "tsp30", 1): "from 0 to 1",
        ("two.npz", "tsp30", 1): "array heat",
        ("distnace", "tsp30", 1): "network, distance or a file",
    }
    for (file, problem, limit), cause in causes.items():
        with pytest.raises(InputError, match=cause):
            routebench.run(f"dpdp:heat={file}", problem, limit=limit)


def test_large_and_clustered_instances_stay_near_the_best_known(shared):
    files = [
        f"{shared}/instances/{name}" for name in ("tsplib/dsj1000.tsp", "cvrplib/X-n200-k36.vrp")
    ]
    assert routebench.run("dpdp:beam=300", files[1]).gap[0] < 6
    assert routebench.run("dpdp-plus:beam=30", files[0]).gap[0] < 3


def test_a_solve_after_set_up_compiles_nothing_and_the_next_process_reads_the_cache():
    script = """
import gc, numba
from routebench.datasets import load_problem
from routebench.solvers import Context, make_solver

def count(what):
    kernels = [k for k in gc.get_objects() if type(k) is numba.core.registry.CPUDispatcher]
    return sum(len(what(k)) for k in kernels if k.__module__.startswith("routebench"))

runs = [("dpdp:beam=30000", "tsptw30"), ("dpdp-plus", "vrp20"), ("dpdp-plus", "tsp20")]
for spec, problem in runs:
    instance = load_problem(problem, 0, 1).cases[0].instance
    solver = make_solver(spec).prepared([instance])
    solver.setup(1)
    before = count(lambda kernel: kernel.signatures)
    solver.solve(instance, Context())
    assert count(lambda kernel: kernel.signatures) == before, (spec, problem)
print(count(lambda kernel: kernel.stats.cache_misses))
"""
    misses = [subprocess.check_output([sys.executable, "-c", script]) for _ in range(2)]
    assert int(misses[1]) == 0


def test_a_copy_of_the_weights_elsewhere_is_the_same_row(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(SHIPPED_WEIGHTS["cvrp"].read_bytes())
        routebench.run(f"dpdp:beam=5,checkpoint={name}", "vrp20", limit=2, workers=1)
    assert len(routebench.export()) == 2


def test_unusable_checkpoints_are_refused_before_any_work(tmp_path):
    (tmp_path / "torn").write_bytes(SHIPPED_WEIGHTS["cvrp"].read_bytes()[:50_000])
    tensors = {"w": np.zeros(1)}
    safetensors.numpy.save_file(tensors, "foreign")
    safetensors.numpy.save_file(tensors, "newer", {"routebench.dpdp": json.dumps({"format": 99})})
    card = {"format": 1, "problem": "cvrp", "architecture": {}, "provenance": {}}
    safetensors.numpy.save_file(tensors, "mismatched", {"routebench.dpdp": json.dumps(card)})
    causes = {
        "absent": "no checkpoint file",
        "torn": "is damaged",
        "foreign": "not weights saved by",
        "newer": "Upgrade routebench",
        "mismatched": "do not fit",
        SHIPPED_WEIGHTS["tsp"]: "checkpoint is for TSP",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            routebench.run(f"dpdp:checkpoint={name}", "vrp20", limit=1)


def test_a_beam_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(InputError, match=r"may need [\d,]+ GB"):
        routebench.run("dpdp:beam=1e9", "vrp1000", limit=1)
