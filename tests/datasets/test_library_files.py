"""Published instances and solutions price to their published values."""

import csv
import shutil

import pytest

import routebench
from routebench.datasets import load_problem
from routebench.datasets.files.solutions import read_solution
from routebench.datasets.references import shipped_references
from routebench.errors import InputWarning


def load(path):
    return load_problem(str(path)).cases[0]


def test_every_listed_solution_and_optimum_holds(shared):
    folder = shared / "instances"
    rows = csv.DictReader((folder / "index.csv").read_text().splitlines())
    rows = [row for row in rows if row["problem"] in ("tsp", "atsp", "cvrp", "vrptw")]
    assert len(rows) > 40
    for row in rows:
        case, optimum = load(folder / row["file"]), float(row["optimum"])
        assert case.instance.kind == row["problem"]
        assert shipped_references()[case.instance.digest].cost == optimum, row["file"]
        if row["solution_file"]:
            found = read_solution(folder / row["solution_file"], case.instance)
            assert found.price(case.instance) == case.reference.cost == optimum, row["file"]


def test_oplib_solutions_price_to_their_scores(shared):
    cases = load_problem(str(shared / "instances/oplib")).cases
    assert [case.reference.cost for case in cases] == [31, 1897, 29, 1668, 3180]


@pytest.mark.parametrize(("name", "length"), [("pcb442", 221_440), ("gr666", 423_710)])
def test_the_tour_in_file_order_has_tsplibs_check_value(shared, name, length):
    instance = load(shared / f"instances/tsplib/{name}.tsp").instance
    assert instance.cost(list(range(instance.nodes))) == length


def test_ortec_files_price_to_their_stated_costs(shared):
    cases = load_problem(str(shared / "instances/ortec/final")).cases
    assert [case.instance.kind for case in cases] == ["vrptw"] * 9
    assert cases[-1].reference.cost == 121_959


def test_a_makespan_solution_is_no_reference(shared):
    with pytest.warns(InputWarning, match="makespan"):
        assert load(shared / "instances/tsptw/rc_202.2.txt").reference is None


def test_a_reference_needs_the_same_rounding(shared):
    for name in ("berlin52.tsp", "berlin52.opt.tour"):
        shutil.copy(shared / "instances/tsplib" / name, name)
    with pytest.warns(InputWarning, match="gives no reference"):
        problems = ["berlin52.tsp", "berlin52.tsp:rounding=exact"]
        solves = routebench.run("random-insertion", problems)
    assert solves.rounding.tolist() == ["nearest", "exact"]
    assert solves.reference_cost.fillna(0).tolist() == [7542, 0]
