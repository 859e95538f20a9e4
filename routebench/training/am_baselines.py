"""What REINFORCE compares a sampled solution with (section 4 of the paper)."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from scipy import stats
from torch import Tensor, nn

from routebench.solvers.attention.network import WIDTH, Encoder, Network
from routebench.solvers.attention.states import State

_DECAY = 0.8
_SIGNIFICANCE = 0.05

Greedy = Callable[[Network, State], Tensor]  # the losses of a network's greedy solutions
Compare = Callable[[Network, int], Tensor]  # the same on the comparison instances of a number


class Baseline(nn.Module):
    """Its `state_dict` is all that it remembers, and its parameters train with the network's."""

    def forward(self, state: State, losses: Tensor) -> tuple[Tensor, Tensor | float]:
        """The expected losses for a fresh state, and a loss of its own to minimise."""
        raise NotImplementedError

    def end_epoch(self, network: Network) -> bool:
        """Returns whether it took over the network."""
        return False


class Shared(Baseline):
    """The mean over an instance's rollouts, as in POMO (Kwon et al., 2020)."""

    def forward(self, state: State, losses: Tensor) -> tuple[Tensor, float]:
        return losses.mean(1, keepdim=True), 0.0


class Exponential(Baseline):
    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(torch.nan))

    def forward(self, state: State, losses: Tensor) -> tuple[Tensor, float]:
        latest = losses.mean()
        self.mean = torch.where(self.mean.isnan(), latest, latest.lerp(self.mean, _DECAY))
        return self.mean, 0.0


class Critic(Baseline):
    """A second encoder that learns to predict the loss."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.encoder = Encoder(kind)
        self.value = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def forward(self, state: State, losses: Tensor) -> tuple[Tensor, Tensor]:
        summary = self.encoder(state.features()).mean(1)
        with torch.autocast(summary.device.type, enabled=False):
            predicted = self.value(summary.float())
        return predicted.detach(), nn.functional.mse_loss(predicted, losses)


class Rollout(Baseline):
    """The greedy solution of a frozen copy; in the first epoch, the exponential baseline."""

    def __init__(self, network: Network, greedy: Greedy, compare: Compare) -> None:
        super().__init__()
        self.frozen = copy.deepcopy(network).eval().requires_grad_(False)
        self.warm_up = Exponential()
        self._greedy, self._compare = greedy, compare
        self._updates = 0
        self._to_beat = torch.empty(0)  # the copy's losses on the present comparison instances

    def forward(self, state: State, losses: Tensor) -> tuple[Tensor, float]:
        if not self._updates:
            return self.warm_up(state, losses)
        return self._greedy(self.frozen, state), 0.0

    def end_epoch(self, network: Network) -> bool:
        if self._updates and not wins(self._compare(network, self._updates), self._to_beat):
            return False
        # New instances too, or the copy would be chosen for its luck on the old ones.
        self._updates += 1
        self.frozen.load_state_dict(network.state_dict())
        self._to_beat = self._compare(self.frozen, self._updates)
        return True

    def get_extra_state(self) -> Any:
        return self._updates, self._to_beat

    def set_extra_state(self, state: Any) -> None:
        self._updates, self._to_beat = state


def wins(losses: Tensor, others: Tensor) -> bool:
    """Whether `losses` are lower, by a one-sided paired t-test."""
    if losses.mean() >= others.mean():
        return False
    return bool(stats.ttest_rel(losses, others, alternative="less").pvalue < _SIGNIFICANCE)
