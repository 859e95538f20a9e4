import json
from pathlib import Path

import msgspec
import pytest
import torch
from safetensors.torch import load_file, save_file

import routebench
from routebench import InputError
from routebench.datasets import load_problem
from routebench.solvers import Context
from routebench.solvers.dpdp.checkpoint import SHIPPED_WEIGHTS, Architecture, read_card
from routebench.solvers.dpdp.network import HeatmapNetwork, load_network
from routebench.solvers.dpdp.scores import heat_score
from routebench.solvers.dpdp.solver import DPDP
from routebench.training import dpdp_fit
from routebench.training.dpdp import Recipe, train_dpdp
from routebench.training.dpdp_calibration import Calibrating
from routebench.training.fitting import Fit, training_family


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
            Recipe(["vrp40", "uchoa8"], 6, None, 8, 1, "savings", calibration_steps=3),
            Path(name),
            Path("results"),
            1,
            "test",
        )
        network = load_network(path)
        return network.state_dict() | {"calibration": torch.from_numpy(network.calibration)}

    whole = train("whole")
    for state in Path("results/labels").glob("*.pt"):
        state.unlink()

    real_step, steps = Fit.advance, []

    def interrupted(fitting):
        steps.append(fitting.step)
        if len(steps) in (5, 12):
            raise KeyboardInterrupt
        return real_step(fitting)

    monkeypatch.setattr("routebench.training.fitting._SAVE_INTERVAL", 0)
    monkeypatch.setattr(Fit, "advance", interrupted)
    for _ in ("the fit", "the calibration"):
        with pytest.raises(KeyboardInterrupt):
            train("resumed")
    resumed = train("resumed")
    assert steps == [0, 1, 2, 3, 4, 4, 5, 6, 7, 0, 1, 2, 2]
    assert whole["calibration"].any()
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


def test_calibration_repairs_a_heat_that_misleads_the_search(monkeypatch):
    monkeypatch.setattr("routebench.training.dpdp_calibration._BEAM", 30)
    torch.set_num_threads(1)
    network = load_network(SHIPPED_WEIGHTS["cvrp"])
    network.calibration[:] = 0
    network.calibration[0, 4, 1] = 0.2  # makes long edges the hottest
    instances = [case.instance for case in load_problem("vrp50:split=validation", 0, 30).cases]

    def total():
        cost = 0
        for instance in instances:
            legs, heat = instance.distances.matrix(), network.heatmap(instance).heat
            score = heat_score(legs, heat, with_potential=True)
            cost += instance.cost(DPDP().search(instance, legs, heat, score, 30, Context()))
        return cost

    before = total()
    Calibrating(network, [training_family("vrp50")], 300, 0).run(Path("state.pt"))
    assert total() < 0.98 * before


def test_weights_without_a_calibration_load_and_can_be_given_one(cli):
    shipped = SHIPPED_WEIGHTS["cvrp"]
    fields = msgspec.to_builtins(read_card(shipped))
    del fields["calibration"]
    save_file(load_file(shipped), "plain", {"routebench.dpdp": json.dumps(fields)})
    plain = load_network(Path("plain"))
    (case,) = load_problem("vrp20", 0, 1).cases
    heat, chances = (one[1:, 1:] for one in plain.heatmap(case.instance))
    assert heat == pytest.approx(50 * chances / (49 * chances + 1), abs=1e-8)

    command = ["train", "dpdp", "--problem", "vrp60", "--start", "plain", "--steps", 0]
    assert "--calibration-steps" in cli(*command, status=2).stderr
    cli(*command, "--calibration-steps", 3, "--output", "tuned")
    tuned = load_network(Path("tuned"))
    assert tuned.calibration.any()
    assert torch.equal(tuned.head.weight, plain.head.weight)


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
