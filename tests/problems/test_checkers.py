import numpy as np
import pytest

from routebench import InputError
from routebench.problems import CVRP, TSP, Distances, Infeasible

RECTANGLE = Distances(np.array([[0, 0], [3, 0], [3, 4], [0, 4]]))
TOUR = TSP(RECTANGLE)
FLEET = CVRP(RECTANGLE, np.array([0, 2, 3, 4]), capacity=5)


def test_costs_equal_hand_calculations():
    assert TOUR.cost([0, 1, 2, 3]) == 14
    assert TOUR.cost([2, 0, 1, 3]) == 5 + 3 + 5 + 3
    assert FLEET.cost([[1, 2], [], [3]]) == (3 + 4 + 5) + (4 + 4)


@pytest.mark.parametrize(
    ("instance", "solution", "cause"),
    [
        (TOUR, [0, 1, 2], "node 3 is not visited"),
        (TOUR, [0, 1, 2, 3, 0], "node 0 is visited more than once"),
        (TOUR, [0, 1, 2, -1], "there is no node -1"),
        (TOUR, [0, 1, 2, 3.0], "not a list of node numbers"),
        (TOUR, [0, True, 2, 3], "not a list of node numbers"),
        (TOUR, None, "not a list of node numbers"),
        (FLEET, [[1], [2, 3]], "route 2 carries 7, above the capacity of 5"),
        (FLEET, [[1, 2], [3, 1]], "customer 1 is visited more than once"),
        (FLEET, [[1, 2, 0, 3]], "there is no customer 0"),
        (FLEET, [], "customer 1 is not visited"),
        (FLEET, [1, 2, 3], "route 1 is not a list"),
        (FLEET, "123", "not a list of routes"),
    ],
)
def test_a_violation_is_named(instance, solution, cause):
    with pytest.raises(Infeasible, match=cause):
        instance.cost(solution)


@pytest.mark.parametrize(
    ("demands", "cause"),
    [
        ([0, 1, 6, 1], "Node 2 has demand 6"),
        ([0, 1, 1, -1], "Node 3 has demand -1"),
        ([0, np.nan, 1, 1], "Node 1 has demand nan"),
        ([1, 1, 1, 1], "depot has demand 1"),
        ([0, 1], "4 nodes but 2 demands"),
    ],
)
def test_impossible_demands_are_refused(demands, cause):
    with pytest.raises(InputError, match=cause):
        CVRP(RECTANGLE, np.array(demands), 5)


def test_a_coordinate_that_is_not_a_number_is_refused():
    with pytest.raises(InputError, match="Node 1"):
        Distances(np.array([[0, 0], [np.nan, 1]]))


def test_the_digest_follows_content_and_not_dtype():
    same = CVRP(Distances(RECTANGLE.points.astype(np.float32)), np.array([0.0, 2, 3, 4]), 5)
    assert same.digest == FLEET.digest
    assert len({TOUR.digest, FLEET.digest, CVRP(RECTANGLE, FLEET.demands, 6).digest}) == 3
