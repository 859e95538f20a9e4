"""The paper's score (heat plus potential) and a problem's constraints, as `Rules`."""

import numpy as np

from routebench.problems import CVRP
from routebench.solvers.dpdp.search import CLOSED, LANES, SCORE_RANGE, Rules

_REFILL_DISCOUNT = 0.1  # discourages routes that end early
_NEAR_DEPOT_BONUS = 0.1  # favours keeping nodes near the depot for last
_COST_BITS = 40  # of a float's 53, which leaves room to add 8,192 legs


def make_rules(
    distances: np.ndarray,
    heat: np.ndarray,
    threshold: float,
    use: np.ndarray,
    floor: np.ndarray,
    ceiling: np.ndarray,
    refills: bool,
) -> Rules:
    """`distances`, `heat` and `use` are (nodes, nodes), from row to column; heat is positive."""
    nodes = len(distances)
    heat = np.where(np.eye(nodes, dtype=bool), 0.0, heat)
    tried = heat > threshold
    tried[0, :] = tried[:, 0] = True  # so that a CVRP always has a solution
    weights = _potential_weights(distances, heat)
    scale = SCORE_RANGE / (weights.sum() + nodes * heat.max() + nodes)

    def fixed(values: np.ndarray, padding: int = 0) -> np.ndarray:
        padded = np.full((len(values), nodes + -nodes % LANES), padding, np.int32)
        padded[:, :nodes] = np.rint(values * scale)
        return padded

    gain = fixed(heat, -CLOSED)
    gain[:, :nodes][~tried] = -CLOSED
    refill_gain = fixed(_REFILL_DISCOUNT * np.outer(heat[:, 0], heat[0]), -CLOSED)
    # Visiting j loses its weights to and from unvisited customers, and its weight to the depot.
    loss_drop = fixed(weights + weights.T)
    first_loss = loss_drop[1:].sum(axis=0, dtype=np.int32) + fixed(weights[None, :, 0])[0]
    first_loss[0] = CLOSED
    np.fill_diagonal(loss_drop[:, :nodes], -CLOSED)  # which closes a node once it is visited
    # On a binary grid sums are exact, so equal costs tie whatever their order. Integers stay.
    grid = 2.0 ** (np.frexp(distances.max())[1] - _COST_BITS)
    costs = np.where(tried, np.rint(distances / grid) * grid, np.inf)
    return Rules(
        gain,
        refill_gain,
        first_loss,
        loss_drop,
        np.ascontiguousarray(costs.T),
        np.array(use.T, dtype=np.float64, order="C"),
        floor.astype(np.float64),
        ceiling.astype(np.float64),
        refills,
    )


def _potential_weights(distances: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """W[j, i]: what edge (j, i) adds to the potential while both ends are still to be visited."""
    remoteness = distances[0] / (distances[0].max() or 1.0)
    importance = heat.max(axis=0) * (1 - _NEAR_DEPOT_BONUS * (remoteness - 0.5))
    return importance * heat / heat.sum(axis=0)


def cvrp_rules(instance: CVRP, heat: np.ndarray, threshold: float) -> Rules:
    nodes = instance.nodes
    return make_rules(
        instance.distances.matrix(),
        heat,
        threshold,
        use=np.broadcast_to(instance.demands, (nodes, nodes)),
        floor=np.zeros(nodes),
        ceiling=np.full(nodes, instance.capacity),
        refills=True,
    )
