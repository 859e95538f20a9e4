from dataclasses import replace

import numpy as np
import pytest

import routebench
from routebench.datasets import load_problem
from routebench.problems import Infeasible, Maintenance, Plant
from routebench.problems import maintenance_values as values
from routebench.solvers import Context, make_solver
from routebench.solvers.policies.maintenance.foresight import Flows
from routebench.solvers.policies.maintenance.rules import top_k

PLANTS = [Plant(), Plant(3, 1, 3, 0.2, 50, 3, 40), Plant(4, 1, 4, 0.4, 100, 3, 40)]
WEARS = np.array([(1, 1), (1, 1), (0, 1), (1, 0), (1, 1), (0, 0), (1, 1), (1, 1)], bool)


def expected(spec, plant):
    episode = Maintenance.drawn(plant, [0])
    return make_solver(spec).for_instance(episode).exact_facts(episode)["expected_cost"]


@pytest.mark.parametrize(
    ("plant", "optimum", "all_new", "all_failed", "greedy", "failed_only", "never"),
    [
        (PLANTS[0], 92.438738, 80.945822, 115.355218, 93.748805, 199.914875, 1500.000014),
        (PLANTS[1], 173.850891, 91.797779, 397.378835, 175.303402, 664.471531, 5250.431999),
        (PLANTS[2], 360.464083, 149.591824, 1158.387302, 590.197756, 2336.970572, 14500.000145),
    ],
)
def test_exact_values(plant, optimum, all_new, all_failed, greedy, failed_only, never):
    first = values.state_space(plant).first_values(values.optimal_table(plant))
    assert [first.mean(), first[0], first[-1]] == pytest.approx([optimum, all_new, all_failed])
    specs = ["exact", "greedy", f"threshold:level={plant.levels}", "threshold:level=50"]
    costs = [expected(spec, plant) for spec in specs]
    assert costs == pytest.approx([optimum, greedy, failed_only, never])


@pytest.mark.parametrize(("level", "best", "idle_first"), [(1, 15, 22), (2, 25, 42), (3, 45, 62)])
def test_anticipative_values(level, best, idle_first):
    episode = Maintenance(Plant(horizon=8), np.full(2, level), WEARS)
    space = values.state_space(episode.plant)
    table = space.costs_to_go(WEARS[None])[0]
    (costs,) = space.action_costs(table, np.zeros(1, int), space.index([[level, level]]))
    assert (costs.min(), costs[0]) == (best, idle_first)
    assert episode.cost(space.best_decisions(table, episode)) == best


@pytest.mark.parametrize("unit", [1, 2**-30])
def test_the_milp_equals_the_dynamic_programme(unit):
    plant = replace(PLANTS[2], failure_cost=100 * unit, repair_cost=3 * unit)
    for seed in range(6):
        episode = Maintenance.drawn(replace(plant, crews=1 + seed % 2, horizon=20), [seed])
        by_flows = Flows(episode, episode.start(), 20, whole=True).solve() > 0.5
        by_table = make_solver("hindsight").for_instance(episode).solve(episode, Context())
        assert episode.cost([row.nonzero()[0].tolist() for row in by_flows]) == episode.cost(
            by_table
        )


def test_simulation_agrees_with_exact_evaluation_and_hindsight_bounds_every_policy():
    solves = routebench.run(["greedy", "exact", "hindsight"], "maintenance", limit=400, workers=1)
    costs = solves.pivot(index="instance", columns="solver", values="cost")
    assert abs(costs.greedy.mean() - 93.7488) < 3 * costs.greedy.sem()
    assert (costs.hindsight <= costs.min(axis=1)).all()
    table = routebench.table().set_index("solver")
    assert table.gap["exact"] == 0
    assert table.gap["greedy"] == pytest.approx(100 * (costs.greedy.sum() / costs.exact.sum() - 1))
    assert table.expected_gap["greedy"] == pytest.approx(1.417, abs=1e-3)


def test_a_large_plant_has_hindsight_but_no_exact_policy(cli):
    problem = "maintenance:components=20,crews=4,horizon=10"
    assert "too many" in cli("run", "--solver", "exact", "--problem", problem, status=2).stderr
    named = cli("run", "--solver", "dagger", "--problem", problem, status=2).stderr
    assert f"routebench train dagger --problem {problem}" in named
    solves = routebench.run(["hindsight", "threshold"], problem, limit=3, workers=1)
    costs = solves.pivot(index="instance", columns="solver", values="cost")
    assert (costs.hindsight < costs.threshold).all()


@pytest.mark.parametrize(
    ("decision", "cause"),
    [(0, "not a list"), ([0, 1, 2], "too many"), ([3], "not a component"), ([1, 1], "twice")],
)
def test_each_invalid_decision_is_named(decision, cause):
    episode = load_problem("maintenance:components=3,crews=2", 0, 1).cases[0].instance
    with pytest.raises(Infeasible, match=cause):
        episode.cost([decision])


def test_top_k_takes_only_positive_scores_and_the_first_of_equals():
    chosen = top_k(np.array([[1.0, 3, 1, 1], [0, -1, 2, 0]]), 2)
    assert chosen.tolist() == [[True, True, False, False], [False, False, True, False]]
