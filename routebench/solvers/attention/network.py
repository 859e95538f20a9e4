"""The encoder and decoder of the attention model (sections 3.1 and 3.2 of the paper)."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from routebench.solvers.attention.kernels import linear, matmul, self_attention
from routebench.solvers.attention.states import STATES, View, take

WIDTH = 128
LAYERS = 3
HEADS = 8
CLIP = 10.0  # logits lie within this of zero
_FEED_FORWARD = 512
_FEWEST_TO_MERGE = 128  # rollouts
_CACHED_NODES = 800  # this many go through the layers at once, and stay in the processor's cache


class Decoder(ABC):
    """Scores the next node, for the instances that a network has encoded."""

    @abstractmethod
    def logits(self, view: View) -> Tensor:
        """(rows, rollouts, nodes), masked, for one step."""

    @abstractmethod
    def replay(self, view: View, steps: int) -> Tensor:
        """The same for the views of all steps from the first, joined along the queries."""

    def select(self, parents: Tensor) -> None:  # noqa: B027
        """As `State.select`, for a decoder that remembers its steps."""


class Network(nn.Module, ABC):
    @abstractmethod
    def encode(self, features: Tensor) -> Decoder: ...


class EncoderLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_in = nn.Linear(width, 3 * width, bias=False)  # queries, keys, values
        self.attention_out = nn.Linear(width, width, bias=False)
        self.attention_norm = nn.BatchNorm1d(width)
        self.expand = nn.Linear(width, _FEED_FORWARD)
        self.contract = nn.Linear(_FEED_FORWARD, width)
        self.feed_forward_norm = nn.BatchNorm1d(width)
        bound = (width / HEADS) ** -0.5
        nn.init.uniform_(self.attention_in.weight, -bound, bound)

    def forward(self, embeddings: Tensor, nodes: int) -> Tensor:
        """(rows * nodes, width) to the same."""
        width = embeddings.shape[-1]
        heads = linear(embeddings, self.attention_in.weight).view(
            -1, nodes, 3, HEADS, width // HEADS
        )
        attended = self_attention(heads)
        change = linear(attended.reshape(-1, width), self.attention_out.weight)
        embeddings = self.attention_norm(change.add_(embeddings))
        hidden = linear(embeddings, self.expand.weight, self.expand.bias, relu=True)
        change = linear(hidden, self.contract.weight, self.contract.bias)
        return self.feed_forward_norm(change.add_(embeddings))


class Encoder(nn.Module):
    def __init__(self, kind: str, width: int = WIDTH, layers: int = LAYERS) -> None:
        super().__init__()
        self.customer = nn.Linear(STATES[kind].inputs, width)
        self.depot = None if kind == "tsp" else nn.Linear(2, width)
        self.layers = nn.ModuleList(EncoderLayer(width) for _ in range(layers))

    def forward(self, features: Tensor) -> Tensor:
        """(rows, nodes, inputs) to (rows, nodes, width)."""
        with torch.autocast(features.device.type, enabled=False):  # 8 bits would merge close points
            embeddings = self.customer(features)
            if self.depot is not None:
                embeddings[:, 0] = self.depot(features[:, 0, :2])
        flat = embeddings.flatten(0, 1)
        for layer in self.layers:
            flat = layer(flat, features.shape[1])
        return flat.view_as(embeddings)


class AttentionModel(Network):
    def __init__(self, kind: str, width: int = WIDTH, layers: int = LAYERS) -> None:
        super().__init__()
        self.encoder = Encoder(kind, width, layers)
        self.node_keys = nn.Linear(width, 3 * width, bias=False)  # keys, values, logit keys
        self.graph_query = nn.Linear(width, width, bias=False)
        # Of the first and current nodes for TSP, and else of the current node and the level.
        self.step_query = nn.Linear(2 * width if kind == "tsp" else width + 1, width, bias=False)
        self.glimpse_out = nn.Linear(width, width, bias=False)
        self.placeholder = nn.Parameter(2 * torch.rand(2 * width) - 1) if kind == "tsp" else None
        self.demand_keys = nn.Linear(1, 3 * width, bias=False) if kind == "sdvrp" else None

    def encode(self, features: Tensor) -> "AttentionDecoder":
        # Batch normalisation needs the whole batch in training, and a GPU likes it best anyway.
        in_pieces = features.is_cpu and not self.training
        size = max(1, _CACHED_NODES // features.shape[1]) if in_pieces else len(features)
        return AttentionDecoder(self, features.split(size))


class AttentionDecoder(Decoder):
    """Everything linear is done once for each node, so that a step only looks up and attends."""

    def __init__(self, model: AttentionModel, pieces: tuple[Tensor, ...]) -> None:
        rows, nodes = sum(map(len, pieces)), pieces[0].shape[1]
        width = model.glimpse_out.in_features
        to_keys = _folded(model, model.node_keys.weight)
        is_tsp = model.placeholder is not None
        to_first = model.step_query.weight[:, :width]
        to_current = model.step_query.weight[:, width:] if is_tsp else to_first
        projection = torch.cat((*to_keys, to_current, *[to_first] * is_tsp))

        def room(*shape: int) -> Tensor:
            return pieces[0].new_empty(rows, *shape)

        self._keys = room(HEADS, width // HEADS, nodes)
        self._values = room(HEADS, nodes, width // HEADS)
        self._logit_keys = room(width, nodes)
        # A TSP starts at a further node, whose query is that of the placeholder.
        self._by_current = room(nodes + is_tsp, width)
        self._by_first = room(nodes + 1, width) if is_tsp else None
        done = 0
        for features in pieces:
            part, done = slice(done, done + len(features)), done + len(features)
            embeddings = model.encoder(features)
            keys, values, logit_keys, current, *first = linear(embeddings, projection).split(
                width, 2
            )
            of_graph = model.graph_query(embeddings.mean(1, keepdim=True))
            self._keys[part] = keys.unflatten(2, (HEADS, -1)).permute(0, 2, 3, 1)
            self._values[part] = values.unflatten(2, (HEADS, -1)).transpose(1, 2)
            self._logit_keys[part] = logit_keys.transpose(1, 2)
            self._by_current[part, :nodes] = current + of_graph
            if self._by_first is not None:
                self._by_first[part, :nodes] = first[0]
                self._by_current[part, nodes:] = of_graph
        if self._by_first is not None:
            self._by_first[:, nodes] = model.step_query(model.placeholder)
        self._by_level = model.step_query.weight[:, -1].contiguous()
        self._by_demand = (
            None if model.demand_keys is None else _folded(model, model.demand_keys.weight)
        )

    def logits(self, view: View) -> Tensor:
        rows, rollouts = view.current.shape
        if rows > 1 or rollouts < _FEWEST_TO_MERGE:
            return self.replay(view, 1)
        # Many samples of one instance keep meeting in the same state, by different ways.
        firsts, copies = view.distinct()
        return take(self.replay(view.of(firsts), 1), copies)

    def replay(self, view: View, steps: int) -> Tensor:
        queries = take(self._by_current, view.current)
        if self._by_first is not None and view.first is not None:
            queries = queries + take(self._by_first, view.first)
        if view.level is not None:
            queries = torch.addcmul(queries, view.level[..., None], self._by_level)
        queries = queries.unflatten(2, (HEADS, -1)).transpose(1, 2)  # (rows, heads, queries, 16)
        scores = matmul(queries, self._keys).add_(view.mask[:, None])
        if self._by_demand is None or view.demands is None:
            glimpse = matmul(scores.softmax(-1), self._values).transpose(1, 2).flatten(2)
            logits = matmul(glimpse, self._logit_keys)
        else:
            # A node's keys and value move along one direction each, by its remaining demand.
            to_key, to_value, to_logit_key = self._by_demand
            demands = view.demands[:, None]
            weights = scores.addcmul_(queries @ to_key.view(HEADS, -1, 1), demands).softmax(-1)
            attended_demand = (weights * demands).sum(-1, keepdim=True)
            heads = matmul(weights, self._values) + attended_demand * to_value.view(HEADS, 1, -1)
            glimpse = heads.transpose(1, 2).flatten(2)
            logits = matmul(glimpse, self._logit_keys).addcmul_(
                glimpse @ to_logit_key, view.demands
            )
        return torch.add(view.mask, logits.tanh_(), alpha=CLIP)


def _folded(model: AttentionModel, weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The three blocks of a projection, with the scaling and `glimpse_out` multiplied in."""
    keys, values, logit_keys = weight.chunk(3)
    width = len(keys)
    with torch.autocast(weight.device.type, enabled=False):
        logit_keys = model.glimpse_out.weight.T @ logit_keys
    return keys * (width / HEADS) ** -0.5, values, logit_keys * width**-0.5
