"""What each problem shows the network, and which nodes it allows next.

A state follows several rollouts of each row of a batch. It replaces its tensors and never
changes one in place, so a view stays valid and training can score all steps at once.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from routebench.solvers.attention.batch import Batch

CLOSED = -torch.inf


class View(NamedTuple):
    """All that one decision depends on. A query is one rollout at one step."""

    mask: Tensor  # (rows, queries, nodes): 0 where a node may come next, CLOSED elsewhere
    current: Tensor  # (rows, queries); `nodes` before the first step of a TSP
    first: Tensor | None = None  # (rows, queries), TSP
    level: Tensor | None = None  # (rows, queries): what is left of capacity, length or prize
    demands: Tensor | None = None  # (rows, queries, nodes): what is left of them, SDVRP

    def of(self, queries: Tensor) -> "View":
        return View._make(None if part is None else take(part, queries) for part in self)

    def distinct(self) -> tuple[Tensor, Tensor]:
        """For one row: a query of each distinct view, and for every query which of these it has."""
        parts = [self.mask == 0 if self.demands is None else self.demands + (self.mask == 0)]
        parts += [
            part[..., None] for part in (self.current, self.first, self.level) if part is not None
        ]
        numbers = torch.cat([part[0].double() for part in parts], 1)
        # Sums with weights that have nothing in common coincide about once in 2**45 pairs.
        weights = torch.arange(1, numbers.shape[1] + 1).to(numbers).square().sin()
        sums, copies = (numbers @ weights).unique(return_inverse=True)
        queries = torch.arange(len(copies), device=copies.device)
        firsts = copies.new_empty(len(sums)).scatter_reduce(
            0, copies, queries, "amin", include_self=False
        )
        return firsts[None], copies[None]


class State(ABC):
    """Starts with one rollout a row; `select` makes more."""

    inputs: ClassVar[int]  # features a node
    _tracked: ClassVar[tuple[str, ...]] = ()  # further attributes shaped (rows, rollouts, ...)

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.steps = 0
        self.current = torch.zeros(batch.rows, 1, dtype=torch.int64, device=batch.device)
        self.visited = torch.zeros(batch.rows, 1, batch.nodes, device=batch.device)  # as a mask

    @abstractmethod
    def features(self) -> Tensor:
        """(rows, nodes, inputs)."""

    @abstractmethod
    def view(self) -> View: ...

    @abstractmethod
    def finished(self) -> bool:
        """Whether every rollout is. Until then, those that are repeat the depot."""

    def visit(self, nodes: Tensor) -> None:
        self.visited = self.visited.scatter(2, nodes[..., None], CLOSED)
        self.current = nodes
        self.steps += 1

    def losses(self, walks: Tensor) -> Tensor:
        """(rows, rollouts), lower is better. They rank rollouts and train; they are no result."""
        return self.batch.lengths(walks)

    def select(self, parents: Tensor) -> None:
        """Rollout k of each row becomes a copy of its rollout `parents[row, k]`."""
        for name in ("current", "visited", *self._tracked):
            setattr(self, name, take(getattr(self, name), parents))

    def _with_points(self, *columns: Tensor) -> Tensor:
        return torch.cat((self.batch.points, torch.stack(columns, -1).float()), -1)


class TSPState(State):
    inputs = 2
    _tracked = ("first",)

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.first = self.current = self.current + batch.nodes

    def features(self) -> Tensor:
        return self.batch.points

    def view(self) -> View:
        return View(self.visited, self.current, first=self.first)

    def visit(self, nodes: Tensor) -> None:
        self.first = self.first if self.steps else nodes
        super().visit(nodes)

    def finished(self) -> bool:
        return self.steps == self.batch.nodes


class CVRPState(State):
    """The load is a float32 share of the capacity, as in training the published weights.

    Its rounding refuses some customers that fit exactly, and the paper's figures include that.
    A second count in whole numbers keeps it from ever admitting one that does not fit.
    """

    inputs = 3
    _tracked: ClassVar[tuple[str, ...]] = ("load", "room", "unserved")

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.demands = batch.column(lambda instance: instance.demands)
        self.capacity = batch.column(lambda instance: [instance.capacity])
        self.shares = self.demands.float() / self.capacity.float()
        self.load = torch.zeros_like(self.current, dtype=torch.float32)
        self.room = self.capacity
        self.unserved = self.current + (batch.nodes - 1)
        # The sum is off by under 2**-23 a stop, which below this is less than one unit of demand.
        self._rounding_matters = int(self.capacity.max()) * (batch.nodes + 2) > 2**23

    def features(self) -> Tensor:
        return self._with_points(self.shares)

    def view(self) -> View:
        too_large = self.shares[:, None] + self.load[..., None] > 1
        if self._rounding_matters:
            too_large |= self.demands[:, None] > self.room[..., None]
        mask = self.visited.masked_fill(too_large, CLOSED)
        return View(self._open_depot(mask), self.current, level=1 - self.load)

    def visit(self, nodes: Tensor) -> None:
        self._carry(nodes, self.shares.gather(1, nodes), self.demands.gather(1, nodes))
        self.unserved = self.unserved - nodes.sign()
        super().visit(nodes)

    def finished(self) -> bool:
        return not self.unserved.any()

    def losses(self, walks: Tensor) -> Tensor:
        return super().losses(_from_depot(walks))

    def _carry(self, nodes: Tensor, share: Tensor, quantity: Tensor) -> None:
        away = nodes > 0
        self.load = (self.load + share) * away
        self.room = torch.where(away, self.room - quantity, self.capacity)

    def _open_depot(self, mask: Tensor) -> Tensor:
        mask[..., 0] = torch.where((self.current == 0) & (self.unserved > 0), CLOSED, 0.0)
        return mask


class SDVRPState(CVRPState):
    """Rounding can leave a crumb of a demand, which costs a visit that hands over nothing."""

    _tracked = (*CVRPState._tracked, "shares_left", "demands_left")

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.shares_left, self.demands_left = self.shares[:, None], self.demands[:, None]

    def view(self) -> View:
        mask = self.visited.masked_fill(self.load[..., None] >= 1, CLOSED)
        return View(
            self._open_depot(mask), self.current, level=1 - self.load, demands=self.shares_left
        )

    def visit(self, nodes: Tensor) -> None:
        at = nodes[..., None]
        share, demand = (
            self.shares_left.gather(2, at)[..., 0],
            self.demands_left.gather(2, at)[..., 0],
        )
        handed_share, handed = share.minimum(1 - self.load), demand.minimum(self.room)
        self._carry(nodes, handed_share, handed)
        share, demand = share - handed_share, demand - handed
        # Where the shares say served and the whole numbers do not, the vehicle is really empty.
        short = (share == 0) & (demand > 0)
        share = torch.where(short, demand / self.capacity, share)
        self.load = self.load.masked_fill(short, 1)
        self.shares_left = self.shares_left.scatter(2, at, share[..., None])
        self.demands_left = self.demands_left.scatter(2, at, demand[..., None])
        served = nodes * (share == 0)
        self.unserved = self.unserved - served.sign()
        State.visit(self, served)
        self.current = nodes


class _OneTourState(State):
    """Choosing the depot ends the rollout."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.prizes = batch.column(lambda instance: instance.prizes)

    def finished(self) -> bool:
        return self.steps > 0 and not self.current.any()

    def _at_home(self) -> Tensor:
        return ((self.current == 0) & (self.steps > 0))[..., None]

    def _sum_over(self, walks: Tensor, values: Tensor) -> Tensor:
        """The sum of the (rows, nodes) `values` over the customers of each walk."""
        return (values.gather(1, walks.flatten(1)).view_as(walks) * (walks > 0)).sum(-1)


class OPState(_OneTourState):
    inputs = 3
    _tracked = ("length",)

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.limit = batch.column(lambda instance: [instance.max_length])
        self.length = torch.zeros_like(self.limit)
        self._and_home = batch.legs + batch.legs[:, None, :, 0]

    def features(self) -> Tensor:
        top = self.prizes[:, 1:].amax(1, keepdim=True)
        as_trained = ((top >= 0.5) & (top <= 1)) | (top == 0)
        return self._with_points(self.prizes / top.masked_fill(as_trained, 1))

    def view(self) -> View:
        left = self.limit - self.length
        too_far = take(self._and_home, self.current) > left[..., None]
        mask = self.visited.masked_fill(too_far | self._at_home(), CLOSED)
        mask[..., 0] = 0
        return View(mask, self.current, level=(left / self.batch.side).float())

    def visit(self, nodes: Tensor) -> None:
        legs = self.batch.legs.flatten(1).gather(1, self.current * self.batch.nodes + nodes)
        self.length = self.length + legs
        super().visit(nodes)

    def losses(self, walks: Tensor) -> Tensor:
        return -self._sum_over(walks, self.prizes)


class PCTSPState(_OneTourState):
    inputs = 4
    _tracked = ("collected",)

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.penalties = batch.column(lambda instance: instance.penalties)
        self.minimum = batch.column(lambda instance: [instance.min_prize])
        # In training the minimum is 1 and all prizes add up to about 2.
        usual = (self.prizes.sum(1, keepdim=True) / 2).clamp(min=1e-300)
        self._unit = torch.where(self.minimum > 0, self.minimum, usual)
        self._gains = self._gains_on_arrival()
        self.collected = self._gains[:, :1]

    def features(self) -> Tensor:
        return self._with_points(self.prizes / self._unit, self.penalties / self.batch.side)

    def view(self) -> View:
        owed = (self.minimum - self.collected).clamp(min=0)
        mask = self.visited.masked_fill(self._at_home(), CLOSED)
        must_go_on = (owed > 0) & (self.steps < self.batch.nodes - 1) & ~self._at_home()[..., 0]
        mask[..., 0] = torch.where(must_go_on, CLOSED, 0.0)
        return View(mask, self.current, level=(owed / self._unit).float())

    def visit(self, nodes: Tensor) -> None:
        self.collected = self.collected + self._gains.gather(1, nodes)
        super().visit(nodes)

    def losses(self, walks: Tensor) -> Tensor:
        skipped = self.penalties[:, 1:].sum(1, keepdim=True) - self._sum_over(walks, self.penalties)
        return super().losses(walks) + skipped

    def _gains_on_arrival(self) -> Tensor:
        return self.prizes


class SPCTSPState(PCTSPState):
    """For training, which simulates its own episodes. A solve runs as a policy, without this."""

    def _gains_on_arrival(self) -> Tensor:
        return self.batch.column(lambda instance: instance.real_prizes)


STATES: dict[str, type[State]] = {
    "tsp": TSPState,
    "cvrp": CVRPState,
    "sdvrp": SDVRPState,
    "op": OPState,
    "pctsp": PCTSPState,
    "spctsp": SPCTSPState,
}


def start(batch: Batch) -> State:
    return STATES[batch.kind](batch)


def take(values: Tensor, indices: Tensor) -> Tensor:
    """`values[row, indices[row, k]]`: (rows, n, ...) and (rows, k) to (rows, k, ...)."""
    rows, size = values.shape[:2]
    offsets = torch.arange(0, rows * size, size, device=indices.device)[:, None]
    picked = values.flatten(0, 1).index_select(0, (indices + offsets).flatten())
    return picked.unflatten(0, indices.shape)


def _from_depot(walks: Tensor) -> Tensor:
    return torch.nn.functional.pad(walks, (1, 0))
