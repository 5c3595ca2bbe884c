"""Directed graphs, from an edge list or at random."""

import re
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from benchmarks.inputs import DEVICE, uniform

EDGES_PER_NODE = 8


class Graph(NamedTuple):
    nodes: int
    source: Tensor
    target: Tensor


def generate(edges: int) -> Graph:
    nodes = max(edges // EDGES_PER_NODE, 1)
    return Graph(nodes, uniform(nodes, edges), uniform(nodes, edges))


def read(path: Path) -> Graph:
    """Each line holds two integer ids. # and % start comments. Only ids that occur are nodes."""
    pairs = []
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            text = re.split("[#%]", line, maxsplit=1)[0].strip()
            if match := re.fullmatch(r"(-?\d{1,18})[\s,;]+(-?\d{1,18})", text):
                pairs.append((int(match[1]), int(match[2])))
            elif text:
                raise ValueError(f"{path}:{number}: expected two integer ids, not {text[:60]!r}")
    if not pairs:
        raise ValueError(f"{path} has no edges")
    ids, edges = torch.tensor(pairs).unique(return_inverse=True)
    return Graph(len(ids), *edges.T.contiguous().to(DEVICE))
