"""Maintenance with the future known: by dynamic programming, or as a flow of each component."""

import math
from dataclasses import dataclass

import numpy as np

from routebench.problems import Condition, Maintenance
from routebench.problems import maintenance_values as values
from routebench.solvers.interface import Context, NoSolution, Solver

_MAX_INDUCTION_WORK = 5_000_000  # past this the MILP is quicker
_MAX_FLOW_STATES = 2_000_000


def suits_induction(episode: Maintenance) -> bool:
    return values.induction_work(episode.plant) <= _MAX_INDUCTION_WORK


class Flows:
    """Each component sends one unit through its levels, step by step; the crews couple them."""

    def __init__(self, episode: Maintenance, state: Condition, steps: int, whole: bool) -> None:
        import highspy
        from scipy.sparse import csc_array

        plant, levels = episode.plant, episode.plant.levels
        wears = episode.wears[state.number :][:steps]
        self._shape = steps, count = wears.shape
        # Only the levels that can be reached get variables: one to maintain, one to leave alone.
        reached = np.zeros((steps + 1, count, levels), bool)
        reached[0, range(count), np.array(state.levels) - 1] = reached[1:, :, 0] = True
        for now, worn in enumerate(wears):
            component, level = reached[now].nonzero()
            reached[now + 1, component, np.minimum(level + worn[component], levels - 1)] = True
        rows = steps + reached.cumsum().reshape(reached.shape) - 1  # after those of the crews
        step, component, level = reached[:-1].nonzero()
        worse = np.minimum(level + wears[step, component], levels - 1)
        size, height = len(step), steps + len(step)
        both = np.arange(2 * size)
        entries: list[tuple[np.ndarray, np.ndarray, float]] = [
            (np.tile(rows[step, component, level], 2), both, 1.0),
            (np.append(rows[step + 1, component, 0], rows[step + 1, component, worse]), both, -1.0),
            (step, both[:size], 1.0),
        ]
        row, column = np.concatenate([entry[:2] for entry in entries], axis=1)
        value = np.concatenate([np.full(len(entry[0]), entry[2]) for entry in entries])
        inside = row < height  # the last step leads nowhere
        matrix = csc_array((value[inside], (row[inside], column[inside])), (height, 2 * size))
        failures = plant.failure_cost * (level == levels - 1)
        self._unit = min(filter(None, (plant.failure_cost, plant.repair_cost)), default=1.0)
        # HiGHS's tolerances are absolute.
        self._costs = np.append(failures + plant.repair_cost, failures) / self._unit
        self._maintains = step * count + component

        model = self.model = highspy.Highs()
        options = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0}
        for name, setting in (options | ({} if whole else {"presolve": "off"})).items():
            model.setOptionValue(name, setting)
        supply, nothing = 1.0 * (step == 0), np.empty(0, np.int32)
        lower, upper = np.append(np.zeros(steps), supply), np.append([plant.crews] * steps, supply)
        model.addRows(height, lower, upper, 0, nothing, nothing, np.empty(0))
        columns = matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
        model.addCols(2 * size, self._costs, np.zeros(2 * size), np.ones(2 * size), *columns)
        if whole:
            model.changeColsIntegrality(size, both[:size].astype(np.int32), np.ones(size, np.uint8))

    def solve(self, bonus: np.ndarray | None = None, seconds: float = math.inf) -> np.ndarray:
        """(steps, components): how much each is maintained. `bonus` rewards that in step 0."""
        if bonus is not None:
            first = np.arange(len(bonus), dtype=np.int32)
            self.model.changeColsCost(len(bonus), first, self._costs[first] - bonus / self._unit)
        self.model.setOptionValue("time_limit", seconds)
        self.model.run()
        solution = self.model.getSolution()
        if not solution.value_valid:
            raise NoSolution("HiGHS found no schedule")
        flows = np.array(solution.col_value)[: len(self._maintains)]
        return np.bincount(self._maintains, flows, math.prod(self._shape)).reshape(self._shape)


@dataclass(frozen=True)
class MaintenanceHindsight(Solver):
    name = "hindsight"
    problems = ("maintenance",)
    packages = ("highspy",)

    def budget(self, time_limit: float | None) -> str:
        return "until proved optimal"

    def unsupported(self, instance: Maintenance) -> str | None:
        if instance.wears.size * instance.plant.levels > _MAX_FLOW_STATES:
            return f"it takes up to {_MAX_FLOW_STATES:,} for components times levels times steps"
        return None

    def setup(self, threads: int) -> None:
        import highspy  # noqa: F401
        import scipy.sparse  # noqa: F401

    def solve(self, instance: Maintenance, context: Context) -> list[list[int]]:
        context.details["optimal"] = True
        if suits_induction(instance):
            space = values.state_space(instance.plant)
            return space.best_decisions(space.costs_to_go(instance.wears[None])[0], instance)
        flows = Flows(instance, instance.start(), instance.plant.horizon, whole=True)
        maintained = flows.solve(seconds=context.remaining()) > 0.5
        context.details["optimal"] = flows.model.getModelStatus().name == "kOptimal"
        return [row.nonzero()[0].tolist() for row in maintained]
