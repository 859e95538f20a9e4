"""CP-SAT models for the problems that the edge formulation does not cover."""

from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from routebench.problems import CVRP, Infeasible, Instance, Solution, windows_of
from routebench.problems.walks import solution_from_walk
from routebench.solvers.classical.integers import as_integers
from routebench.solvers.interface import Context, NoSolution


def solve_with_cp_sat(instance: Instance, context: Context) -> Solution:
    """Stores `bound` and `optimal` in the context's details."""
    # Lenient rounding loses no solution, so its bounds and its proofs of infeasibility hold.
    scaled = as_integers(instance, resolution=1e10, limit=1e12, lenient=True)
    model, arcs = _build_model(scaled.instance)
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = context.threads
    solver.parameters.random_seed = context.seed
    solver.parameters.linearization_level = 2  # subtour and capacity cuts
    while True:
        solver.parameters.max_time_in_seconds = context.remaining()
        status = solver.solve(model)
        if status == cp_model.INFEASIBLE:
            raise NoSolution("the instance has no feasible solution")
        if status == cp_model.UNKNOWN:
            raise NoSolution("none found in time")
        if status == cp_model.MODEL_INVALID:
            raise RuntimeError(f"CP-SAT refused the model: {model.validate()}")
        taken = [arc for arc, literal in arcs.items() if solver.boolean_value(literal)]
        solution = solution_from_walk(instance, _walk(taken))
        try:
            cost = instance.cost(solution)
            break
        except Infeasible:  # late by less than the rounding
            model.add_bool_or([~arcs[arc] for arc in taken])

    proved = status == cp_model.OPTIMAL and scaled.proves(instance, cost)
    windows = windows_of(instance)
    slack = 0 if scaled.faithful else instance.nodes  # what rounding can add to a solution
    bound = (solver.best_objective_bound - slack) / scaled.factor
    bound -= windows.service.sum() if windows else 0
    context.details.update(optimal=proved, bound=cost if proved else max(0.0, float(bound)))
    return solution


def _walk(arcs: list[tuple[int, int]]) -> list[int]:
    following, walk = dict(arcs), []
    for node in (target for origin, target in arcs if origin == 0):
        walk.append(0)
        while node:
            walk.append(node)
            node = following[node]
    return walk


def _build_model(instance: Instance) -> tuple[Any, dict[tuple[int, int], Any]]:
    lengths = instance.distances.matrix().astype(np.int64)
    possible = ~np.eye(instance.nodes, dtype=bool)
    # Each resource is (lowest, highest, what each arc adds), and starts from 0 at the depot.
    resources = []
    if isinstance(instance, CVRP):
        full = np.full(instance.nodes, instance.capacity)
        resources.append((instance.demands, full, np.broadcast_to(instance.demands, lengths.shape)))
    if windows := windows_of(instance):
        resources.append((windows.opens.astype(np.int64), windows.closes.astype(np.int64), lengths))
    for lowest, highest, added in resources:
        possible &= lowest[:, None] + added <= highest
    # CP-SAT knows nodes only by their arcs. One without any is ignored, or makes the model invalid.
    if not (possible.any(axis=0) & possible.any(axis=1)).all():
        raise NoSolution("the instance has no feasible solution")

    model = cp_model.CpModel()
    arcs = {(i, j): model.new_bool_var("") for i, j in np.argwhere(possible).tolist()}
    triples = [(i, j, literal) for (i, j), literal in arcs.items()]
    if isinstance(instance, CVRP):
        model.add_multiple_circuit(triples)
        if instance.vehicles:
            model.add(sum(literal for i, _, literal in triples if i == 0) <= instance.vehicles)
    else:
        model.add_circuit(triples)
    for lowest, highest, added in resources:
        ranges = zip(lowest.tolist(), highest.tolist(), strict=True)
        levels = [model.new_int_var(low, high, "") for low, high in ranges]
        for i, j, literal in triples:
            before, after = (levels[i] if i else 0), (levels[j] if j else int(highest[0]))
            model.add(before + int(added[i, j]) <= after).only_enforce_if(literal)
    model.minimize(
        cp_model.LinearExpr.weighted_sum(list(arcs.values()), lengths[possible].tolist())
    )
    return model, arcs
