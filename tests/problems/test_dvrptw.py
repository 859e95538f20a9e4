import json

import numpy as np
import pytest

from routebench import InputError
from routebench.datasets import load_problem
from routebench.datasets.references import shipped_references
from routebench.problems import Infeasible
from routebench.solvers.policies.dispatch.protocol import observation

CASES = ["6a265c9a-d1-n201-k13", "95acb866-d1-n201-k18", "cc05bba4-d1-n200-k15"]


def golden(shared, case):
    for path in sorted((shared / "golden" / "dynamic").glob(f"*{case}_seed*.json")):
        record = json.loads(path.read_text())
        file = shared / "instances" / "ortec" / "final" / f"{record['instance']}.txt"
        (loaded,) = load_problem(f"dvrptw:file={file},seed={record['seed']}").cases
        yield record, loaded.instance


@pytest.mark.parametrize("case", CASES)
def test_requests_observations_and_epoch_costs_are_the_competitions(shared, case):
    for record, episode in golden(shared, case):
        for new in record["new_requests"]:
            ours = episode.requests.where(episode.requests.arrivals == new["epoch"])
            assert ours.ids.tolist() == new["request_idx"]
            assert ours.places.tolist() == new["customer_idx"]
            assert np.stack((ours.opens, ours.closes), 1).tolist() == new["time_windows"]
        for policy in record["policies"].values():
            decisions = [[[k] for k in epoch["dispatched"]] for epoch in policy["epochs"]]
            states = episode.replay(decisions)
            for state, decision, epoch in zip(states, decisions, policy["epochs"], strict=True):
                seen = observation(state)
                assert seen["planning_starttime"] == epoch["planning_starttime"]
                for name, expected in epoch["observation"].items():
                    assert seen["epoch_instance"][name].tolist() == expected, name
                assert state.driving_time(decision) == epoch["cost"]
            assert episode.cost(decisions) == policy["total_cost"]


@pytest.mark.parametrize("case", CASES)
def test_published_routes_replay_to_their_totals(shared, case):
    ((record, episode),) = [pair for pair in golden(shared, case) if pair[0]["seed"] != 1]
    for replay in record["competition_replays"].values():
        assert episode.cost(list(replay["routes_by_epoch"].values())) == replay["total_cost"]


def test_final_cases_get_their_official_seed_and_published_hindsight(shared):
    folder = shared / "instances" / "ortec" / "final"
    cases = {case.name: case.instance for case in load_problem(f"dvrptw:file={folder}").cases}
    assert all(episode.digest in shipped_references() for episode in cases.values())
    episode = cases["ORTEC-VRPTW-ASYM-cc05bba4-d1-n200-k15@818"]
    assert shipped_references()[episode.digest].cost == 335589


def test_each_invalid_decision_is_named():
    episode = load_problem("dvrptw", 0, 1).cases[0].instance
    state = episode.start()
    while not state.must_dispatch.any():
        state = episode.step(state, [])
    waiting = state.waiting
    forced = [[k] for k in waiting.ids[state.must_dispatch].tolist()]
    late = int(waiting.ids[waiting.opens.argmax()])
    faults = {
        "not a list of routes": None,
        "not a list of node numbers": [[1.0]],
        "is empty": [*forced, []],
        "request 0 is not an open request": [[0]],
        "not an open request": [[int(episode.requests.ids[-1])]],
        "served twice": [*forced, forced[0]],
        "must be dispatched": forced[1:],
        "above the capacity": [waiting.ids.tolist()],
        "after its window closes": [[late, *forced[0]]],
    }
    assert episode.step(state, forced).number == state.number + 1
    for cause, decision in faults.items():
        with pytest.raises(Infeasible, match=f"epoch {state.number}.*{cause}"):
            episode.step(state, decision)
    with pytest.raises(Infeasible, match="stop before the end"):
        episode.cost([])


def test_a_generated_episode_depends_on_its_position_alone():
    first, later = load_problem("dvrptw", 0, 3), load_problem("dvrptw", 2, 1)
    assert first.cases[2].instance.digest == later.cases[0].instance.digest
    assert len({case.instance.digest for case in first.cases}) == 3
    assert not first.cases[0].instance.region.static.distances.symmetric
    assert first.cases[0].instance.digest in shipped_references()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("file=nowhere.txt", "no file or folder"),
        ("file={shared}/instances/tsplib/eil51.tsp", "needs a VRPTW"),
        ("file={shared}/instances/solomon/C101.txt", "whole seconds"),
        ("file={shared}/instances/ortec/train,split=validation", "do not apply"),
        ("candidates=1000", "5,000 requests"),
    ],
)
def test_what_cannot_be_an_episode_is_refused(shared, options, cause):
    with pytest.raises(InputError, match=cause):
        load_problem("dvrptw:" + options.format(shared=shared), 0, 5)
