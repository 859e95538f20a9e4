"""REINFORCE for the attention model and the pointer network."""

import copy
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor

from routebench.datasets.named_sets import NamedSet
from routebench.errors import InputError
from routebench.problems import Instance
from routebench.solvers.attention import decoding, states
from routebench.solvers.attention.batch import Batch
from routebench.solvers.attention.loading import new_network
from routebench.solvers.attention.network import Network
from routebench.training import am_baselines
from routebench.training.am_recipe import BaselineName, Precision, Recipe, Schedule
from routebench.training.fitting import Fit, decayed, has_bfloat16

_VALIDATION_INSTANCES = 1000
_COMPARISON_INSTANCES = 10_000
_WARM_UP_STEPS = 50
_TRAINING, _COMPARISON = 0, 1  # streams of instances


class CurvePoint(NamedTuple):
    """The end of an epoch: one line of the learning curve."""

    step: int
    instances: int
    seconds: float
    train_cost: float  # the mean of the epoch's sampled solutions
    validation_cost: float  # greedy
    baseline_updated: bool


class Reinforce(Fit):
    def __init__(self, recipe: Recipe, named: NamedSet) -> None:
        automatic = recipe.precision is Precision.auto and has_bfloat16(recipe.device)
        super().__init__(recipe.steps, automatic or recipe.precision is Precision.bfloat16)
        self.recipe, self.named = recipe, named
        epoch_size = recipe.epoch_steps * recipe.batch_size
        self._comparisons = min(_COMPARISON_INSTANCES, max(epoch_size, 2))
        cases = named.with_split("validation").load(0, _VALIDATION_INSTANCES).cases
        self._validation = [case.instance for case in cases]
        self.kind = cases[0].instance.kind
        self._sign = -1 if cases[0].instance.maximise else 1  # from a loss to a cost
        self._epoch_costs: list[float] = []
        torch.manual_seed(recipe.seed)
        torch.set_flush_denormal(True)
        self.network = new_network(recipe.model, self.kind).to(recipe.device)
        self.baseline = self._new_baseline().to(recipe.device)
        self._trained = [
            [parameter for parameter in module.parameters() if parameter.requires_grad]
            for module in (self.network, self.baseline)
        ]
        self._optimiser = torch.optim.Adam(self._trained[0] + self._trained[1], fused=True)

    def train_step(self) -> str:
        recipe = self.recipe
        instances = self.named.fresh(recipe.batch_size, recipe.seed, _TRAINING, self.step)
        self._epoch_costs.append(self._sign * self._learn_from(instances))
        done = self.step + 1
        if done % recipe.epoch_steps == 0 or done == self.steps:
            self._end_epoch(done)
        status = f"sampled {self._epoch_costs[-1]:.3f}" if self._epoch_costs else ""
        validated = f"validation {self.curve[-1].validation_cost:.4f}" if self.curve else ""
        return ", ".join(filter(None, (status, validated)))

    def state_dict(self) -> dict[str, Any]:
        return {
            "network": self.network.state_dict(),
            "baseline": self.baseline.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "curve": list(map(tuple, self.curve)),
            "epoch_costs": self._epoch_costs,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self.baseline.load_state_dict(state["baseline"])
        self._optimiser.load_state_dict(state["optimiser"])
        self.curve = list(map(CurvePoint._make, state["curve"]))
        self._epoch_costs = state["epoch_costs"]

    def _learn_from(self, instances: list[Instance]) -> float:
        """One gradient step. Returns the mean loss of the sampled solutions."""
        recipe = self.recipe
        shared = recipe.baseline is BaselineName.shared
        # POMO's distinct starts. Elsewhere the first move matters, so it has to be learnt.
        forced_starts = shared and self.kind == "tsp"
        choose = decoding.sampler(recipe.seed, self.step)
        choose = decoding.from_each_start(choose) if forced_starts else choose
        state = states.start(Batch(instances, recipe.device))
        fresh = copy.copy(state)
        with self._precision():
            decoder = self.network.encode(state.features())
        views: list[states.View] = []
        walks = decoding.construct(decoder, state, choose, recipe.rollouts if shared else 1, views)
        losses = state.losses(walks).float()
        with self._precision():
            expected, baseline_loss = self.baseline(fresh, losses)
        chosen = decoding.log_probabilities(decoder, views, walks)[..., int(forced_starts) :]
        objective = ((losses - expected) * chosen.sum(-1)).mean() + baseline_loss
        self._optimiser.zero_grad()
        objective.backward()
        for parameters in filter(None, self._trained):
            if not torch.nn.utils.clip_grad_norm_(parameters, 1.0).isfinite():
                raise InputError(f"Training diverged at step {self.step}. Lower --learning-rate.")
        self._optimiser.param_groups[0]["lr"] = self._learning_rate()
        self._optimiser.step()
        return losses.mean().item()

    def _learning_rate(self) -> float:
        if self.recipe.schedule is Schedule.constant:
            return self.recipe.learning_rate
        return self.recipe.learning_rate * decayed(self.step, self.steps, _WARM_UP_STEPS)

    def _end_epoch(self, done: int) -> None:
        self.network.eval()
        validation = self._sign * self._greedy_on(self.network, self._validation).mean().item()
        with self._precision():
            updated = done < self.steps and self.baseline.end_epoch(self.network)
        self.network.train()
        seen, seconds = done * self.recipe.batch_size, round(self.seconds, 1)
        costs = round(fmean(self._epoch_costs), 5), round(validation, 5)
        self.curve.append(CurvePoint(done, seen, seconds, *costs, updated))
        self._epoch_costs = []

    def _new_baseline(self) -> am_baselines.Baseline:
        match self.recipe.baseline:
            case BaselineName.rollout:
                return am_baselines.Rollout(self.network, _greedy, self._compare)
            case BaselineName.exponential:
                return am_baselines.Exponential()
            case BaselineName.critic:
                return am_baselines.Critic(self.kind)
        return am_baselines.Shared()

    def _compare(self, network: Network, draw: int) -> Tensor:
        instances = self.named.fresh(self._comparisons, self.recipe.seed, _COMPARISON, draw)
        return self._greedy_on(network, instances)

    def _greedy_on(self, network: Network, instances: list[Instance]) -> Tensor:
        size = max(self.recipe.batch_size, 10_000 // self.named.size)
        batches = (
            Batch(instances[first : first + size], self.recipe.device)
            for first in range(0, len(instances), size)
        )
        return torch.cat([_greedy(network, states.start(batch)) for batch in batches])[:, 0].cpu()

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.recipe.device, torch.bfloat16, enabled=self.bfloat16)


@torch.no_grad()
def _greedy(network: Network, state: states.State) -> Tensor:
    decoder = network.encode(state.features())
    with torch.autocast(state.batch.device, enabled=False):
        return state.losses(decoding.construct(decoder, state, decoding.greedy)).float()
