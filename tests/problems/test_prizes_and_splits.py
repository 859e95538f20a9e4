import numpy as np
import pytest

from routebench import InputError
from routebench.problems import OP, PCTSP, SDVRP, SPCTSP, Distances, Infeasible

# A 3 by 4 rectangle, with the depot in one corner.
CORNERS = Distances(np.array([[0, 0], [3, 0], [3, 4], [0, 4]]))
PRIZES, PENALTIES = np.array([0, 0.5, 0.25, 0.5]), np.array([0, 1, 2, 4])

SPLIT = SDVRP(CORNERS, np.array([0, 6, 12, 0]), 10)
ORIENTEERING = OP(CORNERS, PRIZES, max_length=12)
COLLECTING = PCTSP(CORNERS, PRIZES, PENALTIES)
GAP_OF_MEANS = SPCTSP(CORNERS, PRIZES, PENALTIES, np.array([0, 0.1, 1.0, 0.1]))


@pytest.mark.parametrize(
    ("instance", "solution", "cost"),
    [
        (SPLIT, [[[1, 6], [2, 4]], [[2, 8], [3, 0]]], 24),
        (ORIENTEERING, [0, 1, 3], 1.0),
        (ORIENTEERING, [2, 1, 0], 0.75),
        (ORIENTEERING, [0], 0),
        (COLLECTING, [0, 1, 3], 12 + 2),
        (PCTSP(CORNERS, PRIZES, PENALTIES, min_prize=9), [0, 1, 2, 3], 14),
        (GAP_OF_MEANS, [2, 0], 10 + 1 + 4),
    ],
)
def test_costs_by_hand(instance, solution, cost):
    assert instance.cost(solution) == cost


@pytest.mark.parametrize(
    ("instance", "solution", "cause"),
    [
        (SPLIT, [[[1, 6], [2, 5]], [[2, 7], [3, 0]]], "route 1 carries 11"),
        (SPLIT, [[[1, 6], [2, 4]], [[2, 7], [3, 0]]], "customer 2 receives 11 of 12"),
        (SPLIT, [[[1, 6], [2, 4]], [[2, 9], [3, 0]]], "customer 2 receives 13 of 12"),
        (SPLIT, [[[1, 6], [2, 4]], [[2, 8]]], "customer 3 is not visited"),
        (SPLIT, [[[1, -2], [2, 12], [3, 0]], [[1, 8]]], "negative"),
        (SPLIT, [[[4, 1]]], "no customer 4"),
        (SPLIT, [[1, 2], [2, 3]], "pairs"),
        (SPLIT, [[[1, 6.0]]], "pairs"),
        (ORIENTEERING, [0, 1, 2, 3], "14 long, above the limit of 12"),
        (ORIENTEERING, [0, 1, 1], "more than once"),
        (ORIENTEERING, [1, 2], "depot"),
        (ORIENTEERING, [0, -1], "no node -1"),
        (COLLECTING, [0, 1, 2], "collects 0.75, below"),
        (PCTSP(CORNERS, PRIZES, PENALTIES, min_prize=9), [0, 1, 3], "below the minimum of 9"),
        (GAP_OF_MEANS, [1, 3, 0], "goes home with 0.2"),
        (GAP_OF_MEANS, [2], "depot"),
    ],
)
def test_a_violation_is_named(instance, solution, cause):
    with pytest.raises(Infeasible, match=cause):
        instance.cost(solution)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: OP(CORNERS, PRIZES[1:], 1), "4 nodes but 3 prize"),
        (lambda: OP(CORNERS, -PRIZES, 1), "Node 1 has the prize -0.5"),
        (lambda: OP(CORNERS, PRIZES, np.nan), "length limit"),
        (lambda: PCTSP(CORNERS, PRIZES, PENALTIES * np.nan), "penalty nan"),
        (lambda: SDVRP(CORNERS, np.array([0, 1, 1001, 1]), 10), "100 times the capacity"),
    ],
)
def test_an_impossible_instance_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
