import csv
from dataclasses import replace
from pathlib import Path

import pytest
import safetensors.torch
import torch

import routebench
from routebench import InputError
from routebench.datasets.named_sets import parse_named_set
from routebench.solvers.attention.checkpoints import Card
from routebench.solvers.weights_file import read_card
from routebench.training import am_fit
from routebench.training.am import train_am
from routebench.training.am_baselines import wins
from routebench.training.am_recipe import BaselineName, Model, Recipe

SHORT = Recipe("tsp6", steps=7, batch_size=8, epoch_steps=2)


@pytest.fixture(autouse=True)
def quick_validation(monkeypatch):
    monkeypatch.setattr(am_fit, "_VALIDATION_INSTANCES", 100)
    torch.set_num_threads(1)


def test_trained_weights_carry_their_provenance_and_solve(cli):
    command = ["train", "am", "--problem", "op8", "--steps", 5, "--epoch-steps", 2]
    cli(*command, "--batch-size", 8, "--workers", 1)
    card = read_card(Path("weights/am-op8.safetensors"), "am", Card)
    assert (card.problem, card.provenance["steps"]) == ("op", 5)
    curve = list(csv.DictReader(Path("weights/am-op8.curve.csv").read_text().splitlines()))
    assert [point["step"] for point in curve] == ["2", "4", "5"]
    spec = "am:checkpoint=weights/am-op8.safetensors"
    solves = routebench.run(spec, "op8:split=validation", limit=1000, workers=1)
    assert solves.cost.mean() == pytest.approx(float(curve[-1]["validation_cost"]), rel=1e-3)
    assert "exists" in cli(*command, status=2).stderr


@pytest.mark.parametrize("baseline", BaselineName)
def test_an_interrupted_training_resumes_to_the_same_weights(baseline, monkeypatch):
    def train(name):
        path = train_am(replace(SHORT, baseline=baseline), Path(name, "am"), Path(name), 1)
        curve = path.with_suffix(".curve.csv").read_text().splitlines()
        return safetensors.torch.load_file(path), [line.split(",")[3:] for line in curve]

    whole, whole_curve = train("whole")
    real_step, steps = am_fit.Reinforce.train_step, []

    def interrupted_twice(fit):
        steps.append(fit.step)
        if len(steps) in (2, 7):  # in the warm-up, and once there is a frozen copy
            raise KeyboardInterrupt
        return real_step(fit)

    monkeypatch.setattr("routebench.training.fitting._SAVE_INTERVAL", 0)
    monkeypatch.setattr(am_fit.Reinforce, "train_step", interrupted_twice)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train("resumed")
    resumed, resumed_curve = train("resumed")
    assert steps == [0, 1, 1, 2, 3, 4, 5, 5, 6]
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    assert resumed_curve == whole_curve


@pytest.mark.parametrize(
    "changes",
    [
        *({"baseline": baseline} for baseline in BaselineName),
        {"model": Model.pointer, "learning_rate": 3e-3, "steps": 150},
        *({"problem": f"{family}10"} for family in ("vrp", "sdvrp", "op", "pctsp", "spctsp")),
    ],
    ids=str,
)
def test_training_improves_the_sampled_solutions(changes):
    recipe = replace(Recipe("tsp10", steps=60, batch_size=32, epoch_steps=10), **changes)
    fit = am_fit.Reinforce(recipe, parse_named_set(recipe.problem))
    while fit.step < fit.steps:
        fit.advance()
    ratio = fit.curve[-1].train_cost / fit.curve[0].train_cost
    assert ratio > 1.04 if fit.kind == "op" else ratio < 0.96


def test_the_frozen_copy_is_replaced_only_on_a_significant_win():
    generator = torch.Generator().manual_seed(0)
    others = 5 + torch.randn(400, generator=generator)
    noise = 0.1 * torch.randn(400, generator=generator)
    noise -= noise.mean()  # its standard error is 0.005
    assert wins(others + noise - 0.01, others)  # far below the spread of the instances
    assert not wins(others + noise - 0.007, others)
    assert not wins(others + noise + 0.01, others)
    assert not wins(others, others)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"problem": "tsp20:split=validation"}, "no split or seed"),
        ({"problem": "tsptw20"}, "not TSPTW"),
        ({"problem": "vrp20", "model": Model.pointer}, "is for TSP"),
        ({"steps": 0}, "--steps"),
        ({"rollouts": 4}, "--baseline shared"),
        ({"batch_size": 10**9}, "Lower --batch-size"),
    ],
)
def test_what_cannot_be_trained_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        train_am(replace(SHORT, **changes), None, Path("results"), 1)
