import numpy as np
import pytest

from routebench import InputError
from routebench.problems import ATSP, CVRP, TSP, TSPTW, VRPTW, Distances, Infeasible, TimeWindows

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
        ([1, 1, 1, 1], "depot, node 0, has demand 1"),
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


@pytest.mark.parametrize(
    ("rounding", "target", "length"),
    [
        ("nearest", (2.5, 0), 3),  # not to even
        ("nearest", (1, 1), 1),
        ("ceil", (1, 1), 2),
        ("floor", (2, 2), 2),
        ("truncate1", (2, 2), 2.8),
        ("att", (10, 0), 4),
        ("haversine", (0, 90), pytest.approx(10_007.56, abs=0.01)),
    ],
)
def test_each_rounding_measures_a_leg_its_own_way(rounding, target, length):
    matrix = Distances(np.array([(0, 0), target]), rounding).matrix()
    assert matrix.tolist() == [[0, length], [length, 0]]


def test_direction_matters_in_an_atsp_and_is_refused_in_a_tsp():
    distances = Distances(np.array([[9, 1, 5], [7, 9, 2], [3, 8, 9]]), "explicit")
    assert (ATSP(distances).cost([0, 1, 2]), ATSP(distances).cost([0, 2, 1])) == (6, 20)
    with pytest.raises(InputError, match="this is an ATSP"):
        TSP(distances)


def test_a_limited_fleet_is_enforced():
    instance = CVRP(RECTANGLE, FLEET.demands, 5, vehicles=2)
    assert instance.cost([[1, 2], [], [3]]) == 20
    with pytest.raises(Infeasible, match="3 routes, but only 2 vehicles"):
        instance.cost([[1], [2], [3]])


def windows(*rows):
    return TimeWindows(*np.array(rows, dtype=float).T)


def test_waiting_is_free_but_it_and_service_take_time():
    # Node 1 is reached at 3 and left at 12; node 2 at 16; node 3 at 19; the depot at 23.
    times = [(0, 23, 0), (10, 11, 2), (0, 16, 0), (0, 99, 0)]
    assert TSPTW(RECTANGLE, windows(*times)).cost([2, 3, 0, 1]) == 14
    with pytest.raises(Infeasible, match="node 1 is reached at 12, after its window closes at 11"):
        TSPTW(RECTANGLE, windows((1, 23, 0), *times[1:])).cost([0, 3, 2, 1])
    with pytest.raises(Infeasible, match="the depot is reached at 23"):
        TSPTW(RECTANGLE, windows((0, 22, 0), *times[1:])).cost([0, 1, 2, 3])


def test_every_vehicle_leaves_when_the_depot_opens():
    times = windows((0, 99, 0), (0, 3, 50), (0, 99, 0), (0, 4, 0))
    instance = VRPTW(RECTANGLE, FLEET.demands, 9, times)
    assert instance.cost([[1, 2], [3]]) == 20
    with pytest.raises(Infeasible, match="node 3 is reached at 60"):
        instance.cost([[1, 2, 3]])


def test_windows_are_checked_in_the_instances_own_decimals():
    """In floats 0.1 + 0.2 is later than 0.3. A tolerance instead would pass the large case."""
    for start, closes, feasible in ((0, 0.3, True), (0, 0.2999, False), (1e12, 0.29, False)):
        matrix = np.array([[0, 0.1, 0.2], [0.1, 0, 0.2], [0.2, 0.2, 0]])
        times = windows((start, np.inf, 0), (0, np.inf, 0), (0, start + closes, 0))
        instance = TSPTW(Distances(matrix, "explicit"), times)
        if feasible:
            assert instance.cost([0, 1, 2]) == 0.5
        else:
            with pytest.raises(Infeasible):
                instance.cost([0, 1, 2])


@pytest.mark.parametrize(
    ("third", "cause"),
    [
        ((9, 8, 0), "Node 2 has the impossible time window"),
        ((np.nan, 8, 0), "Node 2 has the impossible time window"),
        ((0, 4, 0), "Node 2 cannot be reached before 5"),
        ((48, 49, 0), "After node 2 a vehicle cannot be back before 53"),
        ((0, 9, -1), "Node 2 has the impossible service time"),
    ],
)
def test_impossible_windows_are_refused(third, cause):
    with pytest.raises(InputError, match=cause):
        TSPTW(RECTANGLE, windows((0, 50, 0), (0, 50, 0), third, (0, 50, 0)))


def test_a_window_that_only_a_detour_meets_is_accepted():
    distances = Distances(np.array([[0, 1, 9], [1, 0, 1], [9, 1, 0]]), "explicit")
    assert TSPTW(distances, windows((0, 50, 0), (0, 50, 0), (0, 2, 0))).cost([0, 1, 2]) == 11
