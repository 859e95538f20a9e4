"""Fits the heatmap network to labelled instances, resumably."""

import pickle
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from routebench.errors import InputError
from routebench.problems import CVRP, Routes
from routebench.runner.progress import ProgressBar
from routebench.solvers.dpdp.checkpoint import Architecture
from routebench.solvers.dpdp.features import build_graph, edge_labels
from routebench.solvers.dpdp.network import HeatmapNetwork

Example = tuple[CVRP, Routes]

BATCH_SIZE = 8
_MUON_RATE = 0.01
_ADAM_RATE = 0.004
_WARM_UP_STEPS = 100
_SAVE_INTERVAL = 20.0  # seconds


class Fitting:
    """The state of a fit. A step depends only on its number, so resuming changes nothing."""

    def __init__(self, examples: list[Example], steps: int, seed: int) -> None:
        self.examples, self.steps, self.seed = examples, steps, seed
        self.step = 0
        self.seconds = 0.0
        self.bfloat16 = _has_bfloat16()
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

    def run(self, state_file: Path, progress: bool) -> None:
        """Trains to the last step, continuing from `state_file` if it exists."""
        if state_file.exists():
            self._restore(state_file)
        saved, mean_loss = time.monotonic(), None
        with ProgressBar("training", self.steps, self.step, progress) as bar:
            while self.step < self.steps:
                loss = self.train_step()
                mean_loss = loss if mean_loss is None else 0.99 * mean_loss + 0.01 * loss
                bar.advance(f"loss {mean_loss:.4f}")
                if time.monotonic() - saved > _SAVE_INTERVAL or self.step == self.steps:
                    self.save(state_file)
                    saved = time.monotonic()

    def train_step(self) -> float:
        start = time.perf_counter()
        # Warm up, hold, then fall linearly to zero over the last 70% of the steps.
        rate = min((self.step + 1) / _WARM_UP_STEPS, 1.0, (1 - self.step / self.steps) / 0.7)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
            loss = self._loss(self._batch())
        loss.backward()
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate * optimiser.defaults["lr"]
            optimiser.step()
            optimiser.zero_grad()
        self.step += 1
        self.seconds += time.perf_counter() - start
        return loss.item()

    @torch.no_grad()
    def validation_loss(self, examples: list[Example]) -> float:
        return float(np.mean([self._loss([(example, False)]).item() for example in examples]))

    def save(self, path: Path) -> None:
        state = {
            "step": self.step,
            "seconds": self.seconds,
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }
        unfinished = path.with_suffix(".part")
        torch.save(state, unfinished)
        unfinished.replace(path)

    def _restore(self, path: Path) -> None:
        try:
            state: dict[str, Any] = torch.load(path, weights_only=True)
        except (RuntimeError, EOFError, pickle.UnpicklingError):
            raise InputError(f"{path} is damaged. Delete it to train from the start.") from None
        self.step, self.seconds = state["step"], state["seconds"]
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


def _has_bfloat16() -> bool:
    """Whether the processor computes in bfloat16; emulating it is slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
