from pathlib import Path

import pytest

from routebench import InputError
from routebench.datasets import load_problem
from routebench.errors import InputWarning
from routebench.problems import Infeasible

CLEAN = "id,x,y,demand\ndepot,0,0,0\na,1200.5,0,2\nb,1200.5,40.25,3\n"


def load(text, options=":capacity=5"):
    Path("nodes.csv").write_bytes(text.encode())
    return load_problem(f"nodes.csv{options}").cases[0].instance


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("1200.5", '"1,200.5"'),
        CLEAN.replace("1200.5", '"1200,5"').replace("40.25", '"40,25"'),
        CLEAN.replace("\n", ",,\n,,,,,\n"),
        CLEAN.replace("depot,0,0,0", "depot,0,0,"),
        CLEAN.replace("id,x,y,demand", "Name,X (km),Y_Coord,DEMAND"),
        "Deliveries, week 3\n\n" + CLEAN,
        "# made by hand, on Monday\n" + CLEAN.replace("a,1200", "#1,1200"),
        CLEAN.replace("id,x", "#,x"),
        "sep=,\n" + CLEAN,
        "demand,y,x\n0,0,0\n2,0,1200.5\n3,40.25,1200.5",
    ],
)
def test_a_sheet_as_people_save_it_reads_the_same(text):
    assert load(text).digest == load(CLEAN).digest


def test_the_columns_decide_the_problem():
    assert load("0,0\n3,4\n", "").cost([0, 1]) == 10
    assert load("0,5;0\n3,5;4\n", "").cost([0, 1]) == 10
    assert load("lon,lat\n0,0\n90,0\n", "").cost([0, 1]) == pytest.approx(20_015.1, abs=0.1)
    assert load("# lat,lon\n0,0\n1,1\n", "").distances.rounding == "haversine"
    assert load("x,y,ready time,due date\n0,0,,\n3,4,6,7\n", "").kind == "tsptw"
    assert load("x,y,demand,capacity,closes\n0,0,0,9,\n3,4,1,,7\n", "").kind == "vrptw"


def test_fractional_demands_are_exact():
    instance = load("x,y,demand\n0,0,0\n1,0,0.1\n2,0,0.2\n", ":capacity=0.3")
    assert instance.cost([[1, 2]]) == 4
    with pytest.raises(Infeasible, match=r"carries 0\.3, above the capacity of 0\.25"):
        load("x,y,demand\n0,0,0\n1,0,0.1\n2,0,0.2\n", ":capacity=0.25").cost([[1, 2]])


def test_a_column_that_is_not_used_is_named():
    with pytest.warns(InputWarning, match="'demnd'"):
        assert load("x,y,demnd\n0,0,0\n1,0,2\n", "").kind == "tsp"


def test_an_ambiguous_number_is_not_guessed():
    text = "x;y\n0;0\n1.200;0\n"
    with pytest.raises(InputError, match=r"line 3: '1.200' could be .*decimal=point"):
        load(text, "")
    assert [load(text, f":decimal={mark}").cost([0, 1]) for mark in ("point", "comma")] == [
        2.4,
        2400,
    ]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (CLEAN, "", "no capacity. Add :capacity=N"),
        (CLEAN, ":capacity=2", r"Node 2 \(line 4\) has demand 3"),
        (CLEAN.replace("40.25", "NaN"), ":capacity=5", r"Node 2 \(line 4\) has the coordinate nan"),
        (CLEAN.replace("40.25", ""), ":capacity=5", "line 4: the y '' is not a number"),
        (CLEAN.replace("40.25", "40,25"), ":capacity=5", "line 4: 5 cells under 4 headings"),
        (CLEAN[:-4], ":capacity=5", "line 4: 3 cell"),
        (
            CLEAN.replace("depot,0,0,0\n", ""),
            ":capacity=5",
            r"depot, node 0 \(line 2\), has demand",
        ),
        (CLEAN + "Total,2401,40.25,5", ":capacity=5", "line 5: this looks like a total"),
        ("id,x,y,closes\nA,1,0,9\nDepot,0,0,99\n", "", "line 3: .* must be the first row"),
        ("x,y,demand\n0,0\n1,1\n", ":capacity=5", "line 2: 2 cell"),
        ("lat,lon\n0,0\n1,1300\n", "", "not on the globe"),
        ("x,y\n0,0\n", ":capacity=5", "but no demands"),
        ("1,0,0\n2,3,4\n", "", "no header row"),
        ("x,y,opens\n0,0,0\n1,1,08:30\n", "", "line 3: the opens '08:30' is not a number"),
    ],
)
def test_a_bad_sheet_is_refused_by_its_cause(text, options, cause):
    with pytest.raises(InputError, match=cause):
        load(text, options)
