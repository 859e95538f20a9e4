import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

import routebench
from routebench.report.plots import figures, quality, solutions
from routebench.report.solves import read_selection
from routebench.report.summary import summarise

HOSTILE = "_<img src=x onerror=document.title='hit'> $\\bad{$ & </script>"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures") / "results"
    for solvers, problem in [
        (["savings", "sweep", "dpdp-plus:beam=10,iterations=20000"], "vrp20"),
        (["greedy:router=ruin"], "dvrptw:customers=20,candidates=5"),
        (["threshold"], "maintenance"),
        (["nearest-neighbor"], Path(__file__).parents[2] / "datasets/twelve.tsp"),
    ]:
        routebench.run(solvers, problem, limit=4, results=folder, workers=1)
    return folder


def rows_of(store, problem):
    return next(iter(summarise(read_selection(store, [problem], whole=True)).values()))


def test_the_pareto_front():
    points = [(1, 5), (2, 5), (3, 1), (2, 7), (1, 6), (4, 2)]
    assert quality.pareto_front(points) == [(1, 5), (3, 1)]


def test_an_anytime_curve_falls_to_the_rows_gap(store):
    row = rows_of(store, "vrp20")[0]
    times, gaps = quality.anytime_curve(row, as_gap=True)
    assert gaps[0] > gaps[-1] == pytest.approx(row.gap.value, abs=1e-9)
    assert (gaps[1:] <= gaps[:-1]).all()
    assert times[-1] == max(solve.wall_time for solve in row.solves)


def test_points_and_routes_are_where_the_results_say(store):
    rows = rows_of(store, "vrp20")
    with figures.style():
        (axes,) = quality.gap_against_time({"vrp20": rows}).axes
        drawn = {tuple(line.get_xydata()[0]) for line in axes.lines}
        assert drawn >= {(row.time.wall, row.gap.value) for row in rows}
        learned, classical, _ = solutions.routes(rows, "2", store.parent).axes
        assert len(learned.collections) == len(classical.collections) + 1  # the heatmap
        dynamic = rows_of(store, "dvrptw:customers=20,candidates=5")
        assert (
            len(solutions.routes(dynamic, None, store.parent).axes) == dynamic[0].details["stages"]
        )


@pytest.mark.parametrize(
    ("arguments", "name", "start"),
    [
        (["anytime"], "a.pdf", b"%PDF"),
        (["profile"], "a.svg", b"<?xml"),
        (["routes", "--problem", "maintenance"], "a.png", b"\x89PNG"),
    ],
)
def test_each_format(cli, store, arguments, name, start):
    cli("plot", *arguments, "--results", store, "--output", name)
    assert Path(name).read_bytes().startswith(start)


def test_the_report_in_a_browser(cli, store, program):
    shutil.copytree(store, "results")
    cli("export", "--problem", "vrp20", "--format", "solutions", "--output", "out")
    (folder,) = Path("out").glob("*/sweep*")
    cli("import", folder, "--solver", HOSTILE, "--problem", "vrp20", "--limit", 4)
    Path("weights").mkdir()
    Path("weights/mine.curve.csv").write_text("step,seconds,validation_cost\n1,1,9\n2,2,8\n")
    cli("report")

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", *offline):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as browser:
        browser.get(Path("report.html").absolute().as_uri())
        table = browser.find_elements(By.TAG_NAME, "table")[-1]

        def column(k):
            cells = table.find_elements(By.CSS_SELECTOR, f".measured td:nth-child({k})")
            return [cell.text for cell in cells]

        assert f"{HOSTILE} (imported)" in column(1)
        for is_descending in (False, True):
            table.find_elements(By.TAG_NAME, "button")[3].click()
            assert column(4) == sorted(column(4), key=float, reverse=is_descending)
        widths = browser.execute_script("return [...document.images].map(i => i.naturalWidth)")
        assert len(widths) == 11
        assert all(widths)
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert (browser.title, browser.get_log("browser")) == ("routebench results", [])
