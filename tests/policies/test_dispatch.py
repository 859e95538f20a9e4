import sys
import time
from dataclasses import dataclass, replace
from itertools import permutations, product
from pathlib import Path

import numpy as np
import pytest

import routebench
from routebench.datasets import load_problem
from routebench.problems import Infeasible
from routebench.solvers import Context, make_solver
from routebench.solvers.interface import TooLate
from routebench.solvers.policies.dispatch.baselines import served
from routebench.solvers.policies.dispatch.planning import knowing_the_future
from routebench.solvers.policies.dispatch.routing import route
from routebench.solvers.policies.roll_out import Policy

SMALL = "dvrptw:customers=40,candidates=15"
POLICIES = ["greedy", "lazy", "random", "rolling-horizon", "monte-carlo:futures=3", "imitation"]


def episodes(problem, count):
    return [case.instance for case in load_problem(problem, 0, count).cases]


def partitions(items):
    if not items:
        yield []
    for rest in partitions(items[1:]) if items else ():
        yield [[items[0]], *rest]
        for k in range(len(rest)):
            yield [*rest[:k], [items[0], *rest[k]], *rest[k + 1 :]]


def least_driving(state, ids):
    """By enumeration, with only the environment's own checker."""

    def length(stops):
        alone = state._replace(waiting=state.waiting.where(np.isin(state.waiting.ids, stops)))
        try:
            return alone.driving_time([list(stops)])
        except Infeasible:
            return np.inf

    return min(sum(min(map(length, permutations(one))) for one in part) for part in partitions(ids))


def last_but_one(episode):
    state = episode.start()
    while state.number < episode.region.epochs[-1] - 1:
        state = episode.step(state, [[k] for k in state.waiting.ids.tolist()])
    return state


@pytest.mark.parametrize("router", ["pyvrp", "ruin"])
def test_the_prize_collecting_solve_equals_enumeration(router):
    for seed, episode in enumerate(episodes("dvrptw:customers=20,candidates=5", 5)):
        state = last_but_one(episode)
        prizes = np.random.default_rng(seed).integers(0, 3000, len(state.waiting.ids)) * 1.0
        best = max(
            prizes[chosen].sum() - least_driving(state, state.waiting.ids[chosen].tolist())
            for chosen in map(np.array, product([False, True], repeat=len(prizes)))
            if (chosen >= state.must_dispatch).all()
        )
        routes = route(state, prizes, router, 200, seed)
        assert prizes[served(state, routes)].sum() - state.driving_time(routes) == best


@pytest.mark.parametrize("kappa", [0, 1])
def test_the_anticipative_solve_equals_enumeration(kappa):
    for seed, episode in enumerate(episodes("dvrptw:customers=20,candidates=4", 5)):
        state = last_but_one(episode)
        ids = state.waiting.ids
        prizes = kappa * np.random.default_rng(seed).integers(-1000, 3000, len(ids)) * 1.0

        def value(chosen, now, later=None, state=state, episode=episode, prizes=prizes):
            last = episode.step(state, [[k] for k in state.waiting.ids[chosen].tolist()])
            rest = (
                last.driving_time(later)
                if later
                else least_driving(last, last.waiting.ids.tolist())
            )
            return (1 + kappa) * now + rest - prizes[chosen].sum()

        best = min(
            value(chosen, least_driving(state, ids[chosen].tolist()))
            for chosen in map(np.array, product([False, True], repeat=len(ids)))
            if (chosen >= state.must_dispatch).all()
        )
        model = knowing_the_future(episode, state)
        now, later = model.search(500, seed, prizes if kappa else None, 1 + kappa).by_epoch
        assert value(served(state, now), state.driving_time(now), later) == best


@pytest.mark.parametrize("spec", POLICIES)
def test_a_policy_cannot_see_the_future(spec):
    (episode,) = episodes(SMALL, 1)
    is_past = episode.requests.arrivals <= episode.region.epochs[2]
    other = replace(episode, requests=episode.requests.where(is_past))
    solver = replace(make_solver(spec), iterations=20)
    first, second = (solver.solve(one, Context()) for one in (episode, other))
    assert first[:3] == second[:3]
    assert episode.cost(first) > other.cost(second)


def test_the_policies_rank_as_expected():
    names = ["greedy", "lazy", "rolling-horizon", "imitation", "dagger", "primal-dual"]
    specs = [f"{name}:router=ruin,iterations=20" for name in names]
    cost = {
        spec.partition(":")[0]: sum(
            one.cost(make_solver(spec).for_instance(one).solve(one, Context()))
            for one in episodes("dvrptw:split=validation", 2)
        )
        for spec in [*specs, "hindsight:iterations=200"]
    }
    for name in names[2:]:
        assert cost["hindsight"] < cost[name] < 0.95 * cost["greedy"] < cost["lazy"], name


def test_the_time_limit_is_for_each_epoch(cli):
    done = cli("run", "--solver", "greedy", "--problem", SMALL, "--limit", 1, "--time-limit", 0.3)
    assert "0.3 s an epoch" in done.stdout
    (solve,) = routebench.export().itertuples()
    assert solve.wall_time > 0.25 * solve.details["stages"]


def test_a_late_decision_fails():
    @dataclass(frozen=True)
    class Slow(Policy):
        def begin(self, context):
            return lambda state: time.sleep(0.7) or []

    (episode,) = episodes(SMALL, 1)
    with pytest.raises(TooLate, match=r"epoch \d took .* the limit is 0.1 s"):
        Slow().solve(episode, Context(time_limit=0.1 * episode.budgets))


ENTRY = """
import json, sys, time

def ask(action, data=None):
    print(json.dumps({"action": action, "data": data}), flush=True)
    return json.loads(input())

time.sleep(6 * (sys.argv[1] == "slow-start"))
fault, reply, total = sys.argv[1], ask("reset"), 0
assert len(reply["info"]["dynamic_context"]["coords"]) == 41 and reply["info"]["epoch_tlim"] == 0.5
while reply["observation"]:
    ids = reply["observation"]["epoch_instance"]["request_idx"][1:]
    time.sleep(60 * (fault == "hang"))
    if fault == "chatter":
        print("solving...", flush=True)
    assert fault != "crash", "out of luck"
    reply = ask("step", [[k] for k in ids] * (2 if fault == "twice" else 1))
    total -= reply["reward"]
open("total", "w").write(str(total))
"""


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        ("slow-start", "ok", None),
        ("hang", "timeout", "no answer"),
        ("chatter", "error", "logs go to stderr"),
        ("crash", "error", "out of luck"),
        ("twice", "infeasible", "served twice"),
    ],
)
def test_a_program_that_speaks_the_protocol(fault, status, cause):
    Path("my entry.py").write_text(ENTRY)
    spec = f"protocol:command={sys.executable} 'my entry.py' {fault}"
    (solve,) = routebench.run(spec, SMALL, limit=1, time_limit=0.5).itertuples()
    assert solve.status == status, solve.message
    assert cause in solve.message if cause else solve.cost == int(Path("total").read_text())
