"""Gurobi on the edge formulation, with subtour and capacity cuts added lazily."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta

from routebench.errors import InputError
from routebench.problems import OP, Instance, Solution
from routebench.solvers.classical.enumeration import enumerate_optimum
from routebench.solvers.classical.exact.solver import is_too_small, warm_up
from routebench.solvers.interface import Context, Need, NoSolution, Solver

if TYPE_CHECKING:
    from routebench.solvers.classical.exact.formulation import Formulation

_MAX_NODES = {"tsp": 2000, "cvrp": 301, "op": 1001, "pctsp": 1001}


@dataclass(frozen=True)
class Gurobi(Solver):
    gap: Annotated[
        float, Meta(ge=0, le=1, description="relative MIP gap at which to stop; 0.01 is 1%")
    ] = 0.0
    eliminate: Annotated[
        bool, Meta(description="first rule out edges with a heuristic and HiGHS, on the clock")
    ] = True

    name = "gurobi"
    summary = "Gurobi with lazy subtour and capacity cuts"
    problems = tuple(_MAX_NODES)
    revision = 2
    packages = ("gurobipy", "highspy")
    licence = "commercial; the pip licence is for evaluation and forbids publishing benchmarks"
    max_nodes = _MAX_NODES
    needs = (Need.SYMMETRY,)

    def budget(self, time_limit: float | None) -> str:
        return f"until within {100 * self.gap:g}%" if self.gap else "until proved optimal"

    def setup(self, threads: int) -> None:
        warm_up(self)

    def solve(self, instance: Instance, context: Context) -> Solution:
        import gurobipy

        from routebench.solvers.classical.exact.formulation import listed
        from routebench.solvers.classical.exact.prize_formulation import formulate
        from routebench.solvers.classical.exact.relaxation import solve_root

        if is_too_small(instance):
            return enumerate_optimum(instance, context)
        formulation = formulate(instance)
        edges, start = listed(formulation.possible_edges()), None
        context.details["optimal"] = False
        if self.eliminate and (first := formulation.first_solution(context)):
            context.report(first)
            uses = formulation.uses(first)
            edges = solve_root(formulation, uses, context)[0].edges
            if not context.remaining():  # the edges are not yet proved to be enough
                return first
            start = uses[edges[0], edges[1]]
        with gurobipy.Model(env=self._environment) as model:
            try:
                return self._optimise(model, formulation, edges, start, context)
            except gurobipy.GurobiError as error:
                if error.errno != gurobipy.GRB.Error.SIZE_LIMIT_EXCEEDED:
                    raise
                raise InputError(
                    f"the model has {edges.shape[1]:,} variables, and Gurobi's pip licence allows "
                    "2,000; use a full licence or the solver exact"
                ) from None

    def _optimise(
        self,
        model: Any,
        formulation: "Formulation",
        edges: np.ndarray,
        start: np.ndarray | None,
        context: Context,
    ) -> Solution:
        from gurobipy import GRB, LinExpr

        count = edges.shape[1]
        costs, max_uses = formulation.costs[edges[0], edges[1]], formulation.max_uses(edges)
        uses = model.addMVar(count, ub=max_uses, obj=costs, vtype=GRB.INTEGER)
        variables = np.array(uses.tolist())
        if start is not None:
            uses.Start = start

        def total(coefficients: np.ndarray) -> Any:
            used = np.flatnonzero(coefficients)
            return LinExpr(coefficients[used].astype(float).tolist(), variables[used].tolist())

        for node in range(formulation.nodes):
            degree = total((edges == node).sum(axis=0))
            least, most = formulation.min_degrees[node], formulation.max_degrees[node]
            # Not addRange: each range is one more variable, which the pip licence counts.
            if least == most:
                model.addConstr(degree == least)
            else:
                model.addConstr(degree >= least)
                model.addConstr(degree <= most)
        if budget := formulation.budget:
            model.addConstr(total(budget.weights[edges[0], edges[1]]) <= budget.limit)
        # The gap is relative to the objective, so in OP that must be the prize won, not that lost.
        instance = formulation.instance
        offset = formulation.scale * instance.prizes.sum() if isinstance(instance, OP) else 0.0
        model.ObjCon = -offset

        def add_cuts(model: Any, where: int) -> None:
            if where == GRB.Callback.MIPSOL:
                values = model.cbGetSolution(uses).round()
            elif where == GRB.Callback.MIPNODE and instance.kind != "tsp":
                # Degrees alone bound these too weakly, so fractional solutions are cut too.
                if model.cbGet(GRB.Callback.MIPNODE_STATUS) != GRB.OPTIMAL:
                    return
                values = model.cbGetNodeRel(uses)
            else:
                return
            for cut in formulation.required_cuts(formulation.as_matrix(edges, values)):
                model.cbLazy(total(cut.coefficients(edges)) <= cut.limit)

        model.Params.LazyConstraints = 1
        model.Params.MIPGap = self.gap
        model.Params.Threads = context.threads
        model.Params.Seed = context.seed % 2_000_000_001
        model.Params.TimeLimit = min(context.remaining(), GRB.INFINITY)
        model.optimize(add_cuts)
        if not model.SolCount and start is not None:  # the time ran out before it read the start
            return formulation.solution(formulation.as_matrix(edges, start))
        if not model.SolCount:
            infeasible = model.Status in (GRB.INFEASIBLE, GRB.INF_OR_UNBD)  # all is bounded
            raise NoSolution(
                "the instance has no feasible solution" if infeasible else "none found in time"
            )
        solution = formulation.solution(formulation.as_matrix(edges, uses.X))
        closed = model.Status == GRB.OPTIMAL and not self.gap
        formulation.record_proof(
            solution, formulation.cost(solution) if closed else model.ObjBound + offset, context
        )
        return solution

    @cached_property
    def _environment(self) -> Any:
        import gurobipy

        return gurobipy.Env(params={"OutputFlag": 0})
