"""What all dispatch policies share: they give each open request a prize, and a router decides."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from routebench.datasets import load_problem
from routebench.problems import Epoch, Routes
from routebench.solvers.interface import Context
from routebench.solvers.policies.roll_out import Policy

Router = Literal["pyvrp", "ruin"]
_DEFAULT_ITERATIONS = {"pyvrp": 300, "ruin": 200}
_START_ITERATIONS = 5  # for each request, of the feasible plan that PyVRP starts from


@dataclass(frozen=True)
class Dispatcher(Policy):
    router: Annotated[Router, Meta(description="pyvrp, or ruin: our ruin and recreate")] = "pyvrp"
    iterations: (
        Annotated[int, Meta(ge=1, le=10**9, description="of the router (default, or no end)")]
        | None
    ) = None

    problems: ClassVar[tuple[str, ...]] = ("dvrptw",)
    packages = ("pyvrp", "numba")

    def prizes(self, state: Epoch, random: np.random.Generator, context: Context) -> np.ndarray:
        """For each open request, in seconds: infinite to dispatch it, and 0 to keep it waiting."""
        raise NotImplementedError

    def budget(self, time_limit: float | None) -> str | None:
        unit = "an epoch" if self.router == "pyvrp" else "a request and epoch"
        iterations = self._iterations(time_limit)
        return None if iterations == math.inf else f"{iterations:,} iterations {unit}"

    def setup(self, threads: int) -> None:
        state = load_problem("dvrptw:customers=5,candidates=5", 0, 1).cases[0].instance.start()
        route(state, np.full(len(state.waiting.ids), np.inf), self.router, 1, 0)

    def begin(self, context: Context) -> Callable[[Epoch], Routes]:
        # Its own stream: the same number as a scenario's seed must not foretell that scenario.
        random = np.random.default_rng([context.seed, 3, 0])
        iterations = self._iterations(context.time_limit)

        def decide(state: Epoch) -> Routes:
            prizes = self.prizes(state, random, context)
            seed = int(random.integers(2**31))
            return route(state, prizes, self.router, iterations, seed, context.remaining)

        return decide

    def _iterations(self, time_limit: float | None) -> float:
        return self.iterations or (math.inf if time_limit else _DEFAULT_ITERATIONS[self.router])


def route(
    state: Epoch,
    prizes: np.ndarray,
    router: Router,
    iterations: float,
    seed: int,
    remaining: Callable[[], float] = lambda: math.inf,
) -> Routes:
    """Solves the prize-collecting VRPTW of one epoch."""
    from routebench.solvers.policies.dispatch.planning import Model

    required = state.must_dispatch | (prizes == np.inf)
    offered = required | (prizes > 0)
    if not offered.any():
        return []
    model = Model(state._replace(waiting=state.waiting.where(offered)))
    model.nodes["optional"][1:] = ~required[offered]
    prizes = np.where(required, 0, prizes)[offered]
    at_first = iterations if router == "ruin" else _START_ITERATIONS
    routes = model.search(at_first, seed, prizes if prizes.any() else None, remaining=remaining)
    if router == "ruin":
        return routes.by_epoch[0]
    return _by_pyvrp(model, prizes, routes.by_epoch[0], iterations, seed, remaining)


def _by_pyvrp(
    model: Any,
    prizes: np.ndarray,
    start: Routes,
    iterations: float,
    seed: int,
    remaining: Callable[[], float],
) -> Routes:
    import pyvrp

    nodes, ids, legs = model.nodes, model.requests.ids, model.legs.astype(np.int64)
    day = {"tw_early": 0, "tw_late": int(nodes["closes"][0])}
    clients = [
        pyvrp.Client(
            k,
            delivery=[int(node["demand"])],
            service_duration=int(node["service"]),
            tw_early=int(node["opens"]),
            tw_late=int(node["closes"]),
            prize=round(min(prize, 1e12)),
            required=not node["optional"],
        )
        for k, (node, prize) in enumerate(zip(nodes[1:], prizes.tolist(), strict=True), 1)
    ]
    data = pyvrp.ProblemData(
        [pyvrp.Location(0, 0) for _ in nodes],  # its search reads only the matrices
        clients,
        [pyvrp.Depot(0, **day)],
        [pyvrp.VehicleType(len(ids), [model.state.region.static.capacity], **day)],
        [legs],
        [legs],
    )
    done = count()
    best = pyvrp.solve(
        data,
        lambda _: next(done) >= iterations or not remaining(),
        seed,
        collect_stats=False,
        # Its default history of 300 suits runs of minutes.
        params=pyvrp.SolveParams(pyvrp.IteratedLocalSearchParams(history_length=30)),
        initial_solution=pyvrp.Solution(data, [ids.searchsorted(one).tolist() for one in start]),
    ).best
    return [[ids.item(stop.idx) for stop in one if stop.is_client()] for one in best.routes()]
