"""Finished work is kept, whatever happens to the run."""

import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest
from troublemakers import PROBLEM, Troublemaker

import routebench
from routebench.runner.store import read_results


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start_run(solver, **options):
    """A run in a script with no `__main__` guard, as users write them."""
    script = (
        f"import sys; sys.path.append({str(Path(__file__).parent.parent)!r})\n"
        "import routebench; from troublemakers import Troublemaker\n"
        f"routebench.run({solver!r}, {PROBLEM!r}, **{options!r})"
    )
    Path("script.py").write_text(script)
    return psutil.Popen([sys.executable, "script.py"])


def stored():
    return read_results(Path("results")).solves


def test_sigkill_keeps_finished_solves_and_leaves_nothing_behind(tmp_path):
    log, cure, pids = tmp_path / "log", tmp_path / "cure", tmp_path / "log.pids"
    solver = Troublemaker("hang_with_child", str(cure), pause=0.05, log=str(log))
    runner = start_run(solver, limit=30, workers=2)
    wait_until(lambda: pids.exists() and pids.read_text() and len(stored()) >= 5)
    descendants = runner.children(recursive=True)
    worker, child, scratch = pids.read_text().split(" ", 2)
    assert {int(worker), int(child)} <= {process.pid for process in descendants}
    runner.kill()
    runner.wait()
    wait_until(lambda: all(map(is_gone, descendants)) and not Path(scratch).exists())

    finished = {solve.digest for solve in stored()}
    cure.touch()
    solves = routebench.run(solver, PROBLEM, limit=30, workers=2)
    assert solves.status.tolist() == ["ok"] * 30
    calls = Counter(log.read_text().split())
    assert {calls[digest] for digest in finished} == {1}


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_says_how_to_resume(interrupt):
    arguments = ["run", "--solver", "hgs", "--problem", "vrp20", "--time-limit", "0.1"]
    runner = psutil.Popen(
        [sys.executable, "-m", "routebench", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(stored)
    descendants = runner.children(recursive=True)
    runner.send_signal(interrupt)
    assert "the same command resumes" in runner.communicate()[1]
    assert runner.returncode == 130
    wait_until(lambda: all(map(is_gone, descendants)))


def test_two_runs_into_one_folder_lose_nothing():
    solver = Troublemaker(pause=0.01)
    other = start_run(solver, limit=120, workers=2)
    wait_until(stored)
    routebench.run(solver, PROBLEM, offset=80, limit=120, workers=2)
    assert other.wait() == 0
    assert routebench.export().instance.tolist() == [str(k) for k in range(200)]


def test_failures_are_repeated_only_on_request_and_the_retry_is_counted(tmp_path):
    solver = Troublemaker("raise", cure=str(tmp_path / "cure"))
    routebench.run(solver, PROBLEM, limit=3)
    (tmp_path / "cure").touch()
    assert routebench.run(solver, PROBLEM, limit=3).status[1] == "error"
    solves = routebench.run(solver, PROBLEM, limit=3, retry_failed=True)
    assert (solves.status.tolist(), solves.attempts.tolist()) == (["ok"] * 3, [1, 2, 1])
    assert routebench.table()[["solved", "retries"]].values.tolist() == [[3, 1]]


def test_only_what_identifies_a_solve_makes_it_run_again(tmp_path):
    log = tmp_path / "log"

    def calls_after(**options):
        routebench.run(Troublemaker(log=str(log)), PROBLEM, limit=1, **options)
        return len(log.read_text().split())

    changes = [{}, {"workers": 1}, {"seed": 5}, {"time_limit": 1}, {"time_limit": 1.0}]
    assert [calls_after(**change) for change in [*changes, {"threads": 2}]] == [1, 1, 2, 3, 3, 4]
    assert sorted(routebench.table().total) == [1, 1, 2]


@pytest.mark.parametrize("solver", ["hgs:iterations=30", "dpdp:beam=200"])
def test_solutions_do_not_depend_on_the_number_of_workers(solver):
    one, three = (
        routebench.run(solver, "vrp50", limit=6, workers=workers, results=f"r{workers}")
        for workers in (1, 3)
    )
    assert (one.status == "ok").all()
    assert one.solution.tolist() == three.solution.tolist()
