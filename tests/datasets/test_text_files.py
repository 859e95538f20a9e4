"""TSPLIB, VRPLIB, Solomon, TSPTW matrix and solution files."""

import gzip
import re
import tracemalloc
from pathlib import Path
from random import Random

import numpy as np
import pytest
import vrplib

from routebench import InputError
from routebench.datasets import load_problem
from routebench.datasets.files.solutions import read_solution
from routebench.datasets.generate import write_set
from routebench.errors import InputWarning

VRP = """NAME : box
TYPE : CVRP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 5
NODE_COORD_SECTION
1 0 0
2 30 0
3 30 40.4
4 0 40
DEMAND_SECTION
1 0
2 2
3 3
4 4
DEPOT_SECTION
1
-1
EOF
"""
SOLOMON = """box

VEHICLE
NUMBER CAPACITY
2 5

CUSTOMER
CUST NO. XCOORD. YCOORD. DEMAND READY TIME DUE DATE SERVICE TIME
0 0 0 0 0 500 0
1 30 0 2 10 90 5
2 30 41 3 0 200 5
3 0 40 4 0 200 5
"""
TSPTW = "3\n0 1.5 2\n1.5 9 2.25\n2 2.25 9\n0 100\n0 10\n5 10\n"
MATRIX = np.array([[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]])


def load(text, name="instance.txt", options=""):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_problem(name + options).cases[0]


def explicit(form, numbers, kind="TSP"):
    header = f"TYPE: {kind}\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {form}"
    return f"{header}\nEDGE_WEIGHT_SECTION\n{numbers}\nEOF\n"


def test_each_format_gives_its_hand_calculated_cost():
    assert load(VRP).instance.cost([[1, 2], [3]]) == 30 + 40 + 50 + 80
    assert load(SOLOMON).instance.cost([[1, 2], [3]]) == 201.8  # 50.803 is cut to 50.8
    assert load(TSPTW).instance.cost([0, 1, 2]) == 5.75


@pytest.mark.parametrize("text", [VRP, SOLOMON, TSPTW])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\t"),
        str.lower,
        lambda text: "\n" + text.replace("\n", "  \n\n "),
        lambda text: text.replace("EOF", "").rstrip(),
        lambda text: text.replace(" : ", ":").replace("_SECTION", "_SECTION :"),
        lambda text: text.replace("TYPE : CVRP", "COMMENT : a\nTYPE : CVRP\nCOMMENT : b"),
        lambda text: text.replace("box", "boîte").encode("latin-1"),
        lambda text: text.replace("2 30 0\n3 30 40.4", "3 30 40.4\n2 30 0"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(text, change):
    assert load(change(text)).instance.digest == load(text).instance.digest


def test_a_gzipped_file_reads_the_same():
    assert (
        load(gzip.compress(VRP.encode()), "a.vrp.gz").instance.digest == load(VRP).instance.digest
    )


@pytest.mark.parametrize(
    ("form", "numbers"),
    [
        ("FULL_MATRIX", "9 1 2 3 1 9 4\n5 2 4 9 6 3 5 6 9"),
        ("UPPER_ROW", "1 2\n3 4 5 6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2 4 3\n5 6"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
        ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
    ],
)
def test_every_matrix_form_is_a_stream_in_its_own_order(form, numbers):
    assert np.array_equal(load(explicit(form, numbers)).instance.distances.matrix(), MATRIX)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (VRP[: VRP.index("4 0 40")], "line 9: NODE_COORD_SECTION has 3 nodes, but DIMENSION is 4"),
        (VRP[: VRP.index(" 40.4")], "line 9: expected 3 numbers"),
        (VRP[: VRP.index("DEMAND")], "line 10: the file ends without DEMAND_SECTION"),
        (VRP.replace("DIMENSION : 4", "DIMENSION : 3"), "line 10: NODE_COORD_SECTION has 4"),
        (VRP.replace("DIMENSION : 4", "DIMENSION : 1e12"), "line 3: DIMENSION must be"),
        (VRP.replace("3 30 40.4", "2 30 40.4"), "line 9: .* from 1 to 4, each once"),
        (VRP.replace("40.4", "40,4"), "line 9: '40,4' is not a number"),
        (VRP.replace("40.4", "nan"), "Node 3 has the coordinate nan"),
        (VRP.replace("4 4", "4 6"), "Node 4 has demand 6"),
        (VRP.replace("CAPACITY : 5", "DISTANCE : 9"), "line 5: DISTANCE .*route length limit"),
        (VRP.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), "FIXED_EDGES_SECTION is not"),
        (VRP.replace("1\n-1", "1\n2\n-1"), "line 16: DEPOT_SECTION lists 1, 2; only one depot"),
        (VRP.replace("EUC_2D", "EUC_3D"), "line 4: EDGE_WEIGHT_TYPE 'EUC_3D' is not supported"),
        (VRP.replace("EOF", "EDGE_WEIGHT_SECTION\n1 2"), "line 19: EDGE_WEIGHT_SECTION needs"),
        (VRP.replace("CVRP", "SOP"), "line 2: TYPE 'SOP' is not supported"),
        (VRP.replace("CAPACITY : 5\n", ""), "no capacity"),
        (VRP.replace("30", "0.3").replace("40.4", "0.5").replace("40", "0.4"), "rounding=exact"),
        (explicit("UPPER_ROW", "1 2 3\n4 5"), "line 7: .* after 5 numbers, but .* has 6"),
        (explicit("FULL_MATRIX", " ".join(map(str, range(16)))), "this is an ATSP"),
        (SOLOMON[:-7], "line 12: expected 7 numbers"),
        (SOLOMON.replace("10 90", "10 20"), r"Node 1 \(line 10\) cannot be reached before 30"),
        (SOLOMON.replace("\n2 30 41", "\n7 30 41"), "line 11: expected customer number 2"),
        (TSPTW[:-5], "line 6: the file ends after 13 numbers"),
        ("", "empty"),
        ("hello\n", "line 1: this is not"),
        (VRP.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_by_its_cause(text, cause):
    with pytest.raises(InputError, match=f"^instance.txt: .*{cause}"):
        load(text)


@pytest.mark.filterwarnings("ignore::routebench.errors.InputWarning")
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.vrp", VRP),
        ("a.txt", SOLOMON),
        ("a.txt", TSPTW),
        ("a.tsp", explicit("UPPER_ROW", "1 2 3 4 5 6")),
        ("a.csv", "x,y,demand,capacity,opens,closes\n0,0,0,5,0,99\n1.5,2,3,5,0,9\n"),
    ],
    ids=["vrplib", "solomon", "tsptw", "matrix", "csv"],
)
def test_a_mangled_file_gives_an_instance_or_a_named_error(name, text):
    random, outcomes = Random(0), set()
    junk = ["", "0", "-1", "nan", "inf", "1e400", "1e15", "0.5", "x", "\n", ":", ",", '"', "EOF"]
    for _ in range(400):
        pieces = re.split(r"([\s,]+)", text)
        for _ in range(random.randint(1, 3)):
            pieces[random.randrange(len(pieces))] = random.choice(junk)
        try:
            outcomes.add(load("".join(pieces), name).instance.nodes > 0)
        except InputError as error:
            outcomes.add(str(error).partition(": ")[0])
    assert outcomes == {True, name}


def test_options_change_rounding_capacity_and_fleet():
    instance = load(SOLOMON, options=":rounding=ceil,capacity=9,vehicles=0").instance
    assert (instance.distances.rounding, instance.capacity, instance.vehicles) == ("ceil", 9, None)
    assert load(SOLOMON).instance.vehicles == 2


@pytest.mark.parametrize(
    "text",
    [
        "Route #1: 1 2\nRoute #2: 3\nCost 200",
        "\ufeffroute 1 :\t0 1 2 0\r\n\r\nroute 2 :\t0 3 0\r\nroute 3 :\r\n",
        "TOUR_SECTION\n1\n2\n3\n5\n4\n-1\nEOF",  # as LKH writes it
        "0 1 2 0 3 0",
        "[[1, 2], [3]]",
        "1 2\n3\n",
    ],
)
def test_routes_are_read_in_each_notation(text):
    Path("routes").write_text(text)
    assert read_solution(Path("routes"), load(VRP).instance).solution == [[1, 2], [3]]


@pytest.mark.parametrize(
    "text", ["TOUR_SECTION\n1 3\n2 4 -1", "4\n0 2 1 3", "1, 3, 2, 4, 1", "[0, 2, 1, 3]"]
)
def test_tours_are_read_in_each_notation(text):
    Path("tour").write_text(text)
    instance = load(explicit("UPPER_ROW", "1 2 3 4 5 6")).instance
    assert read_solution(Path("tour"), instance).solution == [0, 2, 1, 3]


def test_a_solution_for_another_rounding_is_no_reference_and_says_which():
    Path("box.sol").write_text("Route #1: 1 2\nRoute #2: 3\nCost 200.72\n")
    with pytest.warns(InputWarning, match="made for :rounding=exact"):
        assert load(VRP, "box.vrp").reference is None
    assert load(VRP, "box.vrp", ":rounding=exact").reference.cost == pytest.approx(200.72, abs=0.01)


def test_a_tour_that_states_another_length_is_no_reference():
    Path("box.opt.tour").write_text("COMMENT : Length = 99\nTOUR_SECTION\n1 2 3 4 -1")
    with pytest.warns(InputWarning, match="states 99 but costs 14"):
        assert load(explicit("UPPER_ROW", "1 2 3 4 5 6"), "box.tsp").reference is None


@pytest.mark.parametrize("as_npz", [False, True])
@pytest.mark.parametrize("spec", ["tsp20", "vrp20", "atsp9", "tsptw9", "vrptw9"])
def test_a_written_set_reads_back_exactly_and_in_order(spec, as_npz):
    problem, output = load_problem(spec, 0, 12), Path("set.npz" if as_npz else "set")
    write_set(problem, output, as_npz)
    found = load_problem(str(output), 2)
    assert [(c.name, c.instance.digest) for c in found.cases] == [
        (c.name, c.instance.digest) for c in problem.cases[2:]
    ]


def test_other_programs_read_a_written_file_on_a_scale_that_survives_rounding():
    problem = load_problem("vrp20", 0, 1)
    write_set(problem, Path("set"), as_npz=False)
    theirs, ours = vrplib.read_instance("set/0.vrp"), problem.cases[0].instance
    assert np.allclose(theirs["edge_weight"], 1e6 * ours.distances.matrix())
    assert theirs["demand"].tolist() == ours.demands.tolist()


def test_a_folder_names_what_it_passes_over_and_counts_what_the_limit_leaves():
    Path("mine").mkdir()
    for name in ("a.vrp", "a.txt", "licensed.vrp", "notes.docx", "README.txt", ".hidden.vrp"):
        Path("mine", name).write_text(VRP)
    with pytest.warns(InputWarning, match="1 folder.*notes.docx"):
        problem = load_problem("./mine/", 0, 2)
    assert (problem.name, problem.left_over) == ("mine", 1)
    assert [case.name for case in problem.cases] == ["a.txt", "a.vrp"]


def test_a_hundred_thousand_nodes_load_and_check_without_a_matrix():
    nodes = 100_000
    body = "\n".join(f"{k + 1} {k} 0" for k in range(nodes))
    text = f"TYPE: TSP\nDIMENSION: {nodes}\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n{body}"
    tracemalloc.start()
    cost = load(text).instance.cost(list(range(nodes)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cost == 2 * (nodes - 1)
    assert peak < 100e6
