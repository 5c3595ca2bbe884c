"""A two-layer graph network that classifies nodes, and the ways to pass its messages."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

import strew
import strew.torch
from benchmarks.graphs import Graph
from benchmarks.inputs import values

FEATURES, HIDDEN, CLASSES, LEARNING_RATE = 64, 64, 16, 0.5

# Row t of its result sums weights[e] * x[source[e]] over the edges e whose target is t.
Passing = Callable[[Tensor], Tensor]


def torch_index_add(graph: Graph, weights: Tensor) -> Passing:
    return lambda x: torch.zeros_like(x).index_add_(
        0, graph.target, x.index_select(0, graph.source) * weights[:, None]
    )


def torch_csr(graph: Graph, weights: Tensor) -> Passing:
    places, shape = torch.stack([graph.target, graph.source]), (graph.nodes, graph.nodes)
    with warnings.catch_warnings(action="ignore"):  # that CSR tensors are in beta
        matrix = torch.sparse_coo_tensor(places, weights, shape).coalesce().to_sparse_csr()
    return lambda x: matrix @ x


def strew_scatter_sum(graph: Graph, weights: Tensor) -> Passing:
    def passing(x: Tensor) -> Tensor:
        messages = strew.torch.index_select(x, 0, graph.source) * weights[:, None]
        return strew.torch.scatter_sum(messages, graph.target, 0, dim_size=graph.nodes)

    return passing


def strew_propagate(graph: Graph, weights: Tensor) -> Passing:
    return lambda x: strew.torch.propagate(x, graph.source, graph.target, weights)


def strew_groups(graph: Graph, weights: Tensor) -> Passing:
    groups = strew.Groups(graph.target, graph.nodes)
    return lambda x: strew.torch.propagate(x, graph.source, groups, weights)


def edge_weights(graph: Graph) -> Tensor:
    """One over the geometric mean of the degrees at the edge's ends."""
    leaving, arriving = graph.source.bincount(), graph.target.bincount()
    return (leaving[graph.source] * arriving[graph.target]).float().rsqrt()


class Network:
    """Every network on one graph starts from the same features, labels and parameters."""

    def __init__(self, graph: Graph, way: Callable[[Graph, Tensor], Passing]) -> None:
        torch.manual_seed(1)
        self.passing = way(graph, edge_weights(graph))
        self.features = values(graph.nodes, FEATURES)
        # A label depends on the node's neighbours too, so that the messages matter to the loss.
        # Whole numbers sum to the same labels in any order.
        votes = (4 * self.features[:, :CLASSES]).long()
        votes = votes.index_add(0, graph.target, votes[graph.source])
        self.labels = functional.one_hot(votes.argmax(1), CLASSES).float()
        shapes = [(FEATURES, HIDDEN)] * 2 + [(HIDDEN, CLASSES)] * 2
        self.parameters = [(values(*shape) * shape[0] ** -0.5).requires_grad_() for shape in shapes]
        self.optimizer = torch.optim.SGD(self.parameters, LEARNING_RATE)

    def layer(self, x: Tensor, own: Tensor, neighbours: Tensor) -> Tensor:
        return x @ own + self.passing(x @ neighbours)

    def step(self) -> Tensor:
        hidden = self.layer(self.features, *self.parameters[:2]).relu()
        loss = functional.cross_entropy(self.layer(hidden, *self.parameters[2:]), self.labels)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def train(self, steps: int) -> tuple[Tensor, Tensor]:
        """Each step's loss, and how far each parameter moved."""
        start = torch.cat([parameter.detach().flatten() for parameter in self.parameters])
        losses = torch.stack([self.step() for _ in range(steps)])
        end = torch.cat([parameter.detach().flatten() for parameter in self.parameters])
        return losses, end - start
