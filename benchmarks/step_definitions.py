"""Whole steps of real programs, each as a formula and as the PyTorch that people write for it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import strew
from benchmarks.inputs import DEVICE, permutation, uniform, values, zipf
from benchmarks.kv_steps import kv_write, padded_kv_write
from benchmarks.step import K, M, Step, Tensors, at_least_f32, shrunk, sum_by
from benchmarks.table_steps import (
    fbgemm_bags,
    ggml_lookup,
    many_tables,
    quantised_bags,
    sparse_adagrad,
)


def reduce_by(target: Tensor, rows: Tensor, size: int, how: str) -> Tensor:
    places = target[:, None].expand_as(rows)
    return rows.new_zeros(size, rows.shape[1]).scatter_reduce_(
        0, places, rows, how, include_self=False
    )


def softmax_by(target: Tensor, score: Tensor, size: int) -> Tensor:
    weight = (score - reduce_by(target, score, size, "amax")[target]).exp()
    return weight / sum_by(target, weight, size)[target]


def graph(
    shrink: int, nodes: int, width: int, skewed: bool, edges: int = 4 * M
) -> tuple[int, Tensor, Tensor]:
    """Wide rows get a smaller graph, so that the peers' temporaries fit."""
    shrink *= max(width // 128, 1)
    nodes, edges = shrunk(nodes, shrink), shrunk(edges, shrink)
    return nodes, uniform(nodes, edges), (zipf if skewed else uniform)(nodes, edges)


ACTIVATIONS: dict[str, tuple[str, Callable[[Tensor], Tensor]]] = {
    "relu": ("relu(m)", torch.relu),
    "tanh": ("tanh(m)", torch.tanh),
    "silu": ("m * sigmoid(m)", F.silu),
    "gelu": ("0.5 * m * (1 + erf(m * 0.7071067811865476))", F.gelu),
}


def edge_message(
    shrink: int,
    width: int = 128,
    dtype: torch.dtype = torch.float32,
    skewed: bool = False,
    activation: str = "relu",
) -> Step:
    """The message passing of GINE."""
    nodes, source, target = graph(shrink, 256 * K, width, skewed)
    spelling, activate = ACTIVATIONS[activation]

    def peer(x: Tensor, edge: Tensor, source: Tensor, target: Tensor) -> Tensors:
        return {"out": sum_by(target, activate(x[source] + edge), nodes)}

    x, edge = values(nodes, width, dtype=dtype), values(len(source), width, dtype=dtype)
    return Step(
        f"m = x[source] + edge; out = sum({spelling}, by=target)",
        peer,
        dict(x=x, edge=edge, source=source, target=target),
        dict(out=torch.empty_like(x)),
    )


def edge_difference(
    shrink: int, width: int = 64, dtype: torch.dtype = torch.float32, skewed: bool = False
) -> Step:
    """A max-relative graph convolution."""
    nodes, source, target = graph(shrink, 128 * K, width, skewed)

    def peer(x: Tensor, source: Tensor, target: Tensor) -> Tensors:
        return {"out": reduce_by(target, x[source] - x[target], nodes, "amax")}

    x = values(nodes, width, dtype=dtype)
    return Step(
        "out = max(x[source] - x[target], by=target)",
        peer,
        dict(x=x, source=source, target=target),
        dict(out=torch.empty_like(x)),
    )


def attention(
    shrink: int, width: int = 64, dtype: torch.dtype = torch.float32, skewed: bool = False
) -> Step:
    """A layer of GAT. As many as 8 heads share the width."""
    nodes, source, target = graph(shrink, 128 * K, width, skewed)
    heads = next(count for count in (8, 4, 2, 1) if width % count == 0)

    def peer(x: Tensor, left: Tensor, right: Tensor, source: Tensor, target: Tensor) -> Tensors:
        share = softmax_by(target, F.leaky_relu(left[source] + right[target], 0.2), nodes)
        return {"out": sum_by(target, share[..., None] * x[source], nodes)}

    x = values(nodes, heads, width // heads, dtype=dtype)
    left, right = (values(nodes, heads, dtype=dtype) for _ in range(2))
    return Step(
        "share = softmax(leaky_relu(left[source] + right[target], 0.2), by=target)\n"
        "out = sum(share[..., None] * x[source], by=target)",
        peer,
        dict(x=x, left=left, right=right, source=source, target=target),
        dict(out=torch.empty_like(x)),
    )


def dot_attention(shrink: int, heads: int, width: int = 64) -> Step:
    """A layer of a graph transformer."""
    nodes, source, target = graph(shrink, 128 * K, width, skewed=False)
    scale = (width // heads) ** -0.5

    def peer(q: Tensor, k: Tensor, v: Tensor, source: Tensor, target: Tensor) -> Tensors:
        share = softmax_by(target, (q[target] * k[source]).sum(2) * scale, nodes)
        return {"out": sum_by(target, share[..., None] * v[source], nodes)}

    q, k, v = (values(nodes, heads, width // heads) for _ in range(3))
    return Step(
        f"share = softmax(sum(q[target] * k[source], axis=2) * {scale}, by=target)\n"
        "out = sum(share[..., None] * v[source], by=target)",
        peer,
        dict(q=q, k=k, v=v, source=source, target=target),
        dict(out=torch.empty_like(v)),
    )


def four_statistics(
    shrink: int, width: int = 64, dtype: torch.dtype = torch.float32, skewed: bool = False
) -> Step:
    """The aggregators of PNA."""
    nodes, _, target = graph(shrink, 256 * K, width, skewed)

    def peer(m: Tensor, target: Tensor) -> Tensors:
        degree = sum_by(target, m.new_ones(len(m)), nodes).clamp(min=1)[:, None]
        average = reduce_by(target, m, nodes, "sum") / degree
        squares = reduce_by(target, m * m, nodes, "sum") / degree
        return {
            "average": average,
            "least": reduce_by(target, m, nodes, "amin"),
            "most": reduce_by(target, m, nodes, "amax"),
            "deviation": (squares - average * average).relu().sqrt(),
        }

    m = values(len(target), width, dtype=dtype)
    reductions = {"average": "mean", "least": "min", "most": "max", "deviation": "std"}
    return Step(
        "\n".join(f"{name} = {how}(m, by=target)" for name, how in reductions.items()),
        peer,
        dict(m=m, target=target),
        {name: m.new_empty(nodes, width) for name in reductions},
    )


def pair_forces(shrink: int, dtype: torch.dtype = torch.float64) -> Step:
    """Soft spheres. The pairs are sorted by their first atom, whose partners have near numbers."""
    atoms = shrunk(512 * K, shrink)
    i = torch.arange(40 * atoms, device=DEVICE) // 40
    j = (i + 1 + uniform(2000, len(i))) % atoms

    def peer(r: Tensor, i: Tensor, j: Tensor) -> Tensors:
        d = r[i] - r[j]
        f = d / ((d * d).sum(1, keepdim=True) + 1) ** 2
        return {"force": sum_by(i, f, atoms).index_add_(0, j, -f)}

    r = values(atoms, 3, dtype=dtype)
    return Step(
        "d = r[i] - r[j]\n"
        "f = d / (sum(d * d, axis=1, keepdims=True) + 1) ** 2\n"
        "force = 0; force[i] += f; force[j] -= f",
        peer,
        dict(r=r, i=i, j=j),
        dict(force=torch.empty_like(r)),
    )


def dispatch(shrink: int, tokens: int, width: int = 7168, top: int = 8, experts: int = 256) -> Step:
    """A token's row is copied once for each of its experts, into rows that are sorted by expert."""
    tokens = min(tokens, shrunk(4 * K, shrink))

    def peer(hidden: Tensor, choice: Tensor) -> Tensors:
        order = choice.flatten().argsort(stable=True)
        return {"out": hidden[order // top], "order": order}

    hidden = values(tokens, width, dtype=torch.bfloat16)
    choice = values(tokens, experts).topk(top).indices.int()
    # Made from another index, so that only a rebuild gives the right result.
    groups = strew.Groups(torch.zeros_like(choice), experts, block_size=1, keep_index=False)
    return Step(
        "out[inverse] = hidden[:, None]",
        peer,
        dict(hidden=hidden, choice=choice),
        dict(out=hidden.new_empty(tokens * top, width)),
        is_short=True,
        unique=True,
        route=lambda: groups.rebuild(choice),
        routes=dict(inverse=groups.inverse, order=groups.order),
    )


def combine(shrink: int, tokens: int, width: int = 7168, top: int = 8) -> Step:
    """The rows of a token's experts are weighted, and added to its shared expert's."""
    tokens = min(tokens, shrunk(min(4 * K * 7168 // width, M), shrink))

    def peer(shared: Tensor, rows: Tensor, place: Tensor, gate: Tensor) -> Tensors:
        routed = (at_least_f32(rows[place]) * gate[..., None]).sum(1)
        return {"out": (shared + routed).to(shared.dtype)}

    shared, rows = (values(count * tokens, width, dtype=torch.bfloat16) for count in (1, top))
    place = permutation(len(rows)).view(tokens, top)
    return Step(
        "out = shared + sum(gate[..., None] * rows[place], axis=1)",
        peer,
        dict(shared=shared, rows=rows, place=place, gate=values(tokens, top)),
        dict(out=torch.empty_like(shared)),
        is_short=True,
    )


def plain_sum(shrink: int, nodes: int, edges: int, width: int) -> Step:
    """A bare scatter of a mini-batch's size."""
    nodes, _, target = graph(shrink, nodes, width, False, edges)

    def peer(m: Tensor, target: Tensor) -> Tensors:
        return {"out": sum_by(target, m, nodes)}

    m = values(len(target), width)
    inputs, outputs = dict(m=m, target=target), dict(out=m.new_empty(nodes, width))
    return Step("out = sum(m, by=target)", peer, inputs, outputs, is_short=True)


# How to make each step at a shrink, and how many times as fast as its peer it should be on a GPU.
Entry = tuple[Callable[[int], Step], float]

STEPS: dict[str, Entry] = {
    "edge_message": (edge_message, 1.6),
    "edge_difference": (edge_difference, 5.5),
    "attention": (attention, 3.0),
    "four_statistics": (four_statistics, 9.0),
    "pair_forces": (pair_forces, 2.5),
    "dispatch_decode": (partial(dispatch, tokens=64), 1.5),
    "dispatch_prefill": (partial(dispatch, tokens=4 * K), 1.4),
    "combine_decode": (partial(combine, tokens=64), 2.8),
    "combine_prefill": (partial(combine, tokens=4 * K), 2.8),
    "quantised_bags": (quantised_bags, 4.0),
    "many_tables": (many_tables, 4.0),
    "sparse_adagrad": (sparse_adagrad, 2.5),
    "kv_write_decode": (partial(kv_write, tokens=64), 0.7),
    "kv_write_prefill": (partial(kv_write, tokens=16 * K), 0.95),
    "sum_10k_edges": (partial(plain_sum, nodes=2708, edges=10_556, width=64), 1.0),
    "sum_100k_edges": (partial(plain_sum, nodes=8192, edges=100_000, width=128), 1.0),
    "sum_500k_edges": (partial(plain_sum, nodes=30_000, edges=500_000, width=32), 1.0),
}

# On the CPU there is one target, for the geometric mean of these.
CPU_STEPS, CPU_TARGET = list(STEPS)[:5], 3.0


# The same update in a table a hundred times as large, of 27 GB, may take this many times as long.
ADAGRAD_GROWTH = {
    "small_table": {"rows": 512 * K},
    "large_table": {"rows": 512 * K, "enlargement": 100},
}
GROWTH_TARGET = 1.3


def _neighbours() -> dict[str, Entry]:
    """Each has the target of the step that it varies. A lookup should match its peer."""
    widths = {f"width_{width}": {"width": width} for width in (3, 20, 100, 602)}
    graphs = widths | {"bf16": {"dtype": torch.bfloat16}, "zipf": {"skewed": True}}
    activations = {name: {"activation": name} for name in ACTIVATIONS if name != "relu"}
    tables: dict[str, Any] = {f"width_{width}": {"width": width} for width in (32, 100, 256)}
    tables |= {"zipf": {"skewed": True}, "short_bags": {"each": 3}, "long_bags": {"each": 100}}
    caches: dict[str, Any] = {f"width_{width}": {"width": width} for width in (128, 576, 4096)}
    caches |= {"zipf": {"skewed": True}}
    variations: dict[str, dict[str, Any]] = {
        "edge_message": graphs | activations,
        "edge_difference": graphs,
        "attention": graphs,
        "four_statistics": graphs,
        "pair_forces": {"f32": {"dtype": torch.float32}},
        "combine_prefill": {name: change | {"tokens": M} for name, change in widths.items()},
        "quantised_bags": tables | {"small_batch": {"bags": 4 * K}},
        "many_tables": tables | {f"count_{count}": {"count": count} for count in (8, 160)},
        "sparse_adagrad": tables | ADAGRAD_GROWTH | {"small_batch": {"bags": 4 * K}},
        "kv_write_decode": caches | {f"tokens_{count}": {"tokens": count} for count in (1, 512)},
        "kv_write_prefill": caches | {"tokens_2048": {"tokens": 2 * K}},
    }
    found: dict[str, Entry] = {
        f"{name}_{suffix}": (partial(STEPS[name][0], **change), STEPS[name][1])
        for name, changes in variations.items()
        for suffix, change in changes.items()
    }
    for heads in (1, 4):
        make = partial(dot_attention, heads=heads)
        found[f"dot_attention_heads_{heads}"] = make, STEPS["attention"][1]
    for suffix, skewed in (("", False), ("_zipf", True)):
        for bits in (8, 4):
            make = partial(fbgemm_bags, bits=bits, skewed=skewed)
            found[f"fbgemm_{bits}bit_bags{suffix}"] = make, STEPS["quantised_bags"][1]
            make = partial(ggml_lookup, bits=bits, skewed=skewed)
            found[f"q{bits}_0_lookup{suffix}"] = make, 1.0
    for phase, tokens in (("decode", 64), ("prefill", 16 * K)):
        make = partial(padded_kv_write, tokens=tokens)
        found[f"kv_write_{phase}_padded"] = make, STEPS[f"kv_write_{phase}"][1]
    return found


NEIGHBOURS = _neighbours()
