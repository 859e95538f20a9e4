"""The pointer network of Vinyals et al. (2015) with the glimpse of Bello et al. (2016), for TSP."""

import torch
from torch import Tensor, nn

from routebench.solvers.attention.network import CLIP, WIDTH, Decoder, Network
from routebench.solvers.attention.states import View, take


class AdditiveAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        """(rows, queries, width) and projected (rows, nodes, width) to (rows, queries, nodes)."""
        return self.score((self.query(queries)[:, :, None] + keys[:, None]).tanh_())[..., 0]


class PointerNetwork(Network):
    def __init__(self, width: int = WIDTH) -> None:
        super().__init__()
        self.customer = nn.Linear(2, width, bias=False)
        self.placeholder = nn.Parameter((2 * torch.rand(width) - 1) * width**-0.5)
        self.reader = nn.LSTM(width, width, batch_first=True)
        self.writer = nn.LSTM(width, width, batch_first=True)
        self.glimpse = AdditiveAttention(width)
        self.pointer = AdditiveAttention(width)

    def encode(self, features: Tensor) -> "PointerDecoder":
        with torch.autocast(features.device.type, enabled=False):  # the decoder is the work here
            return PointerDecoder(self, features)


class PointerDecoder(Decoder):
    def __init__(self, network: PointerNetwork, features: Tensor) -> None:
        self._network = network
        embeddings = network.customer(features)
        outputs, memory = network.reader(embeddings)
        self._inputs = torch.cat((embeddings, network.placeholder.expand(len(features), 1, -1)), 1)
        self._glimpse_keys = network.glimpse.key(outputs)
        self._pointer_keys = network.pointer.key(outputs)
        # The hidden and cell vectors, each (rows, rollouts, width).
        self._memory = self._first_memory = [vectors.transpose(0, 1) for vectors in memory]

    def logits(self, view: View) -> Tensor:
        logits, self._memory = self._run(view, 1, self._memory)
        return logits

    def replay(self, view: View, steps: int) -> Tensor:
        return self._run(view, steps, self._first_memory)[0]

    def select(self, parents: Tensor) -> None:
        self._memory = [take(vectors, parents) for vectors in self._memory]

    def _run(self, view: View, steps: int, memory: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        network, rows = self._network, len(view.current)
        inputs = take(self._inputs, view.current).unflatten(1, (steps, -1)).transpose(1, 2)
        hidden, cell = (
            vectors.expand(-1, inputs.shape[1], -1).flatten(0, 1)[None].contiguous()
            for vectors in memory
        )
        outputs, after = network.writer(inputs.flatten(0, 1), (hidden, cell))
        queries = outputs.unflatten(0, (rows, -1)).transpose(1, 2).flatten(1, 2)
        weights = (network.glimpse(queries, self._glimpse_keys) + view.mask).softmax(-1)
        logits = network.pointer(weights @ self._glimpse_keys, self._pointer_keys)
        memory = [vectors[0].unflatten(0, (rows, -1)) for vectors in after]
        return view.mask + CLIP * logits.tanh(), memory
