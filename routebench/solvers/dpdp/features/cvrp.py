"""A CVRP instance as a graph.

No feature changes when the instance is shifted, rotated or scaled.
"""

import numpy as np

from routebench.problems import CVRP
from routebench.solvers.dpdp.features.graph import Graph

NODE_FEATURES = 12
EDGE_FEATURES = 9

_CONES = (0.1, 0.25, 0.6)  # half-angles seen from the depot, in radians
_TINY = 1e-9


def build_graph(instance: CVRP, degree: int, mirror: bool = False) -> Graph:
    """`degree` counts the depot edge. `mirror` reflects the instance, to augment training data."""
    points = instance.distances.unit_points()
    offsets = (points[1:, 0] - points[0, 0]) + 1j * (points[1:, 1] - points[0, 1])
    # The unit of length is the customers' spread, which unlike a bounding box ignores rotation.
    offsets /= max(offsets.std(), 0.01 * np.abs(offsets).max(), _TINY)
    offsets = (offsets.conj() if mirror else offsets).astype(np.complex64)
    customers = len(offsets)
    radius = np.abs(offsets)
    share = (instance.demands[1:] / instance.capacity).astype(np.float32)

    steps = offsets[None, :] - offsets[:, None]
    lengths = np.abs(steps)
    farther = radius[None, :] - radius[:, None]
    # Routes run to and from the depot, so a radial neighbour is likelier than a sideways one.
    closeness = lengths - 0.5 * np.abs(farther)
    np.fill_diagonal(closeness, np.inf)
    near = np.argsort(closeness, axis=1, kind="stable")[:, : min(degree, customers) - 1]
    rows = np.arange(customers)[:, None]
    is_near = np.zeros((customers, customers), dtype=bool)
    is_near[rows, near] = True

    heading = np.where(radius > _TINY, offsets / np.maximum(radius, _TINY), 1)
    density = np.sqrt(customers) / 4  # brings the distance to a near neighbour close to one
    local = steps[rows, near] * heading.conj()[:, None] * density  # radial + i * tangential
    edges = np.zeros((customers, near.shape[1] + 1, EDGE_FEATURES), np.float32)
    edges[:, 0, 0] = 1
    edges[:, 0, 1] = radius
    edges[:, 1:, 2] = np.abs(local)
    edges[:, 1:, 3] = np.log(np.abs(local) + 0.1)
    edges[:, 1:, 4] = local.real
    edges[:, 1:, 5] = local.imag
    edges[:, 1:, 6] = (lengths - np.abs(farther))[rows, near] * density  # the detour
    edges[:, 1:, 7] = np.log1p(np.arange(near.shape[1])) - 1.5
    edges[:, 1:, 8] = is_near[near, rows]

    turn = heading[None, :] * heading.conj()[:, None]
    cones = [turn.real > np.cos(angle) for angle in _CONES]
    beyond, left = farther > 0, turn.imag > 0
    sides = np.where(left, 1, -1).astype(np.float32) * (lengths > 0)
    loads = share.sum()
    nodes = np.stack(
        [
            radius - 1,
            np.log(radius + 0.05),
            10 * share - 1,
            *(np.log1p(2 * ((cone & beyond) @ share)) for cone in cones),
            *(np.log1p(2 * ((cone & ~beyond) @ share)) for cone in cones[1:]),
            (cones[2] * sides) @ share,
            (beyond @ share) / max(loads, _TINY) - 0.5,
            np.full(customers, np.ceil(loads - 1e-4) - loads - 0.5),  # slack in a minimal fleet
            np.full(customers, np.log(10 * share.mean() + 0.1)),
        ],
        axis=1,
        dtype=np.float32,
    )
    targets = np.concatenate((np.zeros((customers, 1), np.int64), near + 1), axis=1)
    return Graph(nodes, edges, targets)
