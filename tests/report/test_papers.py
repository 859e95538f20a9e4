import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import routebench
from routebench import InputError
from routebench.report import statistics

HOSTILE = "=a_b % c & <d> | $e$ #{f} ^^M~ [g] \\input{/etc/passwd} é 名"


def import_as(cli, name, solves, problem, status=0):
    Path("mine.jsonl").write_text(
        solves[["instance", "solution"]].to_json(orient="records", lines=True)
    )
    cli("import", "mine.jsonl", "--solver", name, "--problem", problem, "--limit", 5, status=status)


def test_the_attention_table_has_sizes_side_by_side_and_fits_80_columns(cli):
    solves = routebench.run("farthest-insertion", ["tsp20", "tsp100"], limit=5, workers=1)
    text = cli("table", "--paper", "am").stdout
    assert max(map(len, text.partition("Made by")[0].splitlines())) <= 80
    lines = [line.split() for line in text.splitlines()]
    assert "AM (greedy)† 3.85 0.34 0s 5.80 1.76 2s 8.12 4.53 6s" in map(" ".join, lines)
    (ours,) = [line for line in lines if line[:1] == ["farthest-insertion"]]
    means = solves.groupby("problem").cost.mean()
    assert ours[1::3] == [f"*{means.tsp20:.2f}", "-", f"*{means.tsp100:.2f}"]
    assert "CVRP" not in text
    records = json.loads(cli("table", "--paper", "am", "--format", "json").stdout)
    assert [record["published"] for record in records[:3]] == [False, False, True]


def test_the_dpdp_tables_split_the_time(cli):
    routebench.run("dpdp:beam=100", "vrp100", limit=2, workers=1)
    for paper, published in (("dpdp", "10m + 50m"), ("dpdp-talk", "10m + 2h24m")):
        lines = cli("table", "--paper", paper, "--format", "markdown").stdout.splitlines()
        assert any(line.startswith("| dpdp:beam=100 ") and " + " in line for line in lines)
        assert any(line.startswith("| DPDP 10K† ") and published in line for line in lines)
    assert "Did you mean dpdp" in cli("table", "--paper", "dpd", status=2).stderr


def test_the_final_is_compared_on_the_same_cases(cli, shared):
    routebench.run("greedy:router=ruin,iterations=1", f"dvrptw:file={shared}/instances/ortec/final")
    text = " ".join(cli("table", "--paper", "euro-neurips").stdout.split())
    assert "These 9 cases" in text
    assert "Kleopatra† 347562 6.87 348832 6.13" in text


def test_latex_compiles_and_names_stay_text(cli, program):
    import_as(cli, HOSTILE, routebench.run("nearest-neighbor", "tsp20", limit=5), "tsp20")
    commands = [["table"], ["compare", HOSTILE, "nearest-neighbor"]]
    commands += [["table", "--paper", name] for name in ("am", "dpdp", "dpdp-talk", "euro-neurips")]
    body = "\\clearpage\n".join(cli(*command, "--format", "latex").stdout for command in commands)
    assert r"=a\_b \% c \& \textless{}d\textgreater{} \textbar{}" in body
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("paper.tex").write_text(f"{preamble}\n{body}\\end{{document}}")
    arguments = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(arguments, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "passwd" not in done.stdout


def test_intervals_seeds_and_references():
    solves = routebench.run(
        ["nearest-neighbor", "ortools:iterations=3"], "tsp20", limit=8, seed=[1, 2]
    )
    first = solves.query("solver == 'nearest-neighbor' and seed == 1")
    row = routebench.table().set_index("solver").loc["nearest-neighbor"]
    low, high = stats.ttest_1samp(first.gap, 0).confidence_interval()
    assert (row.gap_margin, row.seed_spread, row.total) == pytest.approx(((high - low) / 2, 0, 16))

    others = solves.query("solver != 'nearest-neighbor' and seed == 1").cost.to_numpy()
    against = routebench.table(reference="ortools").set_index("solver").gap
    assert against["nearest-neighbor"] == pytest.approx((100 * (first.cost / others - 1)).mean())
    assert against["ortools:iterations=3"] == 0
    routebench.run(["nearest-neighbor", "exact"], "tsp11", limit=3)
    assert routebench.table("tsp11").gap.isna().all()
    assert routebench.table("tsp11", reference="best").gap[0] == pytest.approx(0)
    with pytest.raises(InputError, match="No row"):
        routebench.table(reference="lkh")


def test_compare_pairs_instances_and_counts_a_failure_as_a_loss(cli):
    rules = ["farthest-insertion", "nearest-insertion", "nearest-neighbor"]
    solves = routebench.run(rules, "tsp50", limit=12, workers=1)
    costs = solves.pivot(index="instance", columns="solver", values="cost")
    found = routebench.compare(rules[0], rules[1:])
    for row, other in zip(found.itertuples(), rules[1:], strict=True):
        differences = costs[rules[0]] - costs[other]
        assert (row.difference, row.p) == pytest.approx(
            (differences.mean(), stats.wilcoxon(differences).pvalue)
        )
        assert (row.wins, row.losses) == ((differences < 0).sum(), (differences > 0).sum())
    assert found.p_holm.min() == pytest.approx(2 * found.p.min())

    import_as(cli, "mine", solves[:4], "tsp50", status=1)
    (row,) = routebench.compare("mine", rules[0]).itertuples()
    assert (row.wins, row.ties, row.losses, row.p) == (0, 4, 1, 1)
    assert "0/4/1" in cli("compare", "mine", rules[0]).stdout


def test_holm():
    assert statistics.holm([0.01, 0.04, 0.03, 0.5]) == pytest.approx([0.04, 0.09, 0.09, 0.5])


def test_the_interval_of_a_ratio_covers_the_truth_as_often_as_it_says():
    random, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        references = random.exponential(10, 200)
        found = statistics.ratio_of_sums(0.1 * references + random.normal(size=200), references)
        covered += abs(found.value - 0.1) < found.margin
    assert 930 < covered < 970
