import json
import os
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

import routebench
from routebench import InputError
from routebench.datasets import load_problem
from routebench.problems import CVRP, Distances
from routebench.solvers.dpdp.checkpoint import SHIPPED_WEIGHTS, read_card
from routebench.solvers.dpdp.features import build_graph, edge_labels
from routebench.solvers.dpdp.network import load_network

INSTANCE = load_problem("vrp50:split=validation", 0, 1).cases[0].instance


def test_the_shipped_weights_reach_the_papers_quality():
    solves = routebench.run("dpdp", "vrp100", limit=30)
    assert (solves.status == "ok").all()
    assert 0 < solves.gap.mean() < 2.2
    assert (solves.network_time + solves.search_time <= solves.wall_time).all()


def test_the_shipped_weights_are_small_and_say_how_they_were_made():
    assert SHIPPED_WEIGHTS.stat().st_size <= 3e6
    provenance = read_card(SHIPPED_WEIGHTS).provenance
    assert "split=train" in provenance["instances"]
    assert provenance["labeller"].startswith("hgs")


def test_the_heatmap_ignores_shift_rotation_and_scale():
    network = load_network(SHIPPED_WEIGHTS)
    rotation = np.array([[0.6, -0.8], [0.8, 0.6]])
    points = INSTANCE.distances.points @ rotation * 1e6 - 3e6
    moved = CVRP(Distances(points), INSTANCE.demands, INSTANCE.capacity)
    heat = network.heatmap(INSTANCE)
    assert np.array_equal(heat, heat.T)
    assert np.allclose(network.heatmap(moved), heat, atol=1e-3)


def test_labels_mark_both_ends_of_each_edge():
    instance = CVRP(Distances(INSTANCE.distances.points[:5]), INSTANCE.demands[:5], 40)
    graph = build_graph(instance, degree=16)
    labels = edge_labels(graph, [[3, 1, 4], [2]])
    taken = [sorted(row[mask == 1]) for row, mask in zip(graph.targets, labels, strict=True)]
    assert taken == [[3, 4], [0], [0, 1], [0, 1]]


def test_a_second_process_compiles_nothing(tmp_path):
    script = (
        "from routebench.solvers import make_solver\n"
        "from routebench.solvers.dpdp import search\n"
        "make_solver('dpdp').setup(1)\n"
        "print(len(search._best_extensions.stats.cache_misses), len(search._regroup.signatures))\n"
        "from routebench.datasets import load_problem\n"
        "from routebench.solvers import Context\n"
        "make_solver('dpdp').solve(load_problem('vrp70', 0, 1).cases[0].instance, Context())\n"
        "print(len(search._best_extensions.signatures), len(search._regroup.signatures))"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    outputs = [
        subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()
        for _ in range(2)
    ]
    # Set-up compiles once, a real solve adds no signature, and the next process hits the cache.
    assert outputs == [["1", "1", "1", "1"], ["0", "1", "1", "1"]]


def test_a_copy_of_the_weights_elsewhere_is_the_same_row(tmp_path):
    (tmp_path / "copy.safetensors").write_bytes(SHIPPED_WEIGHTS.read_bytes())
    routebench.run(["dpdp:beam=5", "dpdp:beam=5,checkpoint=copy.safetensors"], "vrp20", limit=2)
    assert len(routebench.export()) == 2


def test_unusable_checkpoints_are_refused_before_any_work(tmp_path):
    (tmp_path / "torn").write_bytes(SHIPPED_WEIGHTS.read_bytes()[:50_000])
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
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            routebench.run(f"dpdp:checkpoint={name}", "vrp20", limit=1)


def test_a_beam_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(InputError, match=r"may need [\d,]+ GB"):
        routebench.run("dpdp:beam=1e9", "vrp1000", limit=1)
