"""Fits the heatmap network to labelled instances, resumably."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from routebench.problems import Instance, Solution
from routebench.solvers.dpdp.network import HeatmapNetwork
from routebench.training.fitting import Fit, decayed, has_bfloat16

Example = tuple[Instance, Solution]

BATCH_NODES = 800  # 8 instances of 100
_MUON_RATE = 0.01
_ADAM_RATE = 0.004
_WARM_UP_STEPS = 100


class Fitting(Fit):
    """Steps take turns among the `shares`, each a list of examples of one size."""

    def __init__(
        self,
        network: HeatmapNetwork,
        shares: list[list[Example]],
        steps: int,
        seed: int,
        rate: float = 1.0,
    ) -> None:
        super().__init__(steps, has_bfloat16())
        self.network, self.shares, self.seed, self._rate = network.train(), shares, seed, rate
        self._mean_loss: float | None = None
        # Muon suits the hidden matrices only; embeddings, biases and norms go to Adam.
        hidden = {
            name: parameter
            for name, parameter in self.network.named_parameters()
            if name.startswith("layers.") and parameter.ndim == 2
        }
        others = [p for name, p in self.network.named_parameters() if name not in hidden]
        self._optimisers = [
            torch.optim.Muon(list(hidden.values()), lr=_MUON_RATE, weight_decay=0.02),
            torch.optim.AdamW(others, lr=_ADAM_RATE, weight_decay=0.0, fused=True),
        ]

    def train_step(self) -> str:
        rate = self._rate * decayed(self.step, self.steps, _WARM_UP_STEPS)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
            loss = self._loss(self._batch())
        loss.backward()
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate * optimiser.defaults["lr"]
            optimiser.step()
            optimiser.zero_grad()
        self._mean_loss = 0.99 * (self._mean_loss or loss.item()) + 0.01 * loss.item()
        return f"loss {self._mean_loss:.4f}"

    @torch.no_grad()
    def validation_loss(self, examples: list[Example]) -> float:
        return float(np.mean([self._loss([(example, False)]).item() for example in examples]))

    def state_dict(self) -> dict[str, Any]:
        return {
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)

    def _batch(self) -> list[tuple[Example, bool]]:
        """An epoch shows every example twice, once mirrored, in an order of its own."""
        turn, share = divmod(self.step, len(self.shares))
        examples = self.shares[share]
        size, count = 2 * len(examples), max(2, round(BATCH_NODES / examples[0][0].nodes))
        epoch, position = divmod(turn * count, size)
        order = np.random.default_rng([self.seed, share, epoch]).permutation(size)
        picks = order.take(range(position, position + count), mode="wrap")
        return [(examples[pick // 2], bool(pick % 2)) for pick in picks]

    def _loss(self, batch: list[tuple[Example, bool]]) -> Tensor:
        rows = []
        for (instance, solution), mirror in batch:
            graph = self.network.graph(instance, mirror)
            rows.append((*graph[:3], graph.labels(solution)))
        *inputs, labels = (torch.from_numpy(np.stack(field)) for field in zip(*rows, strict=True))
        return functional.binary_cross_entropy_with_logits(self.network(*inputs).float(), labels)
