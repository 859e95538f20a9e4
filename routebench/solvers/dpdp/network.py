"""The heatmap network: gated message passing over a few candidate edges a customer."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from routebench.errors import InputError
from routebench.problems import Instance
from routebench.solvers.dpdp.calibration import Prediction, prediction
from routebench.solvers.dpdp.checkpoint import CALIBRATION_SHAPE, Architecture, read_card
from routebench.solvers.dpdp.features import FEATURES
from routebench.solvers.dpdp.features.graph import Graph
from routebench.solvers.dpdp.heat import Heatmap


class _Layer(nn.Module):
    def __init__(self, node_width: int, edge_width: int) -> None:
        super().__init__()
        self.node_norm = nn.LayerNorm(node_width)
        self.ends = nn.Linear(node_width, 3 * edge_width)
        self.edge_mix = nn.Linear(edge_width, edge_width, bias=False)
        self.edge_out = nn.Linear(edge_width, edge_width, bias=False)
        self.node_mix = nn.Linear(node_width + edge_width, 2 * node_width)
        self.summary = nn.Linear(node_width, 2 * node_width, bias=False)
        self.node_out = nn.Linear(2 * node_width, node_width, bias=False)
        nn.init.zeros_(self.edge_out.weight)
        nn.init.zeros_(self.node_out.weight)

    def forward(self, nodes: Tensor, edges: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """nodes (batch, 1 + customers, ·); edges (batch, customers, degree, ·); targets flat."""
        normal = self.node_norm(nodes)
        source, target, value = self.ends(normal).chunk(3, dim=-1)

        def at_targets(states: Tensor) -> Tensor:
            rows = states.contiguous().flatten(0, 1)  # gathers several times as fast
            return rows.index_select(0, targets).view(edges.shape)

        gates = self.edge_mix(edges).add_(source[:, 1:, None]).add_(at_targets(target))
        edges = self.edge_out(functional.relu(gates)).add_(edges)
        customer_messages = (gates.softmax(dim=2) * at_targets(value)).sum(dim=2)
        depot_message = (gates[:, :, 0].softmax(dim=1) * value[:, 1:]).sum(dim=1, keepdim=True)
        messages = torch.cat((depot_message, customer_messages), dim=1)
        hidden = self.node_mix(torch.cat((normal, messages), dim=-1))
        hidden = hidden + self.summary(normal.mean(dim=1, keepdim=True))
        return nodes + self.node_out(functional.relu(hidden)), edges


class HeatmapNetwork(nn.Module):
    def __init__(self, kind: str, architecture: Architecture) -> None:
        super().__init__()
        self.features, self.architecture = FEATURES[kind], architecture
        node_width, edge_width = architecture.node_width, architecture.edge_width
        self.depot = nn.Parameter(torch.randn(node_width))  # the hub
        self.embed_nodes = nn.Linear(self.features.node_count, node_width)
        self.embed_edges = nn.Linear(self.features.edge_count, edge_width)
        self.layers = nn.ModuleList(
            _Layer(node_width, edge_width) for _ in range(architecture.layers)
        )
        self.head = nn.Linear(edge_width, 1)
        nn.init.constant_(self.head.bias, -2.0)  # about two edges in sixteen are taken
        self.calibration = np.zeros(CALIBRATION_SHAPE)

    def forward(self, nodes: Tensor, edges: Tensor, targets: Tensor) -> Tensor:
        """Takes a batch of `Graph` fields; gives the log-odds that a solution takes each edge."""
        batch, customers, _ = targets.shape
        flat_targets = (
            targets + (customers + 1) * torch.arange(batch).to(targets)[:, None, None]
        ).flatten()
        nodes = torch.cat((self.depot.expand(batch, 1, -1), self.embed_nodes(nodes)), dim=1)
        edges = self.embed_edges(edges)
        for layer in self.layers:
            nodes, edges = layer(nodes, edges, flat_targets)
        return self.head(edges).squeeze(-1)

    def graph(self, instance: Instance, mirror: bool = False) -> Graph:
        return self.features.build(instance, self.architecture.degree, mirror)

    @torch.inference_mode()
    def log_odds(self, instance: Instance) -> np.ndarray:
        """(nodes, nodes): the mean over the ends that list an edge, or minus infinity."""
        graph = self.graph(instance)
        inputs = (torch.from_numpy(field)[None].to(self.depot.device) for field in graph[:3])
        predicted = self(*inputs)[0].cpu().numpy()
        size = len(graph.targets) + 1
        origins, targets = graph.legs()
        legs = (origins * size + targets).ravel()
        sums, counts = (
            np.bincount(legs, weights, size * size).reshape(size, size)[
                graph.shift :, graph.shift :
            ]
            for weights in (np.nan_to_num(predicted.ravel()), None)
        )
        if graph.inward is None:
            sums, counts = sums + sums.T, counts + counts.T
        return np.where(counts, sums / np.maximum(counts, 1), -np.inf)

    def predict(self, instance: Instance) -> Prediction:
        return prediction(instance, self.log_odds(instance))

    def heatmap(self, instance: Instance) -> Heatmap:
        return self.predict(instance).heatmap(self.calibration)


def load_network(path: Path) -> HeatmapNetwork:
    card = read_card(path)
    network = HeatmapNetwork(card.problem, card.architecture)
    try:
        network.load_state_dict(safetensors.torch.load_file(path))
    except RuntimeError:
        raise InputError(f"The tensors in {path} do not fit the network it describes.") from None
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise InputError(f"{path} holds weights that are not finite numbers.")
    if card.calibration:
        network.calibration = np.reshape(card.calibration, CALIBRATION_SHAPE)
    return network.eval()
