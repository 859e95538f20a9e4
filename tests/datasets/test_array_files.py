"""npz files and the pickles of Kool's repositories."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest

from routebench import InputError
from routebench.datasets import load_problem


def instances(spec):
    return [case.instance for case in load_problem(spec, 0, 3).cases]


def assert_same(path, spec):
    assert [i.digest for i in instances(path)] == [i.digest for i in instances(spec)]


def as_kool_stores(instance):
    points = instance.distances.points
    if instance.kind == "tsp":
        return points.tolist()
    if instance.kind == "cvrp":
        lists = points[0].tolist(), points[1:].tolist(), instance.demands[1:].tolist()
        return (*lists, float(instance.capacity))
    windows = np.array([instance.windows.opens, instance.windows.closes], dtype=int).T
    return points[0], points[1:], windows, 100


@pytest.mark.parametrize("protocol", [3, 4, 5])
@pytest.mark.parametrize("spec", ["tsp20", "vrp20", "tsptw20"])
def test_kools_pickles_are_read(spec, protocol):
    Path("set.pkl").write_bytes(pickle.dumps(list(map(as_kool_stores, instances(spec))), protocol))
    assert_same("set.pkl", spec)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_loading_never_runs_code():
    Path("trap.pkl").write_bytes(pickle.dumps([Trap()]))
    np.savez("trap.npz", points=np.array([Trap()]))
    for name, cause in (("trap.pkl", "asks to run"), ("trap.npz", "not an npz of plain arrays")):
        with pytest.raises(InputError, match=cause):
            load_problem(name)
    assert not Path("ran").exists()


def nested_bomb():
    bomb = [0.0, 0.0]
    for _ in range(60):
        bomb = [bomb, bomb]
    return [bomb]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pickle.dumps([([0.0, 0.0], [[1.0, 1.0]], [0.5], 1.0)]), "not laid out"),
        (pickle.dumps(nested_bomb()), "not laid out"),
        (pickle.dumps({"loc": []}), "list of instances"),
        (pickle.dumps([[[0.0, 0.0]]])[:-3], "not a whole pickle"),
    ],
    ids=["prizes or shares of the capacity", "bomb", "dict", "torn"],
)
def test_other_pickles_are_refused(data, cause):
    Path("set.pkl").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        load_problem("set.pkl")


def test_an_npz_with_the_depot_apart_is_read():
    points = np.stack([instance.distances.points for instance in instances("vrp20")])
    demands = np.stack([instance.demands[1:] for instance in instances("vrp20")])
    np.savez("set.npz", depot=points[:, 0], locs=points[:, 1:], demand=demands, capacity=30)
    assert_same("set.npz", "vrp20")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"points": np.zeros((3, 2)), "height": np.ones(3)}, "Unknown array 'height'"),
        ({"points": np.zeros((2, 3, 3))}, r"instance 0: .*shape \(3, 3\)"),
        ({"points": np.zeros((2, 3, 2)), "capacity": np.ones(5)}, "capacity has shape"),
        ({"points": np.zeros((3, 2)), "kind": "cvrp"}, "says it is a 'cvrp'"),
        ({"points": np.zeros((3, 2)), "locs": np.zeros((3, 2))}, "mean the same"),
        ({"demands": np.ones(3)}, "either the array points"),
    ],
)
def test_a_bad_npz_is_refused_by_its_cause(arrays, cause):
    np.savez("set.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        load_problem("set.npz")
