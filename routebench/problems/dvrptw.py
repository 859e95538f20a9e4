"""Dynamic VRPTW, as in the EURO Meets NeurIPS 2022 competition. Times are whole seconds.

Requests arrive in epochs. A decision is the routes that leave in that epoch, as lists of request
ids; what is left waits. The fleet is unlimited, and the cost is the driving time.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from routebench.errors import InputError
from routebench.problems.episode import Episode
from routebench.problems.instance import Infeasible, Routes, node_list
from routebench.problems.vrptw import VRPTW

EPOCH_SECONDS = 3600  # also how long after an epoch's start its vehicles leave
CANDIDATES = 100  # drawn in each epoch, of which those that can be served become requests
MAX_NODES = 2001
MAX_CANDIDATES = 5000  # in all epochs together
MAX_SECONDS = 10**7


class Requests(NamedTuple):
    """Each is (requests,) of whole numbers. Windows are absolute."""

    ids: np.ndarray  # from 1, in the order of arrival
    places: np.ndarray  # nodes of the static instance
    opens: np.ndarray
    closes: np.ndarray
    demands: np.ndarray
    service: np.ndarray
    arrivals: np.ndarray  # epochs

    def where(self, chosen: np.ndarray) -> Self:
        return type(self)(*(column[chosen] for column in self))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


def departure(epoch: Any) -> Any:
    return EPOCH_SECONDS * (epoch + 1)


@dataclass(frozen=True, eq=False)
class Region:
    """What is known in advance: the static instance that requests are drawn from."""

    static: VRPTW
    candidates: int = CANDIDATES

    def __post_init__(self) -> None:
        static = self.static
        if not 2 <= static.nodes <= MAX_NODES:
            raise InputError(f"Dynamic VRPTW takes 2 to {MAX_NODES:,} nodes, not {static.nodes:,}.")
        if static.windows.decimals(static.distances) != 0:
            raise InputError("Dynamic VRPTW needs durations and windows in whole seconds.")
        if static.windows.opens[0] > departure(self.epochs[0]):
            raise InputError(
                f"The depot opens after {departure(self.epochs[0])}, when routes leave."
            )
        if not EPOCH_SECONDS < self.closing <= MAX_SECONDS:
            raise InputError(
                f"The depot closes at {self.closing:.12g}. Dynamic VRPTW has epochs of "
                f"{EPOCH_SECONDS} s, and needs a closing time from there to {MAX_SECONDS:,} s."
            )
        if len(self.epochs) * self.candidates > MAX_CANDIDATES:
            raise InputError(
                f"{len(self.epochs):,} epochs of {self.candidates:,} candidates are more than the "
                f"{MAX_CANDIDATES:,} requests that an episode may have."
            )

    @cached_property
    def durations(self) -> np.ndarray:
        return self.static.distances.matrix().astype(np.int64)

    @cached_property
    def epochs(self) -> range:
        opens = self.static.windows.opens[1:]
        first, last = (max(0, int(t) // EPOCH_SECONDS - 1) for t in (opens.min(), opens.max()))
        return range(first, last + 1)

    @property
    def closing(self) -> float:
        return self.static.windows.closes.item(0)

    def servable(self, requests: Requests, leaving: Any) -> np.ndarray:
        """Whether a vehicle that leaves then could serve each request by itself."""
        start = np.maximum(leaving + self.durations[0, requests.places], requests.opens)
        back = start + requests.service + self.durations[requests.places, 0]
        return (start <= requests.closes) & (back <= self.closing)

    def draw(self, random: np.random.Generator, epochs: range, first_id: int = 1) -> Requests:
        """Uses the random numbers as the competition does, so that its seeds give its cases."""
        static, windows, count = self.static, self.static.windows, self.candidates
        draws = [random.integers(static.nodes - 1, size=count) + 1 for _ in range(4 * len(epochs))]
        by_field = np.array(draws, np.int64).reshape(-1, 4, count).transpose(1, 0, 2)
        places, window, demand, service = by_field.reshape(4, -1)
        drawn = Requests(
            places,
            places,
            windows.opens[window].astype(np.int64),
            windows.closes[window].clip(max=MAX_SECONDS).astype(np.int64),
            static.demands[demand],
            windows.service[service].astype(np.int64),
            np.repeat(np.array(epochs, np.int64), count),
        )
        kept = drawn.where(self.servable(drawn, departure(drawn.arrivals)))
        return kept._replace(ids=first_id + np.arange(len(kept.ids)))


class Epoch(NamedTuple):
    """What a policy is given."""

    region: Region
    number: int
    waiting: Requests  # by rising id

    @property
    def is_last(self) -> bool:
        return self.number == self.region.epochs[-1]

    @property
    def must_dispatch(self) -> np.ndarray:
        return self.last_epochs(self.waiting) == self.number

    def last_epochs(self, requests: Requests) -> np.ndarray:
        """The epoch in which each must be dispatched, if it is still open."""
        later = np.arange(self.number + 1, self.region.epochs.stop)
        return self.number + self.region.servable(requests, departure(later)[:, None]).sum(axis=0)

    def driving_time(self, decision: Any) -> int:
        """Checks a decision and prices it. Raises `Infeasible`."""
        if not isinstance(decision, list):
            raise self._invalid(f"the decision is not a list of routes: {decision!r:.60}")
        rows = {request: row for row, request in enumerate(self.waiting.ids.tolist())}
        left, total = dict(rows), 0
        for number, route in enumerate(decision, 1):
            if not node_list(route, f"in epoch {self.number}, route {number}"):
                raise self._invalid(f"route {number} is empty")
            for request in route:
                if left.pop(request, None) is None:
                    fault = "is served twice" if request in rows else "is not an open request"
                    raise self._invalid(f"request {request} {fault}")
            total += self._drive(self.waiting.where(np.array([rows[k] for k in route])), number)
        must_dispatch = self.must_dispatch
        for request, row in left.items():
            if must_dispatch[row]:
                raise self._invalid(f"request {request} must be dispatched, and is not")
        return total

    def _drive(self, stops: Requests, number: int) -> int:
        region = self.region
        if (load := stops.demands.sum()) > region.static.capacity:
            raise self._invalid(
                f"route {number} carries {load}, above the capacity of {region.static.capacity}"
            )
        legs = region.durations[np.append(0, stops.places), np.append(stops.places, 0)]
        clock = departure(self.number)
        for k, request in enumerate(stops.ids):
            clock = max(clock + legs[k], stops.opens[k])
            if clock > stops.closes[k]:
                raise self._invalid(
                    f"request {request} is reached at {clock}, after its window closes at "
                    f"{stops.closes[k]}"
                )
            clock += stops.service[k]
        if (back := clock + legs[-1]) > region.closing:
            raise self._invalid(
                f"route {number} is back at {back}, after the depot closes at {region.closing:.0f}"
            )
        return int(legs.sum())

    def _invalid(self, cause: str) -> Infeasible:
        return Infeasible(f"in epoch {self.number}, {cause}")


@dataclass(frozen=True, eq=False)
class DVRPTW(Episode[Epoch]):
    region: Region
    requests: Requests  # of all epochs

    kind = "dvrptw"
    stage_name = "epoch"

    @classmethod
    def drawn(cls, region: Region, seed: int | list[int]) -> Self:
        return cls(region, region.draw(np.random.default_rng(seed), region.epochs))

    @property
    def nodes(self) -> int:
        return 1 + len(self.requests.ids)

    @property
    def rounding(self) -> str:
        return self.region.static.rounding

    @property
    def budgets(self) -> int:
        return len(self.region.epochs)

    def start(self) -> Epoch:
        first = self.region.epochs[0]
        return Epoch(self.region, first, self.requests.where(self.requests.arrivals == first))

    def step(self, state: Epoch, decision: Routes) -> Epoch | None:
        state.driving_time(decision)
        if state.is_last:
            return None
        is_left = ~np.isin(state.waiting.ids, [request for route in decision for request in route])
        new = self.requests.where(self.requests.arrivals == state.number + 1)
        waiting = Requests.joined((state.waiting.where(is_left), new))
        return Epoch(self.region, state.number + 1, waiting)

    def cost(self, solution: Any) -> float:
        return float(sum(map(Epoch.driving_time, self.replay(solution), solution)))

    def content(self) -> list[str | np.ndarray]:
        return [self.kind, self.region.static.digest, str(self.region.candidates), *self.requests]
