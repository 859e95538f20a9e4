"""What goes wrong around a run: the disk, permissions, paths and damaged files."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import routebench
from routebench import InputError
from routebench.solvers.dpdp.checkpoint import SHIPPED_WEIGHTS
from routebench.solvers.policies.learned import SHIPPED

ROOT = Path(__file__).parents[2]
ROUTEBENCH = [sys.executable, "-m", "routebench"]


def with_room_for(size, *arguments):
    """No file may grow past `size` bytes, so writing fails as on a full disk."""
    done = subprocess.run(
        [*ROUTEBENCH, *arguments],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    return done.stderr


def test_a_full_disk_loses_no_finished_solve_and_leaves_no_half_file(cli):
    command = ["run", "--solver", "threshold", "--problem", "maintenance", "--limit", "20"]
    message = with_room_for(6000, *command)
    assert "results/run-" in message
    assert "the same command resumes" in message
    kept = len(routebench.export())
    assert 0 < kept < 20
    assert f"{kept} of 20 already stored" in cli(*command).stderr
    assert "all.csv: File too large" in with_room_for(6000, "export", "--output", "all.csv")
    assert [path.name for path in Path().iterdir()] == ["results"]


def test_a_read_only_install_and_home(tmp_path, program):
    site, home = tmp_path / "site", tmp_path / "home"
    unwanted = shutil.ignore_patterns("__pycache__", "*.safetensors")
    shutil.copytree(ROOT / "routebench", site / "routebench", ignore=unwanted)
    home.mkdir()
    subprocess.run(["chmod", "-R", "a-w", site, home], check=True)
    # Permissions bind root only once it gives up the right to override them.
    bound = [program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert subprocess.run([*bound, "touch", home / "probe"], capture_output=True).returncode
    environment = {**os.environ, "PYTHONPATH": str(site), "HOME": str(home)}
    del environment["XDG_CACHE_HOME"]

    def run(*arguments):
        command = [
            *bound,
            *ROUTEBENCH,
            "run",
            "--solver",
            "savings",
            "--problem",
            "vrp20",
            *arguments,
        ]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    assert "100/100" in run("--workers", "1").stdout
    refused = run("--results", home / "results")
    assert (refused.returncode, refused.stderr) == (
        2,
        f"Error: {home}/results: Permission denied\n",
    )
    subprocess.run(["chmod", "-R", "u+w", site, home], check=True)


def test_paths_with_spaces_and_accents(cli, installed, monkeypatch):
    folder = Path("mes données (été)").absolute()
    folder.mkdir()
    shutil.copy(ROOT / "datasets/twelve.tsp", folder / "tournée à douze.tsp")
    monkeypatch.setenv("TMPDIR", str(folder))
    solvers = [installed(f"{name}:via=program").label for name in ("lkh", "concorde")]
    arguments = [word for solver in solvers for word in ("--solver", solver)]
    cli(
        "run", *arguments, "--problem", folder / "tournée à douze.tsp", "--results", folder / "ré s"
    )
    cli("plot", "routes", "--results", folder / "ré s", "--output", folder / "tracé.svg")
    assert routebench.export(results=folder / "ré s").cost.nunique() == 1


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-100], lambda data: b"", lambda data: data[::-1]]
)
@pytest.mark.parametrize(
    ("solver", "source", "problem"),
    [
        ("dpdp", SHIPPED_WEIGHTS["cvrp"], "vrp10"),
        ("dagger", SHIPPED / "dagger.safetensors", "dvrptw"),
    ],
)
def test_a_damaged_checkpoint_is_named_before_any_work(solver, source, problem, damage):
    Path("mine").write_bytes(damage(source.read_bytes()))
    with pytest.raises(InputError, match="mine is damaged"):
        routebench.run(f"{solver}:checkpoint=mine", problem, limit=1)
    assert not Path("results").exists()


def test_mutated_files_give_a_result_or_a_named_error():
    command = [sys.executable, ROOT / "tests/fuzzing.py", "60"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ("am:checkpoint=bundled,decode=sample", "tsp100"),
        ("dpdp:beam=20000", "vrp100"),
        ("exact", "tsp150"),
        ("exact", "atsp40"),
        ("gurobi:eliminate=false", "tsp60"),
        ("ortools", "tsp100"),
        ("hindsight", "maintenance:components=20,crews=4,horizon=40"),
    ],
)
def test_one_thread_takes_no_more_cpu_than_wall_time(installed, spec, problem):
    solves = routebench.run(installed(spec), problem, limit=2, workers=1, time_limit=0.5)
    assert solves.cpu_time.sum() <= 1.05 * solves.wall_time.sum() + 0.01
