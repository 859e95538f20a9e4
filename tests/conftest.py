import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from routebench import InputError
from routebench.datasets import Case, ProblemSet
from routebench.runner.messages import Settings
from routebench.runner.run import Execution, run_solvers
from routebench.solvers import make_solver

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent

# What `make test-solvers` builds is found as a user's own installation would be.
BUILT = ROOT / ".solvers"
os.environ["PATH"] = f"{BUILT}{os.pathsep}{os.environ['PATH']}"
sys.path.append(str(BUILT / "pyconcorde"))


@pytest.fixture
def installed():
    """Makes a solver from its spec, or skips the test if its back end is missing."""

    def make(spec):
        solver = make_solver(spec)
        try:
            solver.backend()
        except InputError as error:
            pytest.skip(str(error))
        return solver

    return make


@pytest.fixture
def solve_all(installed, tmp_path, monkeypatch):
    """Runs a solver on named instances through the runner; gives the records by name."""
    monkeypatch.setattr("routebench.runner.pool.UNLIMITED_SECONDS", 60.0)

    def solve(spec, instances, time_limit=None):
        problem = ProblemSet("cases", [Case(name, case) for name, case in instances.items()])
        settings = Settings(seed=1, time_limit=time_limit, threads=1)
        found = run_solvers(
            [installed(spec)], [problem], [settings], Execution(tmp_path / "store", "test", 1)
        )
        return {record.instance: record for record in found.solves}

    return solve


@pytest.fixture
def program():
    """Finds a program that only tests need, or skips the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name}")


@pytest.fixture
def shared():
    """The folder of reference material beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference material in ../shared")
    return folder


@pytest.fixture
def published(shared, monkeypatch):
    """Makes the authors' checkpoints the default weights, and gives their folder."""
    monkeypatch.setenv("ROUTEBENCH_CHECKPOINTS", str(shared / "checkpoints"))
    return shared / "checkpoints" / "pretrained"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Every test starts in an empty folder, as a new user does."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("ROUTEBENCH_CHECKPOINTS", str(tmp_path / "none"))  # so none is downloaded
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path


@pytest.fixture
def cli():
    """Runs the real program, and checks its exit status and that it shows no traceback."""

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "routebench", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("ROUTEBENCH_FORBID_SKIPS"):
        report.outcome = "failed"
    return report
