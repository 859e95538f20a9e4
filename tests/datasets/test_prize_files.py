"""SDVRP, OP, PCTSP and SPCTSP in every format."""

import pickle
from pathlib import Path

import pytest

import routebench
from routebench import InputError
from routebench.datasets import load_problem
from routebench.datasets.files.solutions import read_solution
from routebench.datasets.generate import write_set

TABLE = "x,y,prize,penalty\n0,0,,\n3,0,2,1\n3,4,1,2\n0,4,2,4\n"


def first(spec):
    return load_problem(str(spec), 0, 1).cases[0].instance


@pytest.mark.parametrize("output", ["folder", "set.npz"])
@pytest.mark.parametrize("name", ["sdvrp7", "op7", "op7:prize=const", "pctsp7", "spctsp7"])
def test_a_written_set_reads_back_the_same(name, output):
    problem = load_problem(name, 0, 2)
    write_set(problem, Path(output), output.endswith(".npz"))
    read = load_problem(f"./{output}").cases
    assert [case.instance.digest for case in read] == [c.instance.digest for c in problem.cases]


def test_the_authors_pickles_give_the_generated_instances():
    op, spctsp, vrp = (first(name) for name in ("op20:prize=const", "spctsp20", "vrp20"))
    layouts = {
        "op": (op, op.prizes[1:].tolist(), op.max_length),
        "vrp": (vrp, vrp.demands[1:].tolist(), 30.0),
        "pctsp": (
            spctsp,
            *(a[1:].tolist() for a in (spctsp.penalties, spctsp.prizes, spctsp.real_prizes)),
        ),
    }
    for name, (instance, *fields) in layouts.items():
        depot, *customers = instance.distances.points.tolist()
        Path(f"{name}.pkl").write_bytes(pickle.dumps([(depot, customers, *fields)]))
    twins = {"op.pkl": "op20:prize=const", "pctsp.pkl": "pctsp20", "vrp.pkl:kind=sdvrp": "sdvrp20"}
    for file, name in (twins | {"pctsp.pkl:kind=spctsp": "spctsp20"}).items():
        assert first(file).digest == first(name).digest


def test_a_csv_needs_a_limit_that_suits_its_columns():
    Path("a.csv").write_text(TABLE)
    assert first("a.csv:min_prize=4").cost([0, 1, 3]) == 14
    causes = {"": "min_prize=N", ":max_length=9": "is for OP", ":min_prize=1,kind=spctsp": "kind="}
    for options, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            first(f"a.csv{options}")
    Path("b.csv").write_text("x,y,prize\n0,0,\n3,0,2\n")
    assert first("b.csv:max_length=6").cost([0, 1]) == 2


@pytest.mark.parametrize(
    ("solver", "name"),
    [("hgs:iterations=20", "sdvrp8:capacity=9"), ("ils", "op8"), ("reopt", "spctsp8")],
)
def test_exported_solutions_check_to_their_costs(cli, solver, name):
    (cost,) = routebench.run(solver, name, limit=1).cost
    cli("export", "--format", "solutions", "--output", "out")
    (file,) = Path("out").glob("*/*/*")
    assert float(cli("check", name, file, "--offset", 0).stdout) == pytest.approx(cost)


@pytest.mark.parametrize(
    "text",
    [
        "Route #1: 1(6) 2(4)\nRoute #2: 2(8)\n",
        "Route 1: 0 - 1 ( 6 ) - 2 ( 4 ) - 0\nRoute 2: 0 - 2 ( 8 ) - 0\n",
        "[[[1, 6], [2, 4]], [[2, 8]]]",
        "Route #1: 1 2\nRoute #2: 2\n",
    ],
)
def test_split_deliveries_are_read_in_each_notation(text):
    Path("a.csv").write_text("x,y,demand\n0,0,0\n3,0,6\n3,4,12\n")
    Path("routes").write_text(text)
    found = read_solution(Path("routes"), first("a.csv:capacity=10,kind=sdvrp"))
    assert found.solution == [[[1, 6], [2, 4]], [[2, 8]]]


def test_a_list_without_its_depot_is_not_guessed_at():
    Path("tour").write_text("5 1 7")
    with pytest.raises(InputError, match="start with the depot"):
        read_solution(Path("tour"), first("op8"))
