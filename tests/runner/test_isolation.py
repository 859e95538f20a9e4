"""A solver's faults become counted failures, and the rest of the run goes on."""

import psutil
import pytest
from troublemakers import PROBLEM, Batched, Troublemaker, one_each, one_pair

import routebench
from routebench import InputError
from routebench.datasets import load_problem

VICTIM = load_problem(PROBLEM, 1, 1).cases[0].instance


def run(fault, **options):
    return routebench.run(Troublemaker(fault), PROBLEM, limit=3, workers=1, **options)


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        ("hang", "timeout", "killed after"),
        ("spin", "timeout", "killed after"),
        ("run_out", "timeout", "found nothing"),
        ("segfault", "error", "signal 11"),
        ("exit", "error", "exited with status 0: out of licences"),
        ("raise", "error", "KeyError: 'depot'"),
        ("decline", "error", "declined: not this one"),
        ("skip_customer", "infeasible", "customer 1 is not visited"),
        ("garbage", "infeasible", "not a list of routes"),
    ],
)
def test_a_fault_is_a_counted_failure(fault, status, cause):
    solves = run(fault, time_limit=0.1)
    assert solves.status.tolist() == ["ok", status, "ok"]
    assert cause in solves.message[1]
    assert solves.cost.isna().tolist() == [False, True, False]
    assert routebench.table()[["solved", "total", "failed"]].values.tolist() == [[2, 3, 1]]


def test_giving_up_early_is_no_timeout():
    assert run("give_up", time_limit=100).status[1] == "error"


def test_workers_are_only_as_many_as_fit_in_memory():
    half = psutil.virtual_memory().total // 2
    solves = routebench.run(Troublemaker(memory=half), PROBLEM, limit=4, workers=4)
    assert solves.workers.tolist() == [2] * 4


def test_a_hang_without_a_time_limit_ends_too(monkeypatch):
    monkeypatch.setattr("routebench.runner.pool.UNLIMITED_SECONDS", 1.0)
    assert run("hang").status.tolist() == ["ok", "timeout", "ok"]


def test_the_best_feasible_incumbent_survives_the_kill_and_is_marked_late():
    victim = run("hang_with_incumbents", time_limit=0.1).iloc[1]
    assert (victim.status, victim.solution) == ("ok", one_pair(VICTIM))
    costs = [VICTIM.cost(one_each(VICTIM)), VICTIM.cost(one_pair(VICTIM))]
    assert [cost for _, cost in victim.incumbents] == costs
    assert routebench.table().overruns[0] >= 1


def test_a_stream_of_incumbents_does_not_put_off_the_kill():
    assert "killed after" in run("report_for_ever", time_limit=0.1).message[1]


@pytest.mark.parametrize("fault", ["move_customers", "numpy"])
def test_the_cost_comes_from_the_runners_own_instance(fault):
    assert run(fault).cost[1] == VICTIM.cost(one_each(VICTIM))


def test_set_up_is_outside_the_time_limit():
    assert (run("slow_setup", time_limit=0.1).status == "ok").all()


def test_a_failed_set_up_stops_the_run_and_stores_no_solve():
    with pytest.raises(InputError, match="could not be set up: RuntimeError: no licence"):
        run("broken_setup")
    with pytest.raises(InputError, match="no results"):
        routebench.export()


def test_cpu_time_includes_child_programs():
    assert run("busy_child").cpu_time[1] >= 0.3


def test_a_batchs_time_is_divided_by_its_size():
    solves = routebench.run(Batched(), PROBLEM, limit=6)
    assert solves.batch_size.tolist() == [4, 4, 4, 4, 2, 2]
    assert solves.network_time.tolist() == [2, 2, 2, 2, 4, 4]
    assert solves.wall_time[:4].nunique() == 1
