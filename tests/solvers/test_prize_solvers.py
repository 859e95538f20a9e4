import json
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from brute_force import best_prize_cost
from hypothesis import given
from hypothesis import strategies as st

import routebench
from routebench.datasets import load_problem
from routebench.problems import OP, PCTSP, Distances
from routebench.solvers import Context, make_solver
from routebench.solvers.classical.exact.prize_formulation import PrizeFormulation


def instances(spec, count):
    return [case.instance for case in load_problem(spec, 0, count).cases]


@pytest.mark.parametrize("spec", ["exact", "gurobi"])
@given(seed=st.integers(0, 10**6), nodes=st.integers(2, 9), is_op=st.booleans())
def test_the_optimum_is_found_from_a_poor_start(spec, seed, nodes, is_op):
    """Without the local search's tour, which is nearly always optimal at this size."""
    pytest.importorskip("gurobipy" if spec == "gurobi" else "highspy")
    random = np.random.default_rng(seed)
    distances = Distances(random.random((nodes, 2)) * 10, "nearest" if seed % 2 else "exact")
    prizes, penalties = random.integers(0, 9, (2, nodes))
    limit = random.integers(0, 30)
    instance = OP(distances, prizes, limit) if is_op else PCTSP(distances, prizes, penalties, limit)
    context = Context()
    with pytest.MonkeyPatch.context() as patch:
        poor = [0] if is_op else list(range(nodes))
        patch.setattr(PrizeFormulation, "first_solution", lambda *_: poor)
        cost = instance.cost(make_solver(spec).solve(instance, context))
    assert cost == pytest.approx(best_prize_cost(instance))
    assert context.details == {"optimal": True, "bound": cost}


@pytest.mark.parametrize("name", ["op20", "op20:prize=unif", "pctsp20"])
def test_ils_is_within_half_a_percent_of_the_optimum(name):
    routebench.run("ils", name, limit=50)
    (row,) = routebench.table().query("not published").itertuples()
    assert row.reference.startswith("optimum")
    assert -1e-9 <= row.gap <= 0.5


def test_a_stopped_exact_solve_of_op_has_an_upper_bound():
    (solve,) = routebench.run("exact", "op100", limit=1, time_limit=0.05).itertuples()
    assert not solve.optimal
    assert solve.cost <= solve.reference_cost + 1e-9 < solve.bound


@pytest.mark.parametrize("prize", ["dist", "const", "unif"])
@pytest.mark.parametrize("size", [20, 100])
def test_tsiligirides_equals_the_authors_code(shared, prize, size):
    golden = json.loads((shared / "golden/attention/classical_first64.json").read_text())
    solver = make_solver("tsiligirides")
    costs = [i.cost(solver.solve(i, Context())) for i in instances(f"op{size}:prize={prize}", 64)]
    assert costs == pytest.approx(golden[f"op_{prize}{size}"]["tsili_greedy_prize"], abs=1e-4)


def test_a_larger_prize_ranks_first_and_its_shortfall_is_positive(cli):
    routebench.run(["tsiligirides", "tsiligirides:decode=sample", "ils"], "op50", limit=5)
    rows = routebench.table().query("not published")
    assert rows.solver.tolist() == ["ils", "tsiligirides:decode=sample", "tsiligirides"]
    solves = routebench.export()
    assert np.allclose(solves.gap, 100 * (1 - solves.cost / solves.reference_cost))
    for curve in solves.query("solver == 'ils'").incumbents:
        assert [cost for _, cost in curve] == sorted({cost for _, cost in curve})
    assert "1 - cost / reference" in cli("table").stdout


def test_the_gap_of_policies_is_a_ratio_of_means_and_hindsight_is_marked(cli):
    solves = routebench.run(["reopt", "hindsight"], "spctsp20", limit=10).query("solver == 'reopt'")
    rows = routebench.table().set_index("solver")
    assert rows.gap["reopt"] == pytest.approx(
        100 * (solves.cost.mean() / solves.reference_cost.mean() - 1)
    )
    assert rows.gap["hindsight"] == pytest.approx(0, abs=1e-7)
    assert rows.hindsight["hindsight"] and not rows.hindsight["reopt"]
    assert "sees the future" in cli("table").stdout


def test_planning_again_pays():
    def mean_cost(spec):
        solver = make_solver(spec)
        cases = instances("spctsp20:split=validation", 60)
        return fmean(case.cost(solver.solve(case, Context())) for case in cases)

    assert mean_cost("reopt:drive=half,iterations=100") < mean_cost(
        "reopt:drive=all,iterations=100"
    )


@pytest.mark.parametrize(
    "spec", ["am", *(f"reopt:drive={part},iterations=50" for part in ("all", "half", "first"))]
)
def test_unrevealed_prizes_change_no_earlier_decision(spec, request):
    if spec == "am":
        request.getfixturevalue("published")
    episodes, random, changed = instances("spctsp20", 6), np.random.default_rng(0), 0
    solver = make_solver(spec).prepared(episodes)
    for episode in episodes:
        decisions = solver.solve(episode, Context())
        for known in range(0, len(decisions), 2):
            real = episode.prizes * random.random(episode.nodes) * random.choice([0.5, 8])
            real[decisions[:known]] = episode.real_prizes[decisions[:known]]
            other = solver.solve(replace(episode, real_prizes=real), Context())
            assert other[: known + 1] == decisions[: known + 1]
            changed += other != decisions
    assert changed  # what it does see matters
