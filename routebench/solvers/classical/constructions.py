"""Construction heuristics, by the conventions of Kool, van Hoof and Welling (2019)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from routebench.problems import CVRP, TSP, Distances, Instance, Routes, Solution
from routebench.problems.walks import solution_from_walk, split_routes
from routebench.solvers.interface import Context, Need, Solver

_MAX_MATRIX_NODES = 10_000


@dataclass(frozen=True)
class _Construction(Solver):
    packages = ("numba",)
    max_nodes = 200_000

    def unsupported(self, instance: Any) -> str | None:
        if not instance.distances.planar and instance.nodes > _MAX_MATRIX_NODES:
            return f"it takes up to {_MAX_MATRIX_NODES:,} nodes with distances that are not planar"
        return super().unsupported(instance)

    def setup(self, threads: int) -> None:
        square = Distances(np.array([[0, 0], [0, 1], [1, 1], [1, 0]]))
        is_tour = "tsp" in self.problems
        self.solve(TSP(square) if is_tour else CVRP(square, np.arange(4), 3), Context())


@dataclass(frozen=True)
class NearestNeighbor(_Construction):
    name = "nearest-neighbor"
    summary = "Always on to the nearest node that fits, from node 0"
    problems = ("tsp", "atsp", "cvrp")
    needs = (Need.UNLIMITED_FLEET,)

    def solve(self, instance: Instance, context: Context) -> Solution:
        from routebench.solvers.classical.construction_kernels import nearest_neighbor

        loads = np.zeros(instance.nodes, np.int64), 0
        if isinstance(instance, CVRP):
            loads = instance.demands, instance.capacity
        return solution_from_walk(instance, nearest_neighbor(*_table(instance), *loads).tolist())


@dataclass(frozen=True)
class _Insertion(_Construction):
    problems = ("tsp", "atsp")
    rule: ClassVar[str]

    def solve(self, instance: TSP, context: Context) -> Solution:
        from routebench.solvers.classical import construction_kernels as kernels

        tour = kernels.insertion(*_table(instance), getattr(kernels, self.rule))
        return solution_from_walk(instance, tour.tolist())


@dataclass(frozen=True)
class NearestInsertion(_Insertion):
    name = "nearest-insertion"
    summary = "Inserts the node nearest to the tour"
    rule = "NEAREST"


@dataclass(frozen=True)
class RandomInsertion(_Insertion):
    name = "random-insertion"
    summary = "Inserts the nodes in the order given"
    rule = "RANDOM"


@dataclass(frozen=True)
class FarthestInsertion(_Insertion):
    name = "farthest-insertion"
    summary = "Inserts the node farthest from the tour"
    rule = "FARTHEST"


@dataclass(frozen=True)
class Savings(_Construction):
    name = "savings"
    summary = "Clarke and Wright's parallel savings"
    problems = ("cvrp",)
    needs = (Need.SYMMETRY, Need.UNLIMITED_FLEET)
    max_nodes = 5001

    def solve(self, instance: CVRP, context: Context) -> Routes:
        return savings_routes(instance)


@dataclass(frozen=True)
class Sweep(_Construction):
    name = "sweep"
    summary = "Fills vehicles by angle around the depot, then routes each by farthest insertion"
    problems = ("cvrp",)
    needs = (Need.POINTS, Need.UNLIMITED_FLEET)

    def solve(self, instance: CVRP, context: Context) -> Routes:
        from routebench.solvers.classical.construction_kernels import FARTHEST, insertion

        points = instance.distances.unit_points()
        x, y = (points[1:] - points[0]).T
        order = np.arctan2(y, x).argsort(kind="stable") + 1
        loads = np.append(0, instance.demands[order].cumsum())
        walk, first = [], 0
        while first < len(order):
            end = int(np.searchsorted(loads, loads[first] + instance.capacity, "right")) - 1
            nodes = np.append(0, order[first:end])
            cycle = insertion(points[nodes], False, FARTHEST)
            walk += nodes[np.roll(cycle, -cycle.argmin())].tolist()
            first = end
        return split_routes(walk)


def savings_routes(instance: CVRP) -> Routes:
    from routebench.solvers.classical.construction_kernels import join_routes

    matrix = instance.distances.matrix()
    step = 1 + instance.nodes // 200
    sample = (matrix[0, ::step, None] + matrix[0, ::step] - matrix[::step, ::step]).clip(min=0)
    bands = np.quantile(sample, np.linspace(1, 0, 1 + min(40, instance.nodes // 25))[1:-1])
    limits = np.concatenate(([np.inf], bands, [0.0]))
    walk = join_routes(matrix, limits, instance.demands, instance.capacity)
    return split_routes(walk.tolist())


def _table(instance: Instance) -> tuple[np.ndarray, bool]:
    """Planar instances are built on unrounded distances, which spares the matrix."""
    distances = instance.distances
    return (distances.points, False) if distances.planar else (distances.matrix(), True)
