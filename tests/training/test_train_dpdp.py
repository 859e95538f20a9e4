from pathlib import Path

import pytest
import torch

import routebench
from routebench import InputError
from routebench.datasets import load_problem
from routebench.solvers.dpdp.checkpoint import Architecture, read_card
from routebench.solvers.dpdp.network import HeatmapNetwork, load_network
from routebench.training import dpdp_fit
from routebench.training.dpdp import Recipe, train_dpdp


def test_trained_weights_carry_their_provenance_and_solve(cli):
    cli(*["train", "dpdp", "--problem", "vrp10", "--labels", 8, "--label-time", 0.02, "--steps", 5])
    path = Path("weights/dpdp-vrp10.safetensors")
    provenance = read_card(path).provenance
    assert (provenance["labels"], provenance["steps"]) == (8, 5)
    assert provenance["instances"] == "vrp10:split=train"
    solves = routebench.run([f"dpdp:checkpoint={path}", "dpdp"], "vrp10", limit=1, workers=1)
    assert (solves.status == "ok").all()
    assert solves.weights.nunique() == 2
    assert len(routebench.table()) == 2  # the labels are not among the results
    further = Recipe(["vrp12"], 2, None, 1, 1, "savings", start=path)
    continued = train_dpdp(further, None, Path("results"), 1, "test")
    assert read_card(continued).provenance["start"]["steps"] == 5
    before, after = (load_network(file).head.weight for file in (path, continued))
    assert torch.allclose(before, after, atol=1e-3)
    assert "exists" in cli("train", "dpdp", "--problem", "vrp10", status=2).stderr


def test_an_interrupted_training_resumes_to_the_same_weights(monkeypatch):
    def train(name):
        path = train_dpdp(
            Recipe(["vrp10", "uchoa8"], 6, None, 8, 1, "savings"),
            Path(name),
            Path("results"),
            1,
            "test",
        )
        return load_network(path).state_dict()

    whole = train("whole")
    (state,) = Path("results/labels").glob("*.pt")
    state.unlink()

    real_step, steps = dpdp_fit.Fitting.train_step, []

    def interrupted_once(fitting):
        steps.append(fitting.step)
        if len(steps) == 5:
            raise KeyboardInterrupt
        return real_step(fitting)

    monkeypatch.setattr("routebench.training.fitting._SAVE_INTERVAL", 0)
    monkeypatch.setattr(dpdp_fit.Fitting, "train_step", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train("resumed")
    resumed = train("resumed")
    assert steps == [0, 1, 2, 3, 4, 4, 5, 6, 7]
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


@pytest.mark.parametrize(
    "problem", ["vrp20:split=train", "tsp20:split=train", "tsptw20:split=train"]
)
def test_training_lowers_the_loss_on_unseen_instances(problem):
    solves = routebench.run("dpdp:beam=1000,heat=distance", problem, limit=60)
    instances = [case.instance for case in load_problem(problem, 0, 60).cases]
    examples = list(zip(instances, solves.solution, strict=True))
    torch.set_num_threads(1)
    fitting = dpdp_fit.Fitting(
        HeatmapNetwork(instances[0].kind, Architecture(layers=3)), [examples[:50]], 60, 0
    )
    before = fitting.validation_loss(examples[50:])
    fitting.run(Path("state.pt"))
    assert fitting.validation_loss(examples[50:]) < 0.9 * before


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        ("vrp100:seed=7", "no split or seed"),
        ("atsp20", "are for CVRP"),
        ("tsp9 vrp9", "CVRP and TSP"),
    ],
)
def test_what_cannot_be_trained_is_refused(problem, cause):
    with pytest.raises(InputError, match=cause):
        train_dpdp(Recipe(problem.split(), 2, 1, 1, 1), None, Path("results"), 1, "test")
