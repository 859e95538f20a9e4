"""One routing model for all that policies and learners ask: prizes now, and any known future."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from routebench.problems import DVRPTW, Epoch, Requests, Routes
from routebench.problems.dvrptw import EPOCH_SECONDS, departure
from routebench.solvers.classical.conditioning import nearest_nodes
from routebench.solvers.policies.dispatch import kernels

_NEIGHBOURS = 60
_AT_ONCE = 2000  # iterations between looks at the clock
_HOT, _COLD = 3.0, 0.1  # in the legs between near requests
_APART = 0.1  # of the time between two requests' departures, beside their distance
_LONGEST = 2**28  # seconds; a longer leg is as impossible


class Plan(NamedTuple):
    by_epoch: list[Routes]  # from this epoch to the last, in request ids
    table: np.ndarray  # as the kernel has it, to start another search from


class Model:
    """Without a `future`, requests that can wait are optional and all routes leave now.

    With one, every request is served, and what leaves now is a decision like any other.
    """

    def __init__(self, state: Epoch, future: Requests | None = None) -> None:
        self.state, region, now = state, state.region, departure(state.number)
        requests = state.waiting if future is None else Requests.joined((state.waiting, future))
        self.requests = requests
        places = np.append(0, requests.places)
        self.legs = region.durations[places[:, None], places].clip(max=_LONGEST).astype(np.int32)
        self._legs_into = np.ascontiguousarray(self.legs.T)

        self.nodes = np.zeros(len(places), kernels.NODE)
        self.nodes[0] = (0, region.closing - now, 0, 0, 1 << 30, 0, 0, 0.0)
        own = self.nodes[1:]
        own["opens"], own["closes"] = (requests.opens - now).clip(min=0), requests.closes - now
        own["service"], own["demand"] = requests.service, requests.demands
        own["release"] = (departure(requests.arrivals) - now).clip(min=0)
        if future is None:
            own["optional"] = ~state.must_dispatch
        else:
            own["due"] = departure(state.last_epochs(requests)) - now

        self._near = np.zeros((len(places), min(len(own), 1 + _NEIGHBOURS)), np.uint16)
        self._unit = 1.0
        if len(own):
            others = nearest_nodes(self._unlikeness(), _NEIGHBOURS)
            self._near[1:] = 1 + np.hstack((np.arange(len(own))[:, None], others))
            closest = np.sort(self.legs[1:], axis=1)[:, 1:6]
            self._unit = float(closest.mean()) or 1.0
        most = np.sort(own["demand"]).cumsum().searchsorted(region.static.capacity, "right")
        self._shape = (2, len(own) + 1, most + 2)

    def search(
        self,
        iterations: float,
        seed: int,
        prizes: np.ndarray | None = None,
        weight: float = 1.0,
        remaining: Callable[[], float] = lambda: math.inf,
        start: Plan | None = None,
    ) -> Plan:
        """Stops after `iterations` for each request, or when no seconds remain.

        `prizes` are for leaving now, one for each open request; `weight` multiplies the length of
        the routes that do.
        """
        nodes, count = self.nodes.copy(), len(self.nodes) - 1
        if prizes is not None:
            nodes["prize"][1 : 1 + len(prizes)] = prizes
        terms = kernels.Terms(
            self.state.region.static.capacity,
            EPOCH_SECONDS,
            float(weight),
            prizes is not None,
            4.0 * self.legs[0].mean(),
        )
        plans = np.zeros(self._shape, np.uint16)
        if start:
            plans[0] = start.table
        random, best, done = np.random.default_rng(seed), math.inf, 0
        started, total = time.perf_counter(), iterations * count if count else 0
        to_go = min(total, remaining() * 5e4)
        while count and (to_go >= 1 or best == math.inf):
            batch = int(min(to_go, _AT_ONCE))
            progress = np.array([done, done + batch]) / max(1, done + to_go)
            hot, cold = self._unit * _HOT * (_COLD / _HOT) ** progress
            model = (self.legs, self._legs_into, self._near, nodes, terms)
            best = kernels.anneal(*model, plans, best, hot, cold, batch, random.integers(2**31))
            done += batch
            pace = max(done, 1) / (time.perf_counter() - started)
            to_go = min(total - done, remaining() * pace)
        return self._plan(plans[1], kernels.departures(self.legs, nodes, terms, plans[1]))

    def _plan(self, table: np.ndarray, departures: np.ndarray) -> Plan:
        epochs = 1 + self.state.region.epochs[-1] - self.state.number
        by_epoch: list[Routes] = [[] for _ in range(epochs)]
        ids, used = [0, *self.requests.ids.tolist()], table[:, 1] > 0
        for row, leaves in zip(table[used].tolist(), departures[used].tolist(), strict=True):
            by_epoch[leaves // EPOCH_SECONDS].append([ids[k] for k in row[1 : row.index(0, 1)]])
        return Plan(by_epoch, table)

    def _unlikeness(self) -> np.ndarray:
        """Near requests are close, and can leave in the same epoch."""
        own = self.nodes[1:]
        apart = (own["release"][:, None] - own["due"]).clip(min=0)
        return self.legs[1:, 1:] + _APART * (apart + apart.T)


def knowing_the_future(episode: DVRPTW, state: Epoch) -> Model:
    return Model(state, episode.requests.where(episode.requests.arrivals > state.number))
