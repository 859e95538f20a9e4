import json
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import torch
from awkward import cases

import routebench
from routebench import InputError
from routebench.datasets import load_problem
from routebench.problems import CVRP, Distances, loss_of
from routebench.solvers import Context, make_solver
from routebench.solvers.attention import decoding, states
from routebench.solvers.attention.batch import Batch
from routebench.solvers.attention.checkpoints import Card
from routebench.solvers.attention.loading import load_network, new_network
from routebench.training.fitting import save_weights

THEIR_NAMES = {"tsp": "tsp", "cvrp": "cvrp", "sdvrp": "sdvrp", "op": "op_dist"}
THEIR_NAMES |= {"pctsp": "pctsp_det", "spctsp": "pctsp_stoch"}
WAYS = ["decode=sample,samples=130", "decode=beam,samples=20", "multistart=true", "symmetry=true"]

torch.set_num_threads(1)


def instances(spec, count):
    return [case.instance for case in load_problem(spec, 0, count).cases]


def solve(spec, batch, seed=0):
    return make_solver(spec).prepared(batch).solve_batch(batch, Context(seed))


def losses(spec, batch):
    pairs = zip(batch, solve(spec, batch), strict=True)
    return np.array([loss_of(one.kind, one.cost(solution)) for one, solution in pairs])


def untrained(kind, model="attention"):
    torch.manual_seed(0)
    save_weights(
        new_network(model, kind).state_dict(), "am", Card(1, kind, model, {}), Path("untrained")
    )
    return "am:checkpoint=untrained"


def as_the_authors_write(kind, solution):
    if kind == "sdvrp":
        solution = [[customer for customer, _ in route] for route in solution]
    if kind in ("cvrp", "sdvrp"):
        return [node for route in solution for node in (0, *route)][1:]
    return solution if kind == "tsp" else [node for node in solution if node]


@pytest.mark.parametrize("size", [20, 100])
@pytest.mark.parametrize("kind", THEIR_NAMES)
def test_greedy_tours_equal_those_of_the_authors_code(shared, published, kind, size):
    golden = json.loads(
        (shared / f"golden/attention/greedy_{THEIR_NAMES[kind]}_{size}.json").read_text()
    )
    batch = instances(f"{kind}{size}", 64)
    solutions = solve("am", batch)
    same = [
        as_the_authors_write(kind, s) == t for s, t in zip(solutions, golden["tours"], strict=True)
    ]
    assert sum(same) >= 63
    costs = np.array([one.cost(solution) for one, solution in zip(batch, solutions, strict=True)])
    assert costs[same] == pytest.approx(np.abs(golden["cost"])[same], rel=1e-5)


@pytest.mark.parametrize("kind", ["tsp", "cvrp", "sdvrp", "op", "pctsp"])
def test_all_steps_scored_at_once_give_the_authors_likelihood(shared, published, kind):
    name = f"{THEIR_NAMES[kind]}_20"
    golden = json.loads((shared / f"golden/attention/greedy_{name}.json").read_text())
    state, views = states.start(Batch(instances(f"{kind}20", 8))), []
    decoder = load_network(published / name / "epoch-99.pt", kind).encode(state.features())
    walks = decoding.construct(decoder, state, decoding.greedy, views=views)
    likelihood = decoding.log_probabilities(decoder, views, walks).sum(-1)[:, 0]
    assert likelihood.tolist() == pytest.approx(golden["log_likelihood"][:8], abs=1e-3)


@pytest.mark.parametrize("kind", ["tsp", "cvrp", "sdvrp", "op", "pctsp"])
def test_searching_more_finds_better_solutions(published, kind):
    batch = instances(f"{kind}20", 32)
    greedy = losses("am", batch)
    for way in WAYS:
        found = losses(f"am:{way}", batch)
        assert found.mean() < greedy.mean(), way
        assert way.startswith("decode") or (found <= greedy + 1e-9).all(), way


@pytest.mark.parametrize("kind", THEIR_NAMES)
def test_any_weights_give_feasible_solutions_on_awkward_instances(kind):
    spec = untrained(kind)
    awkward = [one for one, _ in cases(kind).values() if not make_solver(spec).unsupported(one)]
    assert len(awkward) > 15
    for way in ["decode=greedy", *(WAYS if kind != "spctsp" else [])]:
        solver = make_solver(f"{spec},{way}").prepared(awkward)
        for instance in awkward:
            assert instance.cost(solver.solve(instance, Context())) >= 0


def test_a_load_that_float32_takes_for_a_fit_is_refused():
    instance = instances("vrp6", 1)[0]
    tight = CVRP(instance.distances, np.sign(instance.demands) * (10**9 + 1), 2 * 10**9)
    assert list(map(len, solve("am:checkpoint=bundled", [tight])[0])) == [1] * 6


@pytest.mark.parametrize("model", ["attention", "pointer"])
def test_a_beam_that_holds_every_tour_finds_the_optimum(model):
    batch = instances("tsp5", 3)
    optima = [min(one.cost(list(tour)) for tour in permutations(range(5))) for one in batch]
    found = losses(f"{untrained('tsp', model)},decode=beam,samples=200", batch)
    assert found == pytest.approx(optima)


@pytest.mark.parametrize("model", ["attention", "pointer"])
def test_samples_come_as_often_as_the_model_says(model):
    torch.manual_seed(1)
    network, draws, views = new_network(model, "tsp"), 20_000, []
    for parameter in network.parameters():
        parameter.data *= 2 if model == "pointer" else 1  # so that tours differ in probability
    state = states.start(Batch(instances("tsp4", 1)))
    decoder = network.encode(state.features())
    walks = decoding.construct(decoder, state, decoding.sampler(0), draws, views)
    chances = decoding.log_probabilities(decoder, views, walks).sum(-1).exp()[0].detach().numpy()
    _, firsts, counts = np.unique(walks[0].numpy(), axis=0, return_index=True, return_counts=True)
    assert chances[firsts].max() > 1.5 * chances[firsts].min()
    assert counts / draws == pytest.approx(chances[firsts], abs=0.01)


def test_samples_depend_on_the_seed_and_on_nothing_about_the_run():
    def run(results, options="", **settings):
        spec = f"am:checkpoint=bundled,decode=sample,samples=4{options}"
        return routebench.run(spec, "vrp50", results=results, **settings).solution.tolist()

    whole = run("a", limit=6, workers=1)
    assert run("b", ",memory=5", limit=3, offset=3, workers=2) == whole[3:]
    assert run("c", limit=6, workers=1, seed=1) != whole


@pytest.mark.parametrize("kind", THEIR_NAMES)
def test_the_units_of_a_file_do_not_matter(published, kind):
    def in_other_units(instance, length, prize):
        changes = {"distances": Distances(instance.distances.points * length - 7)}
        factors = dict.fromkeys(("max_length", "penalties"), length)
        factors |= dict.fromkeys(("prizes", "real_prizes", "min_prize"), prize)
        held = vars(instance).keys() & factors
        return replace(instance, **changes, **{f: getattr(instance, f) * factors[f] for f in held})

    batch = instances(f"{kind}20", 64)
    small, large = (
        [in_other_units(one, *units) for one in batch] for units in ((2**-6, 2**-9), (2**12, 2**7))
    )
    assert solve("am", small) == solve("am", large)
    assert losses("am", [in_other_units(one, 1, 1) for one in batch]).mean() == pytest.approx(
        losses("am", batch).mean(), rel=0.03
    )


def test_a_batch_keeps_to_the_memory_option():
    solves = routebench.run("am:checkpoint=bundled,memory=3", "tsp100", limit=7, workers=1)
    assert solves.batch_size.tolist() == [3] * 6 + [1]


@pytest.mark.parametrize(
    ("options", "problem", "cause"),
    [
        ("decode=sample", "spctsp20", "hidden prizes"),
        ("symmetry=true", "spctsp20", "hidden prizes"),
        ("decode=beam,samples=1M", "tsp100", "raise the option memory"),
        ("samples=5", "tsp20", "needs decode="),
        ("checkpoint=bundled", "op20", "for TSP and CVRP, not OP"),
        *[("device=cuda", "tsp20", "finds no GPU")] * (not torch.cuda.is_available()),
    ],
)
def test_what_it_cannot_do_is_refused_before_any_work(options, problem, cause):
    with pytest.raises(InputError, match=cause):
        routebench.run(f"am:{options}", problem, limit=1)


@pytest.mark.parametrize(("problem", "highest"), [("tsp20", 2.5), ("vrp20", 8)])
def test_the_bundled_weights_are_trained(problem, highest):
    assert routebench.run("am:checkpoint=bundled", problem, limit=500).gap.mean() < highest
