"""Instance types, each with the only checker and cost function of its problem."""

from routebench.problems.cvrp import CVRP
from routebench.problems.distances import Distances
from routebench.problems.instance import Infeasible, Instance, Routes, Solution, Tour
from routebench.problems.tsp import TSP

__all__ = ["CVRP", "TSP", "Distances", "Infeasible", "Instance", "Routes", "Solution", "Tour"]
