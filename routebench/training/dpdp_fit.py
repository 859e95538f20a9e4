"""Fits the heatmap network to labelled instances, resumably."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from routebench.problems import CVRP, Routes
from routebench.solvers.dpdp.checkpoint import Architecture
from routebench.solvers.dpdp.features import build_graph, edge_labels
from routebench.solvers.dpdp.network import HeatmapNetwork
from routebench.training.fitting import Fit, decayed, has_bfloat16

Example = tuple[CVRP, Routes]

BATCH_SIZE = 8
_MUON_RATE = 0.01
_ADAM_RATE = 0.004
_WARM_UP_STEPS = 100


class Fitting(Fit):
    def __init__(self, examples: list[Example], steps: int, seed: int) -> None:
        super().__init__(steps, has_bfloat16())
        self.examples, self.seed = examples, seed
        self._mean_loss: float | None = None
        torch.manual_seed(seed)
        self.network = HeatmapNetwork(Architecture())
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
        rate = decayed(self.step, self.steps, _WARM_UP_STEPS)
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
        size = 2 * len(self.examples)
        epoch, position = divmod(self.step * BATCH_SIZE, size)
        order = np.random.default_rng([self.seed, epoch]).permutation(size)
        picks = order.take(range(position, position + BATCH_SIZE), mode="wrap")
        return [(self.examples[pick // 2], bool(pick % 2)) for pick in picks]

    def _loss(self, batch: list[tuple[Example, bool]]) -> Tensor:
        rows = []
        for (instance, routes), mirror in batch:
            graph = build_graph(instance, self.network.architecture.degree, mirror)
            rows.append((*graph, edge_labels(graph, routes)))
        *inputs, labels = (torch.from_numpy(np.stack(field)) for field in zip(*rows, strict=True))
        return functional.binary_cross_entropy_with_logits(self.network(*inputs).float(), labels)
