"""Models as their users write them, in PyTorch Geometric and PyTorch. None of them knows strew."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from benchmarks.inputs import uniform, values

WIDTH, CLASSES, HEADS, EDGE_FEATURES, HISTORY = 64, 16, 4, 8, 32


class Task(NamedTuple):
    model: nn.Module
    inputs: tuple[Tensor, ...]
    labels: Tensor


class NodeClassifier(nn.Module):  # type: ignore[misc]
    def __init__(self, make_layer: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.encode, self.classify = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, CLASSES)
        self.layers = nn.ModuleList([make_layer(), make_layer()])

    def forward(self, x: Tensor, *edges: Tensor) -> Tensor:
        x = self.encode(x)
        for layer in self.layers:
            x = layer(x, *edges).relu()
        return self.classify(x)


class Recommender(nn.Module):  # type: ignore[misc]
    """Rates an item for a user, who is also known by a bag of earlier items."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.users, self.items = nn.Embedding(rows, WIDTH), nn.Embedding(rows, WIDTH)
        self.history = nn.EmbeddingBag(rows, WIDTH)
        self.rate = nn.Sequential(nn.Linear(3 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, CLASSES))

    def forward(self, users: Tensor, items: Tensor, history: Tensor) -> Tensor:
        parts = self.users(users), self.items(items), self.history(history)
        return self.rate(torch.cat(parts, 1))


def _layer(name: str, degrees: Tensor) -> Any:
    from torch_geometric import nn as geometric  # the recommender runs without it

    if name == "gcn":
        return geometric.GCNConv(WIDTH, WIDTH)
    if name == "gat":
        return geometric.GATConv(WIDTH, WIDTH // HEADS, HEADS)
    if name == "sage":
        return geometric.SAGEConv(WIDTH, WIDTH)
    if name == "gin":
        update = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        return geometric.GINEConv(update, edge_dim=EDGE_FEATURES)
    aggregators = ["mean", "min", "max", "std"]
    scalers = ["identity", "amplification", "attenuation"]
    return geometric.PNAConv(WIDTH, WIDTH, aggregators, scalers, degrees.bincount().cpu())


NAMES = ("gcn", "gat", "sage", "gin", "pna", "recommender")


def make(name: str, nodes: int, edges: int) -> Task:
    """The same task at each call. The recommender's tables have `nodes` rows, and its histories
    `edges` ids in all."""
    torch.manual_seed(0)
    if name == "recommender":
        batch = max(edges // HISTORY, 1)
        ids = uniform(nodes, batch), uniform(nodes, batch), uniform(nodes, batch, HISTORY)
        with ids[0].device:
            return Task(Recommender(nodes), ids, uniform(CLASSES, batch))
    x, edge_index = values(nodes, WIDTH), uniform(nodes, 2, edges)
    edge_features = [values(edges, EDGE_FEATURES)] if name == "gin" else []
    model = NodeClassifier(lambda: _layer(name, edge_index[1].bincount(minlength=nodes)))
    return Task(model.to(x.device), (x, edge_index, *edge_features), uniform(CLASSES, nodes))
