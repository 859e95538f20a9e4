import csv
import io
import json
import re
from pathlib import Path

import pandas
import pytest
from troublemakers import PROBLEM, Troublemaker

import routebench
from routebench.datasets.references import shipped_references
from routebench.report.published import published_rows


def rewrite_store(change):
    for path in Path("results").iterdir():
        records = [json.loads(line) for line in path.read_text().splitlines()]
        path.write_text("".join(json.dumps(change(record)) + "\n" for record in records))


def flowed(text):
    return " ".join(text.split())


def test_the_gap_is_a_mean_of_gaps_over_the_instances_with_a_reference():
    solves = routebench.run(Troublemaker(), "vrp100", offset=997, limit=5)
    references = [shipped_references()[digest].cost for digest in solves.instance_digest[:3]]
    gaps = 100 * (solves.cost[:3] - references) / references
    assert solves.gap[:3].tolist() == pytest.approx(gaps.tolist())
    assert solves.gap[3:].isna().all()
    (row,) = routebench.table().itertuples()
    assert (row.total, row.gap_instances) == (5, 3)
    assert (row.gap, row.cost) == pytest.approx((gaps.mean(), solves.cost.mean()))


def test_an_instance_run_with_more_seeds_weighs_no_more():
    solves = routebench.run(Troublemaker(), PROBLEM, limit=2)
    routebench.run(Troublemaker(), PROBLEM, limit=1, seed=7)
    (row,) = routebench.table().itertuples()
    assert (row.total, row.seeds) == (3, [7, 1234])
    assert row.cost == pytest.approx(solves.cost.mean())


def test_a_row_with_failures_is_marked_and_comes_last(cli):
    routebench.run([Troublemaker("raise"), Troublemaker()], PROBLEM, limit=3)
    text = cli("table").stdout
    assert text.index(" 3/3") < text.index("!2/3")
    assert "failed on 1 of 3 (1 error)" in flowed(text)
    assert "Instance 1: KeyError" in flowed(text)
    assert max(map(len, text.partition("Made by")[0].splitlines())) <= 80


def test_rows_over_different_instances_are_marked_or_cut_to_those_shared(cli):
    routebench.run(Troublemaker(), PROBLEM, limit=4)
    routebench.run(Troublemaker(), PROBLEM, offset=2, limit=4, time_limit=5)
    assert "cover different instances" in flowed(cli("table").stdout)
    assert not routebench.table().same_instances.any()
    table = routebench.table(shared=True)
    assert (table.total.tolist(), table.cost.nunique()) == ([2, 2], 1)


def test_times_of_different_hardware_are_not_pooled(cli):
    routebench.run(Troublemaker(), PROBLEM, limit=2)
    rewrite_store(lambda record: record | {"hardware": "abacus"} if "id" in record else record)
    routebench.run(Troublemaker(), PROBLEM, limit=4)
    table = routebench.table()
    assert table.total.tolist() == [4]
    assert table[["wall_time", "cpu_time", "elapsed"]].isna().all(axis=None)
    assert "s on abacus" in flowed(cli("table").stdout)


def test_the_table_follows_a_file_that_is_edited_and_restored(cli):
    def cost_after_saving(x):
        Path("mine.csv").write_text(f"x,y,demand\n0,0,0\n{x},0,1\n")
        routebench.run(Troublemaker(), "./mine.csv:capacity=5")
        (row,) = routebench.table().itertuples()
        return row.total, row.cost

    assert [cost_after_saving(x) for x in (1, 2, 1)] == [(1, 2), (1, 4), (1, 2)]
    assert "1 solve(s) of files that have since changed" in flowed(cli("table").stdout)
    Path("mine.sol").write_text("Route #1: 1\n")
    cost_after_saving(1)
    assert routebench.table().gap.tolist() == [0]


def test_all_rows_use_the_newest_solution_file_as_their_reference():
    Path("mine.csv").write_text("x,y,demand,capacity\n0,0,0,5\n1,0,1,5\n2,0,1,5\n")
    for solver, routes in ((Troublemaker(), "1\n2"), ("savings", "1 2")):
        Path("mine.sol").write_text(routes)
        routebench.run(solver, "mine.csv")
    assert routebench.table().gap.tolist() == routebench.export().gap.tolist() == [0, 50]


def test_a_renamed_file_counts_once():
    Path("mine").mkdir()
    for name, x in (("a", 1), ("b", 3)):
        Path(f"mine/{name}.csv").write_text(f"x,y,demand,capacity\n0,0,0,5\n{x},0,1,5\n")
    routebench.run(Troublemaker(), "mine")
    Path("mine/b.csv").rename("mine/c.csv")
    routebench.run(Troublemaker(), "mine")
    assert routebench.table()[["total", "cost"]].values.tolist() == [[2, 4]]


def test_files_of_one_name_in_two_folders_stay_apart(tmp_path, monkeypatch):
    for x in (1, 2):
        (tmp_path / f"p{x}").mkdir()
        monkeypatch.chdir(tmp_path / f"p{x}")
        Path("s.csv").write_text(f"x,y,demand,capacity\n0,0,0,5\n{x},0,1,5\n")
        routebench.run(Troublemaker(), "s.csv", results="../r")
    assert routebench.table(results="../r").problem.tolist() == ["p1/s.csv", "p2/s.csv"]
    assert routebench.table("s.csv", results="../r").cost.tolist() == [4]


def test_a_table_says_how_to_make_it_again(cli):
    command = "run --solver savings --problem vrp20 --limit 2 --seed 7"
    cli(*command.split())
    (row,) = routebench.table().itertuples()
    text = flowed(cli("table").stdout)
    facts = (f"routebench {command}", "seed 7", row.set_hash, row.backend, row.hardware)
    assert all(fact in text for fact in (*facts, "CVRP with exact distances", "HGS, 0.3 CPU s"))


def test_only_the_matching_published_row_is_shown():
    routebench.run("hgs:iterations=1", ["vrp100", "vrp100:split=validation"], limit=1)
    table = routebench.table()
    assert table[table.published][["problem", "solver", "cost"]].values.tolist() == [
        ["vrp100", "HGS", 15.563]
    ]


def test_published_figures_equal_the_papers(shared):
    golden = pandas.read_csv(shared / "golden/published.csv", dtype=str, keep_default_na=False)
    figures = set(golden[["n", "method", "cost", "gap_percent", "time"]].itertuples(False, None))
    assert len(published_rows()) == golden.source.str.startswith("Kool").sum()
    for row in published_rows():
        size = re.search(r"\d+", row.problem)[0]
        assert (size, row.method, row.cost, row.gap, row.elapsed) in figures


def test_names_stay_text_in_every_format(cli):
    name = "=1+1|[bold]<b>_"
    routebench.run(Troublemaker(), PROBLEM, limit=1)
    rewrite_store(lambda record: record | {"solver": name} if "solver" in record else record)
    assert name in cli("table").stdout
    assert r"=1+1\|\[bold\]\<b\>\_" in cli("table", "--format", "markdown").stdout
    assert json.loads(cli("table", "--format", "json").stdout)[0]["solver"] == name
    for command in ("table", "export"):
        (row,) = csv.DictReader(io.StringIO(cli(command, "--format", "csv").stdout))
        assert row["solver"] == f"'{name}"


def test_exports_agree_in_every_format(cli):
    solves = routebench.run(Troublemaker("raise"), PROBLEM, limit=3)
    rows = [json.loads(line) for line in cli("export").stdout.splitlines()]
    assert [row["solution"] for row in rows] == solves.solution.tolist()
    assert [row["gap"] for row in rows] == [None] * 3
    for name, read in (("a.csv", pandas.read_csv), ("a.parquet", pandas.read_parquet)):
        cli("export", "--output", name)
        pandas.testing.assert_series_equal(read(name).cost, solves.cost)
    assert "--format" in cli("export", "--output", "a.xlsx", status=2).stderr
    assert "exists" in cli("export", "--output", "a.csv", status=2).stderr
