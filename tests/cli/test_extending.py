import json
import shutil
import sys
from pathlib import Path

import pytest

import routebench
from routebench import InputError
from routebench.runner.experiment import read_experiment, shipped_experiments
from routebench.runner.plan import validate
from routebench.runner.run import Execution

ROOT = Path(__file__).parents[2]


@pytest.fixture
def example():
    shutil.copytree(ROOT / "solvers", "solvers")
    return Path("solvers/two_opt.py")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_worked_example_runs_beside_a_broken_file_and_conforms(cli, example):
    Path("solvers/a_broken.py").write_text("open('imported', 'w').close()\nraise SystemExit('no')")
    run = ["run", "--problem", "tsp20", "--limit", 3, "--solver"]
    cli(*run, "two-opt", "--solver", "two-opt:moves=1", "--solver", "nearest-neighbor")
    cli("table")
    assert not Path("imported").exists()
    gaps = routebench.table().set_index("solver").gap
    assert gaps["two-opt"] < 10 < gaps["two-opt:moves=1"]
    listed = cli("list")
    assert "moves=10000" in listed.stdout
    assert "a_broken.py cannot be loaded: SystemExit: no" in listed.stderr
    assert "cannot be loaded" in cli(*run, "a-broken", status=2).stderr
    assert cli("conform", "two-opt").stdout.count("ok ") == 3

    edit(example, "default_rng(context.seed)", "default_rng()")
    assert "already stored" not in cli(*run, "two-opt").stderr
    assert "failed  tsp: one seed" in cli("conform", "two-opt", status=1).stdout


POLICIES = """
from dataclasses import dataclass
import numpy as np
from routebench.solvers import Policy, Solver

@dataclass(frozen=True)
class Worst(Policy):
    name, problems = "worst", ("maintenance",)

    def begin(self, context):
        return lambda state: (np.argmax(state.levels),)

@dataclass(frozen=True)
class Peek(Solver):
    name, problems = "peek", ("maintenance",)

    def solve(self, instance, context):
        return [worn.nonzero()[0][:1] for worn in instance.wears]
"""


def test_a_policy_may_use_numpy_and_a_solver_that_holds_the_episode_is_marked(cli):
    Path("solvers").mkdir()
    Path("solvers/mine.py").write_text(POLICIES)
    cli("run", "--solver", "worst", "--solver", "peek", "--problem", "maintenance", "--limit", 2)
    assert set(routebench.table().label) == {"worst", "peek (sees the future)"}
    Path("solvers/greedy.py").touch()
    refusal = cli("run", "--solver", "greedy", "--problem", "maintenance", status=2)
    assert "greedy is a built-in solver" in refusal.stderr


def test_an_entry_point(cli, monkeypatch):
    information = Path("site/theirs-1.dist-info")
    information.mkdir(parents=True)
    (information / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (information / "entry_points.txt").write_text("[routebench.solvers]\ntwo-opt = theirs:TwoOpt\n")
    shutil.copy(ROOT / "solvers/two_opt.py", "site/theirs.py")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))
    assert "2/2" in cli("run", "--solver", "two-opt", "--problem", "tsp20", "--limit", 2).stdout


def test_regress_fails_a_degraded_solver_and_names_it(cli, example):
    chosen = ["--solver", "two-opt", "--solver", "sweep"]
    assert "--update" in cli("regress", *chosen, status=2).stderr
    cli("regress", *chosen, "--update")
    assert cli("regress", *chosen).stdout.count("3 within") == 2
    assert "There are no results" in cli("table", status=2).stderr

    edit(example, "range(self.moves)", "range(3)")
    printed = cli("regress", *chosen, status=1).stdout
    assert "failed  two-opt" in printed
    assert "tsp20:seed=7/0: " in printed
    assert "ok      sweep" in printed
    edit(example, "tour.tolist()", "tour.tolist()[1:]")
    before = Path("results/regression.json").read_text()
    assert "infeasible" in cli("regress", *chosen, "--update", status=1).stdout
    assert Path("results/regression.json").read_text() == before


def test_the_committed_baseline_holds_no_gurobi_figure():
    costs = json.loads((ROOT / "results/regression.json").read_text())["costs"]
    assert "exact" in costs
    assert "gurobi" not in costs


PROGRAM = """
import sys, vrplib
instance = vrplib.read_instance(sys.argv[1])
assert sys.argv[3] == "1234", "not my seed"
vrplib.write_solution(sys.argv[2], [[k] for k in range(1, instance["dimension"])])
"""


def test_an_external_command():
    Path("my $olver.py").write_text(PROGRAM)
    spec = f"external:command={sys.executable} 'my $olver.py' {{instance}} {{solution}} {{seed}}"
    good, bad = routebench.run(spec, "vrp10", limit=1, seed=[1234, 2000]).itertuples()
    assert good.solution == [[k] for k in range(1, 11)]
    assert good.cpu_time > 0.03  # the program's own
    assert (bad.status, "not my seed" in bad.message) == ("error", True)
    for command, cause in [("nowhere {instance} {solution}", "no program"), ("true", "must hold")]:
        with pytest.raises(InputError, match=cause):
            routebench.run(f"external:command={command}", "vrp10")


def test_imported_solutions_are_checked_and_missing_ones_fail(cli):
    solves = routebench.run("savings", "vrp20", limit=3)
    cli("export", "--format", "solutions", "--output", "out")
    (folder,) = Path("out").glob("*/*")
    (folder / "1.sol").write_text("Route #1: 1 2\nCost 0.1\n")
    text = cli("import", folder, "--solver", "theirs", "--problem", "vrp20", "--limit", 4, status=1)
    assert "theirs (imported) !2/4" in " ".join(text.stdout.split())
    theirs = routebench.export().query("imported")
    assert theirs.status.tolist() == ["ok", "infeasible", "ok", "error"]
    assert theirs.cost.iloc[0] == solves.cost[0]
    assert theirs.wall_time.isna().all()

    command = ["import", folder, "--solver", "theirs", "--problem", "vrp20", "--limit", 1]
    cli(*command, "--seed", 2)
    assert routebench.table().query("imported").seeds.tolist() == [[2, 1234]]
    (folder / "0.sol").write_text("\n".join(f"Route #{k}: {k}" for k in range(1, 21)))
    assert "another solution for instance 0" in cli(*command, status=2).stderr


def test_an_experiment_file_runs_its_grid_and_names_what_it_skips(cli, monkeypatch):
    monkeypatch.setenv("ROUTEBENCH_CONCORDE", "nowhere")
    Path("mine.toml").write_text("""
        [[runs]]
        solvers = "hgs:population=4"
        problems = "vrp10"
        options = { iterations = [1, 2] }
        seeds = [1, 2]
        quick = { limit = 3 }
        [[runs]]
        solvers = ["concorde:via=program", "savings"]
        problems = "tsp10"
        [[runs]]
        solvers = "exact"
        problems = "vrp100"
        quick = "skip"
    """)
    messages = cli("reproduce", "mine.toml", "--quick").stderr
    assert routebench.table().total.tolist() == [6, 6]
    assert "Skipped concorde:via=program on tsp10: ROUTEBENCH_CONCORDE" in messages
    assert "Skipped savings on tsp10" in messages
    assert "Skipped exact on vrp100: too slow" in messages
    edit(Path("mine.toml"), "seeds", "seed")
    assert "unknown field `seed`" in cli("reproduce", "mine.toml", status=2).stderr


@pytest.mark.parametrize("name", shipped_experiments())
@pytest.mark.parametrize("quick", [False, True])
def test_shipped_experiments_name_real_solvers_and_problems(name, quick):
    requests, _ = read_experiment(name).requests(quick, Path())
    assert requests
    validate(requests, Execution(Path("results"), ""))
