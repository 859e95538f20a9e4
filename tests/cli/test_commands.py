import os
import subprocess
import sys
from pathlib import Path

import pytest

import routebench
from routebench.solvers.registry import SOLVERS

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --solver dpd --problem vrp100", "Unknown solver 'dpd'. Did you mean dpdp"),
        ("run --solver dpdp --problem vpr100", "Unknown problem 'vpr100'. Did you mean vrp100"),
        ("run --solver dpdp --problem vrp", "Did you mean vrp100"),
        ("run --solver dpdp:beem=5 --problem vrp100", "option 'beem'. Did you mean beam"),
        ("run --solver hgs --problem vrp20:splt=test", "option 'splt'. Did you mean split"),
        ("run --solver hgs --problem vrp20:split=valid", "Did you mean validation"),
        ("run --solver hgs --problem vrp20 --limt 3", "--limit"),
        ("run --solver hgs --problem vrp20 --problem tsp20", "it solves CVRP, SDVRP, not TSP"),
        ("run --solver hgs --problem vrp20 --limit 0", "positive whole number"),
        ("run --solver hgs --problem vrp20 --offset -1", "cannot be negative"),
        ("run --solver hgs --problem vrp20 --time-limit nan", "time limit must be above 0"),
        ("run --solver hgs --problem vrp20 --workers 0", "workers must be from 1"),
        ("run --solver hgs --problem vrp20 --seed -1", "seed must be from 0"),
        ("run --solver hgs --problem vrp20 --results /dev/null/x", "Not a directory"),
        ("run --solver lkh:MAX_TRAILS=5 --problem tsp20", "Did you mean MAX_TRIALS"),
        ("run --solver lkh:MAX_TRIALS=1e4 --problem tsp20", "plain digits"),
        ("run --solver exact --problem a280.tsp", "There is no file or folder a280.tsp"),
        ("run --solver exact --problem tsp3000 --limit 1", "up to 2,000 nodes"),
        ("check vrp20 routes.sol", "Choose one with --offset"),
        ("train dpd --problem vrp100", "Did you mean 'dpdp'"),
        ("table", "There are no results in results"),
    ],
)
def test_bad_usage_gives_one_message_and_does_no_work(cli, arguments, message):
    done = cli(*arguments.split(), status=2)
    assert message in done.stderr
    assert done.stderr.count("Error") == 1
    assert (done.stdout, list(Path().iterdir())) == ("", [])


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "routebench", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "torch", "numba", "rich"}


def test_list_shows_names_and_options(cli):
    text = cli("list").stdout
    assert all(word in text for word in ("dpdp", "beam=10000", "hgs", "vrp<n>", "capacity="))


def test_a_failed_solve_gives_exit_status_1(cli):
    arguments = "--solver dpdp:beam=1M --problem vrp200 --limit 1 --time-limit 0.01"
    assert "!0/1" in cli("run", *arguments.split(), status=1).stdout


def test_the_main_job_runs_from_a_built_wheel(tmp_path):
    site, empty = tmp_path / "site", tmp_path / "dossier vidé"
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site, ROOT]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    empty.mkdir()

    def run(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=empty, env=environment, text=True
        )

    assert str(site) in run("-c", "import routebench; print(routebench.__file__)")
    program = site / "bin" / "routebench"
    printed = run(program, "run", "--solver", "dpdp", "--problem", "vrp100", "--limit", "4")
    assert run(program, "table") == printed
    assert "4/4" in printed
    assert "over 4 of 4 instances" in " ".join(printed.split())
    assert "DPDP 10K (paper) 10000 15.830 1.713" in " ".join(printed.split())


def test_doctor_solves_with_every_solver_and_names_its_licence(cli, installed):
    states = [["missing" if n in ("external", "protocol") else "ok", n] for n in SOLVERS]
    for name in (name for state, name in states if state == "ok"):
        installed(name)
    text = cli("doctor").stdout
    assert [line.split()[:2] for line in text.splitlines()[::3]] == states
    assert "academic research only" in text
    assert "forbids publishing" in text


def test_a_missing_solver_is_explained_and_stops_the_run_before_any_work(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("ROUTEBENCH_CONCORDE", raising=False)
    report = cli("doctor", "--solver", "concorde:via=program").stdout
    assert report.startswith("missing")
    assert "ROUTEBENCH_CONCORDE" in report
    solvers = ["--solver", "farthest-insertion", "--solver", "concorde:via=program"]
    assert "is not installed" in cli("run", *solvers, "--problem", "tsp20", status=2).stderr
    assert not Path("results").exists()


def test_doctor_reports_a_program_that_does_not_solve(cli, monkeypatch):
    monkeypatch.setenv("ROUTEBENCH_CONCORDE", "false")
    assert cli("doctor", "--solver", "concorde:via=program", status=1).stdout.startswith("broken")


@pytest.mark.parametrize(("problem", "solver"), [("vrp20", "savings"), ("tsp20", "exact")])
def test_generated_files_and_exported_solutions_check_to_the_same_cost(cli, problem, solver):
    cli("generate", "--problem", problem, "--limit", 11)
    assert "exists" in cli("generate", "--problem", problem, status=2).stderr
    cli("run", "--solver", solver, "--problem", problem, "--limit", 11, "--workers", 1)
    again = cli("run", "--solver", solver, "--problem", f"datasets/{problem}")
    assert "11 of 11 already stored" in again.stderr
    assert "over 11 of 11 instances" in " ".join(again.stdout.split())  # the references hold

    cli("export", "--problem", problem, "--format", "solutions", "--output", "out")
    (solution,), (instance,) = Path("out").glob("*/*/3.*"), Path("datasets").glob("*/3.*")
    cost = pytest.approx(routebench.export(problem).cost[3])
    assert float(cli("check", instance, solution).stdout) == cost
    assert float(cli("check", problem, solution, "--offset", 3).stdout) == cost


def test_check_names_the_violation_in_the_files_own_numbering(cli):
    Path("twice.tour").write_text("TOUR_SECTION\n1\n2\n2\n4\n-1\n")
    done = cli("check", "tsp4", "twice.tour", "--offset", 0, status=1)
    assert done.stdout == "Infeasible: node 2 is visited more than once.\n"
