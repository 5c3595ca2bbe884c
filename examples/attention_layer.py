"""Trains a graph attention layer to tell a graph's edges from random pairs of its nodes.

The layer is one formula, whose gradient strew derives and fuses. EDGES has two integer ids on each
line, as the graphs of snap.stanford.edu/data do.

    python3 attention_layer.py EDGES
"""

import argparse
import sys

import numpy as np
import torch
from torch import Tensor, nn

import strew
from strew.torch import Formula

HEADS, WIDTH = 4, 16

attend = Formula(
    """
    score = leaky_relu(left[source] + right[target], 0.2)
    out = sum(softmax(score, by=target)[..., None] * x[source], by=target)
    """,
    outputs="out",
)
affinity = Formula("out = sum(h[pairs[0]] * h[pairs[1]], axis=1)", outputs="out")


class Encoder(nn.Module):  # type: ignore[misc]
    def __init__(self, nodes: int) -> None:
        super().__init__()
        self.features = nn.Parameter(torch.randn(nodes, HEADS, WIDTH) / WIDTH)
        self.ends = nn.Parameter(torch.randn(2, 1, HEADS, WIDTH) / WIDTH)

    def forward(self, source: Tensor, target: strew.Groups) -> Tensor:
        x = self.features
        left, right = (x * self.ends).sum(-1)
        return (x + attend(x=x, left=left, right=right, source=source, target=target)).flatten(1)


def read_edges(path: str) -> Tensor:
    """Two rows, with the nodes numbered from 0."""
    ids = np.loadtxt(path, np.int64, ("#", "%"), usecols=(0, 1), ndmin=2, encoding="utf-8-sig")
    if len(ids) < 10:
        raise ValueError("training needs at least 10 edges")
    return torch.from_numpy(ids).unique(return_inverse=True)[1].T


def train(edges: Tensor, steps: int) -> float:
    """Returns how often an edge that it has not seen scores higher than a random pair."""
    torch.manual_seed(0)
    nodes, count = int(edges.max()) + 1, edges.shape[1]
    unseen, seen = edges[:, torch.randperm(count)].tensor_split([count // 10], 1)
    source, target = torch.cat([seen, seen.flip(0)], 1)
    groups = strew.Groups(target, nodes)  # sorted once, for both passes of every step
    encoder = Encoder(nodes).to(edges.device)
    optimiser = torch.optim.Adam(encoder.parameters(), 0.01)

    def margins(pairs: Tensor) -> Tensor:
        h = encoder(source, groups)
        return affinity(h=h, pairs=pairs) - affinity(h=h, pairs=torch.randint_like(pairs, nodes))

    for step in range(steps):
        loss = nn.functional.softplus(-margins(seen)).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 10 == 0:
            print(f"step {step:3}: loss {loss.item():.4f}")
    return float((margins(unseen) > 0).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("edges")
    path = parser.parse_args().edges
    try:
        edges = read_edges(path)
    except (OSError, ValueError) as error:
        sys.exit(f"{path}: {error}")
    share = train(edges.cuda() if torch.cuda.is_available() else edges, 50)
    print(f"{share:.1%} of the unseen edges score higher than a random pair")


if __name__ == "__main__":
    main()
