import hashlib
import json

import numpy as np
import pytest

from routebench import InputError
from routebench.datasets import load_problem
from routebench.datasets.generators import default_capacity
from routebench.datasets.references import shipped_references


def digests(spec, offset=0, limit=3):
    return [case.instance.digest for case in load_problem(spec, offset, limit).cases]


@pytest.mark.parametrize("size", [20, 50, 100])
@pytest.mark.parametrize("family", ["tsp", "vrp", "op_const", "op_unif", "op_dist", "pctsp"])
def test_sets_equal_those_of_the_authors_code(shared, family, size):
    sets = json.loads((shared / "golden/attention/datasets.json").read_text())["sets"]
    golden, (stem, _, prize) = sets[f"{family}{size}"], family.partition("_")
    name = {"op": f"op{size}:prize={prize}", "pctsp": f"spctsp{size}"}.get(stem, f"{stem}{size}")
    instances = [case.instance for case in load_problem(name).cases]
    points = np.stack([instance.distances.points for instance in instances])
    fields = {"loc": points} if stem == "tsp" else {"depot": points[:, 0], "loc": points[:, 1:]}
    ours = {"demand": "demands", "prize": "prizes", "penalty": "penalties"}
    ours |= {"deterministic_prize": "prizes", "stochastic_prize": "real_prizes"}
    for field in [field for field in golden if field[0] != "_" and field not in fields]:
        values = np.array([getattr(instance, ours.get(field, field)) for instance in instances])
        fields[field] = values[:, 1:] if values.ndim == 2 else values
    for field, values in fields.items():
        data = values.astype(golden[field]["dtype"]).tobytes()
        assert hashlib.sha256(data).hexdigest() == golden[field]["sha256"], field


def test_the_dpdp_papers_sets_agree_with_the_authors_code_as_far_as_they_can(shared):
    golden = json.loads((shared / "golden/attention/dpdp_datasets.json").read_text())

    def agrees(values, field, key="sha256"):
        return hashlib.sha256(np.array(values, field["dtype"]).tobytes()).hexdigest() == field[key]

    small = [case.instance for case in load_problem("tsptw100:windows=small").cases]
    fields = golden["tsptw_capparti100_seed1"]
    assert agrees([np.c_[one.windows.opens, one.windows.closes] for one in small], fields["timew"])
    assert agrees([one.distances.points[1:] for one in small], fields["loc"])
    uchoa = [case.instance for case in load_problem("uchoa100", 0, 64).cases]
    fields = golden["vrp_uchoa100_seed1234"]
    assert agrees([one.distances.points[0] for one in uchoa], fields["depot"], "sha256_first64")
    assert [one.capacity for one in uchoa[:6]] == fields["capacity"]["first"]


def test_twin_problems_share_their_instances():
    vrp, sdvrp, pctsp, spctsp = (
        load_problem(f"{family}50", 7, 1).cases[0].instance
        for family in ("vrp", "sdvrp", "pctsp", "spctsp")
    )
    assert spctsp.expected.digest == pctsp.digest != spctsp.digest
    assert np.array_equal(vrp.distances.points, sdvrp.distances.points)
    assert np.array_equal(vrp.demands, sdvrp.demands)
    assert vrp.digest != sdvrp.digest


def test_a_short_selection_is_a_prefix_of_the_papers_set():
    instance = load_problem("vrp20", 0, 1).cases[0].instance
    assert instance.distances.points[1].tolist() == [0.5542693865183056, 0.1809782379192011]
    assert instance.demands[1:4].tolist() == [5, 3, 5]


def test_the_validation_set_is_seed_4321():
    expected = np.random.RandomState(4321).uniform(size=(20, 2))
    (case,) = load_problem("tsp20:split=validation", 0, 1).cases
    assert np.array_equal(case.instance.distances.points, expected)


@pytest.mark.parametrize(
    "spec", ["vrp37", "tsp5000", "atsp9", "tsptw9", "vrptw9", "vrp100", "vrp100:split=train"]
)
def test_an_instance_does_not_depend_on_the_selection(spec):
    assert digests(spec, 0, 5)[2:4] == digests(spec, 2, 2)


@pytest.mark.parametrize("name", ["vrp20", "vrp37"])
def test_splits_share_no_instance(name):
    draws = ["", ":split=validation", ":split=train", ":seed=0", ":split=train,seed=1234"]
    assert len({digest for draw in draws for digest in digests(name + draw)}) == 3 * len(draws)


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("CVRP100", "vrp100"),
        ("vrp100:capacity=50,seed=1234", "vrp100"),
        ("vrp100:seed=4321", "vrp100:split=validation"),
        ("vrp30: capacity = 99", "vrp30:capacity=99"),
    ],
)
def test_equal_sets_have_one_name(spec, name):
    assert load_problem(spec, 0, 1).name == name


def test_capacity_interpolates_the_papers_values():
    sizes = (1, 10, 20, 30, 50, 100, 200, 1000)
    assert [default_capacity(n) for n in sizes] == [20, 20, 30, 34, 40, 50, 60, 83]


@pytest.mark.parametrize(
    ("spec", "offset", "cause"),
    [
        ("vrp0", 0, "from 1 to 1,000,000"),
        ("tsp1000000", 0, "Lower --limit"),
        ("vrp20", 10_000, "has 10,000"),
        ("vrp20:split=validation,seed=3", 0, "not both"),
        ("vrp20:capacity=5", 0, "at least 9"),
    ],
)
def test_impossible_selections_are_refused(spec, offset, cause):
    with pytest.raises(InputError, match=cause):
        load_problem(spec, offset)


def test_the_tsptw_set_equals_that_of_the_authors_code(shared):
    golden = json.loads((shared / "golden/attention/dpdp_datasets.json").read_text())
    instances = [case.instance for case in load_problem("tsptw100", 0, 64).cases]
    fields = {
        "loc": np.stack([i.distances.points[1:] for i in instances]),
        "timew": np.stack([np.c_[i.windows.opens, i.windows.closes] for i in instances]),
    }
    for field, values in fields.items():
        expected = golden["tsptw_da_silva100_seed1234"][field]
        data = values.astype(expected["dtype"]).tobytes()
        assert hashlib.sha256(data).hexdigest() == expected["sha256_first64"]


@pytest.mark.parametrize(
    ("name", "count", "published_mean", "margin"),
    [
        ("tsp20", 10_000, 3.836, 5e-4),
        ("tsp50", 10_000, 5.696, 5e-4),
        ("tsp100", 10_000, 7.765, 5e-4),
        # The papers give means over 10,000; these margins are 2.5 standard errors of 1,000.
        ("vrp20", 1000, 6.14, 0.07),
        ("vrp50", 1000, 10.38, 0.11),
        ("vrp100", 1000, 15.563, 0.15),
    ],
)
def test_shipped_references_belong_to_the_sets(name, count, published_mean, margin):
    costs = [shipped_references()[digest].cost for digest in digests(name, 0, count)]
    assert np.mean(costs) == pytest.approx(published_mean, abs=margin)


def test_a_changed_set_has_no_reference():
    assert not set(digests("vrp100:capacity=51")) & set(shipped_references())
