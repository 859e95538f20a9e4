"""Time windows: travel takes its distance, waiting is free, and lateness is forbidden."""

from dataclasses import dataclass

import numpy as np

from routebench.errors import BadNode, InputError
from routebench.problems.distances import MAX_MAGNITUDE, Distances, decimals_of
from routebench.problems.instance import Infeasible

# Unrounded distances have no exact arithmetic. This much of a window's end forgives the noise.
_FLOAT_TOLERANCE = 1e-12
_MAX_DETOUR_NODES = 5000


@dataclass(frozen=True, eq=False)
class TimeWindows:
    """Each is (nodes,). Service starts within the window; the depot's bounds the whole route."""

    opens: np.ndarray
    closes: np.ndarray  # may be infinite
    service: np.ndarray

    def __post_init__(self) -> None:
        for name in ("opens", "closes", "service"):
            object.__setattr__(self, name, np.array(getattr(self, name), dtype=np.float64) + 0.0)

    def validate(self, distances: Distances) -> None:
        """Raises `InputError` for a window that no route can meet."""
        opens, closes, service = self.opens, self.closes, self.service
        if not opens.shape == closes.shape == service.shape == (len(distances),):
            raise InputError(f"{len(distances)} nodes need as many windows and service times.")
        if (node := _first(~((np.abs(opens) <= MAX_MAGNITUDE) & (opens <= closes)))) is not None:
            window = f"[{opens[node]:.12g}, {closes[node]:.12g}]"
            raise BadNode(f"Node {{node}} has the impossible time window {window}.", node)
        if (node := _first(~((service >= 0) & (service <= MAX_MAGNITUDE)))) is not None:
            raise BadNode(f"Node {{node}} has the impossible service time {service[node]}.", node)
        if service[0]:
            raise BadNode("The depot, node {node}, has a service time; it must have none.")
        # A detour can beat a rounded or explicit leg, so look for one before refusing.
        late = self._first_unservable(distances, detours=False)
        if late and len(distances) <= _MAX_DETOUR_NODES:
            late = self._first_unservable(distances, detours=True)
        if late:
            raise late

    def decimals(self, distances: Distances) -> int | None:
        """How many decimals make every time a whole number; None for real numbers."""
        own = decimals_of(np.concatenate((self.opens, self.closes, self.service)))
        return None if own is None or distances.decimals is None else max(own, distances.decimals)

    def check(self, distances: Distances, routes: list[list[int]]) -> None:
        """Drives each route from the depot and back, in the instance's own arithmetic."""
        decimals = self.decimals(distances)
        unit = 10 ** (decimals or 0)

        def ticks(times: np.ndarray) -> list[float]:
            return (times if decimals is None else np.rint(times * unit)).tolist()

        opens, closes, service = ticks(self.opens), ticks(self.closes), ticks(self.service)
        tolerance = _FLOAT_TOLERANCE if decimals is None else 0.0
        for route in filter(None, routes):
            legs = ticks(distances.between(np.array([0, *route]), np.array([*route, 0])))
            clock = opens[0]
            for node, leg in zip([*route, 0], legs, strict=True):
                clock = max(clock + leg, opens[node])
                if clock - closes[node] > tolerance * abs(clock):
                    raise Infeasible(
                        f"{'node {node}' if node else 'the depot'} is reached at "
                        f"{clock / unit:.12g}, after its window closes at {self.closes[node]:.12g}",
                        node,
                    )
                clock += service[node]

    def content(self) -> list[str | np.ndarray]:
        return [self.opens, self.closes, self.service]

    def _first_unservable(self, distances: Distances, detours: bool) -> BadNode | None:
        nodes = np.arange(len(distances))
        outward, homeward = distances.between(nodes[:1], nodes), distances.between(nodes, nodes[:1])
        if detours:
            outward = self._quickest(distances, outward, towards_depot=False)
            homeward = self._quickest(distances, homeward, towards_depot=True)
        start = np.maximum(self.opens[0] + outward, self.opens)
        back = start + self.service + homeward
        if (node := _first(start - self.closes > _FLOAT_TOLERANCE * np.abs(start))) is not None:
            return BadNode(
                f"Node {{node}} cannot be reached before {start[node]:.12g}, and its window "
                f"closes at {self.closes[node]:.12g}.",
                node,
            )
        if (node := _first(back - self.closes[0] > _FLOAT_TOLERANCE * np.abs(back))) is not None:
            return BadNode(
                f"After node {{node}} a vehicle cannot be back before {back[node]:.12g}, and the "
                f"depot closes at {self.closes[0]:.12g}.",
                node,
            )
        return None

    def _quickest(self, distances: Distances, times: np.ndarray, towards_depot: bool) -> np.ndarray:
        """Dijkstra's algorithm, from the times of the direct legs."""
        nodes, settled = np.arange(len(times)), np.zeros(len(times), bool)
        for _ in nodes:
            via = np.where(settled, np.inf, times).argmin(axis=0, keepdims=True)
            settled[via] = True
            legs = distances.between(*((nodes, via) if towards_depot else (via, nodes)))
            times = np.minimum(times, times[via] + self.service[via] + legs)
        return times


def _first(flags: np.ndarray) -> int | None:
    return int(flags.argmax()) if flags.any() else None
