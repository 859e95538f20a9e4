"""The network's input, and how its edges map to an instance's."""

from typing import NamedTuple

import numpy as np

from routebench.problems import Solution
from routebench.problems.walks import walk_of


class Graph(NamedTuple):
    """Row i is vertex i + 1, and its first edge goes to vertex 0, the hub.

    For CVRP the hub is the depot. For a tour it is an extra vertex, and node k is vertex k + 1.
    """

    nodes: np.ndarray  # float32 (rows, node features)
    edges: np.ndarray  # float32 (rows, degree, edge features)
    targets: np.ndarray  # int64 (rows, degree): the vertex at each edge's other end
    shift: int = 0  # a node's vertex less its number
    inward: np.ndarray | None = None  # bool (degree,), if edges have a direction: these come in

    def legs(self) -> tuple[np.ndarray, np.ndarray]:
        """The vertices that each edge leads from and to."""
        rows = np.broadcast_to(np.arange(1, len(self.targets) + 1)[:, None], self.targets.shape)
        if self.inward is None:
            return rows, self.targets
        return np.where(self.inward, self.targets, rows), np.where(self.inward, rows, self.targets)

    def labels(self, solution: Solution) -> np.ndarray:
        """Float32 (rows, degree): 1 for each edge that the solution takes."""
        walk = np.array(walk_of(solution)) + self.shift
        taken = np.zeros((len(self.targets) + 1,) * 2, bool)
        taken[walk, np.roll(walk, -1)] = True
        return (taken | taken.T if self.inward is None else taken)[self.legs()].astype(np.float32)


def tour_graph(
    nodes: list[np.ndarray], edges: list[np.ndarray], near: np.ndarray, inward: np.ndarray | None
) -> Graph:
    """From a list of features of each node, and of the edge to each of its `near` nodes."""
    features = np.zeros((len(near), near.shape[1] + 1, len(edges) + 1), np.float32)
    features[:, 0, 0] = 1
    for column, values in enumerate(edges, 1):
        features[:, 1:, column] = values
    return Graph(
        np.stack(nodes, axis=1, dtype=np.float32),
        features,
        np.pad(near + 1, ((0, 0), (1, 0))),
        shift=1,
        inward=None if inward is None else np.append(False, inward),
    )
