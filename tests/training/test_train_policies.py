from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.stats import norm

import routebench
from routebench import InputError
from routebench.datasets.episodes import parse_episode_set
from routebench.solvers.policies.scoring import layers_digest, read_layers
from routebench.training.policies.loop import Learning
from routebench.training.policies.loss import fenchel_young_loss
from routebench.training.policies.maintenance import MaintenanceTask
from routebench.training.policies.recipe import Learner, Recipe, Update
from routebench.training.policies.train import train_policy

SETTING_B = "maintenance:components=3,failure_cost=50,horizon=40"


def train(learner, problem, name="w.safetensors", workers=1, **settings):
    recipe = Recipe(learner, problem, 1, **settings)
    return train_policy(recipe, Path(name), Path("results"), workers)


def test_the_gradient_is_the_mean_perturbed_choice_less_the_target():
    scores, target = torch.tensor([[-1.0, 0.0, 0.5]], requires_grad=True), torch.tensor([0, 1, 0.3])
    noise = np.random.default_rng(0).normal(size=(40_000, 1, 3))
    fenchel_young_loss(scores, target[None], lambda given: (given > 0, 0.0), noise).backward()
    assert scores.grad[0].numpy() == pytest.approx(
        norm.cdf([-1, 0, 0.5]) - target.numpy(), abs=0.01
    )


def test_coordination_learns_what_imitation_cannot():
    costs = {
        learner: read_layers(train(learner, SETTING_B, learner, rounds=12))[0].provenance
        for learner in Learner
    }
    optimum = 173.850891
    assert optimum <= costs["primal-dual"]["validation_cost"] < 1.02 * optimum
    assert min(costs[name]["validation_cost"] for name in ("imitation", "dagger")) > 2 * optimum
    assert len(Path("dagger.curve.csv").read_text().splitlines()) == 13


@pytest.mark.parametrize(
    ("learner", "update"),
    [(Learner.dagger, Update.replacing), *((Learner.primal_dual, update) for update in Update)],
)
def test_resuming_gives_the_same_weights(learner, update):
    problem = parse_episode_set(SETTING_B)
    task = MaintenanceTask(problem, ThreadPoolExecutor(1))
    tuning = replace(task.defaults, rounds=4, episodes=4, steps=5, update=update)
    whole, first, second = (Learning(learner, problem, task, tuning, 1) for _ in range(3))
    whole.run(Path("whole.pt"))
    first.advance(), first.advance(), first.save(Path("state.pt"))
    second.run(Path("state.pt"))
    assert np.array_equal(*(fit.state_dict()["layers"][0][0][0] for fit in (whole, second)))
    assert np.array_equal(whole.best_layers[0][0], second.best_layers[0][0])


@pytest.mark.parametrize("learner", Learner)
@pytest.mark.parametrize(
    "problem", ["dvrptw:customers=20,candidates=6", "maintenance:components=12,crews=3,horizon=6"]
)
def test_each_learner_gives_the_same_usable_weights_on_any_number_of_workers(
    learner, problem, monkeypatch
):
    monkeypatch.setattr("routebench.training.policies.maintenance._VALIDATION_STATES", 60)
    paths = []
    for workers in (1, 2):
        Path(str(workers)).mkdir()
        monkeypatch.chdir(str(workers))
        paths.append(train(learner, problem, "w", workers, rounds=2, episodes=3, steps=4).resolve())
    assert len({layers_digest(read_layers(path)[1]) for path in paths}) == 1
    if learner is Learner.dagger:
        solves = routebench.run(f"dagger:checkpoint={paths[0]}", problem, limit=1)
        assert solves.status.tolist() == ["ok"]


def test_a_small_plant_trains_on_first_use_and_is_cached(cli):
    command = [
        "run",
        "--solver",
        "primal-dual",
        "--problem",
        "maintenance:horizon=10",
        "--limit",
        5,
    ]
    assert "Training primal-dual" in cli(*command).stderr
    again = cli(*command).stderr
    assert "Training" not in again
    assert "5 of 5 already stored" in again


def test_weights_for_something_else_are_refused():
    path = train(Learner.dagger, "maintenance", rounds=1, steps=1)
    for solver, problem, cause in [
        ("dagger", "dvrptw", "are for maintenance"),
        ("imitation", "maintenance", "are from dagger"),
        ("dagger", "maintenance:levels=4", "another number of levels"),
    ]:
        with pytest.raises(InputError, match=cause):
            routebench.run(f"{solver}:checkpoint={path}", problem, limit=1)
    with pytest.raises(InputError, match="multistage problem"):
        train(Learner.dagger, "vrp20", "other")
    with pytest.raises(InputError, match="no split or seed"):
        train(Learner.dagger, "dvrptw:seed=3", "other")
