"""The compiled search against brute force, and against the paper's method written plainly."""

from collections import defaultdict

import numpy as np
import pytest
from brute_force import all_routes, all_tours, cheapest
from hypothesis import given
from hypothesis import strategies as st

from routebench.errors import InputError
from routebench.problems import ATSP, CVRP, TSP, TSPTW, Distances, TimeWindows
from routebench.problems.walks import solution_from_walk
from routebench.solvers.dpdp import search
from routebench.solvers.dpdp.rules import make_rules
from routebench.solvers.dpdp.scores import cost_aware_score, cost_score, heat_score

UNLIMITED = 10**9
seeds = st.integers(0, 2**32 - 1)
scores = st.sampled_from(["paper", "cost", "cost-aware"])


def random_heat(random, nodes):
    heat = random.random((nodes, nodes)) ** 6 + 1e-9
    return np.maximum(heat, heat.T)


def walk(instance, heat, threshold, width, score="paper", dominance=True, threads=1):
    legs = instance.distances.matrix()
    scores = {
        "paper": lambda: heat_score(legs, heat, with_potential=True),
        "cost": lambda: cost_score(legs),
        "cost-aware": lambda: cost_aware_score(instance, legs, heat, heat),
    }
    rules = make_rules(instance, legs, scores[score](), heat > threshold, dominance)
    return search.beam_search(rules, width, threads).walk


def solve(instance, *arguments, **options):
    found = walk(instance, *arguments, **options)
    return found and instance.cost(solution_from_walk(instance, [0, *found]))


def random_cvrp(random, nodes):
    return CVRP(
        Distances(random.random((nodes, 2))), np.append(0, random.integers(1, 10, nodes - 1)), 25
    )


@given(seeds, st.integers(2, 7), st.integers(9, 30), st.booleans(), scores, st.booleans())
def test_an_unlimited_beam_is_exact_for_cvrp(seed, nodes, capacity, on_grid, score, dominance):
    random = np.random.default_rng(seed)
    # A small grid brings ties and equal points.
    points = random.integers(0, 3, (nodes, 2)) if on_grid else random.random((nodes, 2))
    instance = CVRP(Distances(points), np.append(0, random.integers(0, 10, nodes - 1)), capacity)
    found = solve(instance, random_heat(random, nodes), 0, UNLIMITED, score, dominance)
    assert found == pytest.approx(cheapest(instance, all_routes(nodes)))


@given(seeds, st.integers(2, 7), st.booleans(), scores)
def test_the_same_search_is_exact_for_tours(seed, nodes, asymmetric, score):
    random = np.random.default_rng(seed)
    instance = TSP(Distances(random.random((nodes, 2))))
    if asymmetric:
        instance = ATSP(Distances(random.random((nodes, nodes)), "explicit"))
    found = solve(instance, random_heat(random, nodes), 0, UNLIMITED, score)
    assert found == pytest.approx(cheapest(instance, all_tours(nodes)))


@given(seeds, st.integers(2, 7), st.sampled_from([12, 25, np.inf]), st.sampled_from([0.1, 1]))
def test_it_is_exact_with_windows_even_where_a_detour_is_quicker(seed, nodes, width, unit):
    random = np.random.default_rng(seed)
    legs = Distances((random.integers(0, 4, (nodes, nodes)) ** 2 * unit).round(1), "explicit")
    opens = np.append(3, random.integers(0, 25, nodes - 1))
    closes, service = np.append(2 * width + 10, opens[1:] + width), np.sign(np.arange(nodes))
    try:
        instance = TSPTW(
            legs, TimeWindows(*((t * unit).round(1) for t in (opens, closes, service)))
        )
    except InputError:
        return
    found = solve(instance, random_heat(random, nodes), 0, UNLIMITED)
    assert found == pytest.approx(cheapest(instance, all_tours(nodes)))


def plain_dpdp(instance, heat, threshold, width):
    """The paper's method with nothing incremental. A state is (cost, load, heat so far)."""
    d, q, n = instance.distances.matrix(), instance.demands, instance.nodes
    d = np.rint(d * 2**39) / 2**39  # exact sums, or rounding would decide ties
    h = heat * (1 - np.eye(n))
    weights = h.max(0) * (1 - 0.1 * (d[0] / d[0].max() - 0.5)) * h / h.sum(0)
    beam = {frozenset(range(1, n)): [(0, 0.0, 0, 0.0)]}
    for _ in range(n - 1):
        options = defaultdict(list)
        for left, members in beam.items():
            last, cost, _, warmth = min(members, key=lambda m: (m[1] + d[m[0], 0], -m[3]))
            for j in left:
                if last:
                    via = (cost + d[last, 0] + d[0, j], q[j], warmth + 0.1 * h[last, 0] * h[0, j])
                    options[left - {j}, j].append(via)
                options[left - {j}, j] += [
                    (c + d[i, j], load + q[j], w + h[i, j])
                    for i, c, load, w in members
                    if load + q[j] <= instance.capacity and (i == 0 or h[i, j] > threshold)
                ]
        scored = []
        for (left, j), states in options.items():
            potential = weights[list(left)][:, [0, *left]].sum()
            lightest = np.inf
            for cost, load, warmth in sorted(states, key=lambda s: (s[0], s[1], -s[2])):
                if load < lightest:
                    lightest = load
                    scored.append((warmth + potential, left, (j, cost, load, warmth)))
        beam = defaultdict(list)
        for _, left, member in sorted(scored, key=lambda entry: -entry[0])[:width]:
            beam[left].append(member)
    return min(cost + d[last, 0] for last, cost, _, _ in beam[frozenset()])


@pytest.mark.parametrize(
    ("nodes", "width", "threshold"),
    # 70 nodes span two rows of lanes; from a width of 32 the bound is guessed.
    [(12, 1, 0), (12, 5, 0.3), (25, 30, 0.01), (70, 8, 0.2), (16, 700, 0), (16, 700, 0.4)],
)
@pytest.mark.parametrize("seed", range(2))
def test_a_narrow_beam_keeps_exactly_the_states_of_the_papers_method(nodes, width, threshold, seed):
    random = np.random.default_rng(seed)
    instance, heat = random_cvrp(random, nodes), random_heat(random, nodes)
    expected = plain_dpdp(instance, heat, threshold, width)
    assert solve(instance, heat, threshold, width) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_shards_keep_the_same_states_on_any_number_of_threads(seed, monkeypatch):
    random = np.random.default_rng(seed)
    instance, heat = random_cvrp(random, 18), random_heat(random, 18)
    monkeypatch.setattr(search, "_SHARD_STATES", 10)
    assert walk(instance, heat, 0, 200, threads=3) == walk(instance, heat, 0, 200)
    assert solve(instance, heat, 0, 200) == pytest.approx(plain_dpdp(instance, heat, 0, 200))


def test_a_threshold_that_closes_every_edge_leaves_one_route_a_customer():
    random = np.random.default_rng(0)
    instance = CVRP(Distances(random.random((30, 2))), np.arange(30), 1000)
    found = solve(instance, np.full((30, 30), 0.5), threshold=1, width=300)
    assert found == pytest.approx(2 * instance.distances.matrix()[0].sum())
