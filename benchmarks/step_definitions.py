"""Whole steps of real programs, each as a formula and as the PyTorch that people write for it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import strew
from benchmarks.inputs import DEVICE, permutation, uniform, values, zipf

K, M = 1 << 10, 1 << 20
FP8 = torch.float8_e4m3fn

Tensors = dict[str, Tensor]


@dataclass
class Step:
    text: str
    peer: Callable[..., Tensors]  # takes the inputs, and gives all that the formula writes
    inputs: dict[str, Any]
    outputs: Tensors = field(default_factory=dict)
    updated: tuple[str, ...] = ()  # the inputs that are written in place
    floor_bytes: int = 0  # what must be read or written; by default every tensor, once
    is_short: bool = False  # its users replay it in a CUDA graph
    unique: bool = False
    stored_as: torch.dtype | None = None  # the true type of what is updated, if the peer's is not
    route: Callable[[], None] = lambda: None  # runs ahead of the formula, and is timed with it
    routes: Tensors = field(default_factory=dict)  # the integers that that writes

    def __post_init__(self) -> None:
        self.floor_bytes = self.floor_bytes or bytes_of(*(self.inputs | self.outputs).values())


def bytes_of(*tensors: Tensor) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def distinct(ids: Tensor) -> int:
    return len(ids.unique())


def shrunk(count: int, shrink: int) -> int:
    return max(count // shrink, 8)


def at_least_f32(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def sum_by(target: Tensor, rows: Tensor, size: int) -> Tensor:
    return rows.new_zeros(size, *rows.shape[1:]).index_add_(0, target, rows)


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


def quantised_bags(shrink: int, width: int = 128) -> Step:
    """Bags of 8-bit rows, each of which has a scale and a bias."""
    rows = shrunk(16 * M, shrink)
    ids = uniform(rows, shrunk(64 * K, shrink), 32)

    def peer(codes: Tensor, scale: Tensor, bias: Tensor, ids: Tensor) -> Tensors:
        return {"out": (codes[ids] * scale[ids][..., None] + bias[ids][..., None]).sum(1)}

    codes = torch.randint(256, (rows, width), dtype=torch.uint8, device=DEVICE)
    out = torch.empty(len(ids), width, device=DEVICE)
    return Step(
        "out = sum(codes[ids] * scale[ids, None] + bias[ids, None], axis=1)",
        peer,
        dict(codes=codes, scale=values(rows), bias=values(rows), ids=ids),
        dict(out=out),
        floor_bytes=bytes_of(ids, out) + distinct(ids) * (width + 8),
    )


def many_tables(shrink: int, count: int = 48, width: int = 64) -> Step:
    """A recommender takes a bag from each of its tables, and lays them side by side."""
    rows, bags = shrunk(512 * K, shrink), shrunk(2 * K, shrink)
    ids = uniform(rows, count, bags, 10)

    def peer(tables: list[Tensor], ids: Tensor) -> Tensors:
        sums = [F.embedding_bag(ids[t], tables[t], mode="sum") for t in range(count)]
        return {"out": torch.cat(sums, 1).view(bags, count, width).transpose(0, 1)}

    out = torch.empty(bags, count, width, device=DEVICE).transpose(0, 1)
    return Step(
        "out = sum(tables[arange(len(tables))[:, None, None], ids], axis=2)",
        peer,
        dict(tables=[values(rows, width) for _ in range(count)], ids=ids),
        dict(out=out),
        floor_bytes=bytes_of(ids, out) + sum(map(distinct, ids)) * width * 4,
        is_short=True,
    )


def sparse_adagrad(shrink: int, width: int = 128, each: int = 16) -> Step:
    """Row-wise Adagrad on the rows that a batch of bags has read."""
    rows, bags = shrunk(8 * M, shrink), shrunk(64 * K, shrink)

    def peer(table: Tensor, squares: Tensor, ids: Tensor, grad: Tensor) -> Tensors:
        used, place = ids.flatten().unique(return_inverse=True)
        g = sum_by(place, grad.repeat_interleave(each, 0), len(used))
        squares[used] += (g * g).mean(1)
        table[used] -= 0.01 * g / (squares[used].sqrt() + 1e-8)[:, None]
        return {"table": table, "squares": squares}

    ids, grad = uniform(rows, bags, each), values(bags, width)
    return Step(
        "used = unique(ids)\n"
        "g = sum(grad[:, None], by=ids, size=len(table))[used]\n"
        "total = squares[used] + mean(g * g, axis=1)\n"
        "squares[used] = total\n"
        "table[used] -= 0.01 * g / (sqrt(total) + 1e-8)[:, None]",
        peer,
        dict(table=values(rows, width), squares=values(rows).abs(), ids=ids, grad=grad),
        updated=("table", "squares"),
        floor_bytes=bytes_of(ids, grad) + 2 * distinct(ids) * (width + 1) * 4,
    )


def kv_write(shrink: int, tokens: int, width: int = 1024) -> Step:
    """New keys and values are scaled into fp8 caches. Only as bytes do those compile in place."""
    tokens = min(tokens, shrunk(16 * K, shrink))
    room = shrunk(512 * K, shrink)

    def peer(
        k_cache: Tensor, v_cache: Tensor, k: Tensor, v: Tensor, scales: Tensor, slots: Tensor
    ) -> Tensors:
        k_cache[slots] = (k.float() / scales[0]).clamp(-448, 448).to(FP8).view(torch.uint8)
        v_cache[slots] = (v.float() / scales[1]).clamp(-448, 448).to(FP8).view(torch.uint8)
        return {"k_cache": k_cache, "v_cache": v_cache}

    k, v = (values(tokens, width, dtype=torch.bfloat16) for _ in range(2))
    new = dict(k=k, v=v, scales=values(2).abs() + 0.1, slots=permutation(room)[:tokens])
    caches = ("k_cache", "v_cache")
    return Step(
        "k_cache[slots] = k / scales[0]; v_cache[slots] = v / scales[1]",
        peer,
        new | {name: k.new_zeros(room, width, dtype=torch.uint8) for name in caches},
        updated=caches,
        floor_bytes=bytes_of(*new.values()) + 2 * tokens * width,
        is_short=True,
        unique=True,
        stored_as=FP8,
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


def _neighbours() -> dict[str, Entry]:
    """Each has the target of the step that it varies."""
    widths = {f"width_{width}": {"width": width} for width in (3, 20, 100, 602)}
    graphs = widths | {"bf16": {"dtype": torch.bfloat16}, "zipf": {"skewed": True}}
    activations = {name: {"activation": name} for name in ACTIVATIONS if name != "relu"}
    variations: dict[str, dict[str, Any]] = {
        "edge_message": graphs | activations,
        "edge_difference": graphs,
        "attention": graphs,
        "four_statistics": graphs,
        "pair_forces": {"f32": {"dtype": torch.float32}},
        "combine_prefill": {name: change | {"tokens": M} for name, change in widths.items()},
    }
    found: dict[str, Entry] = {
        f"{name}_{suffix}": (partial(STEPS[name][0], **change), STEPS[name][1])
        for name, changes in variations.items()
        for suffix, change in changes.items()
    }
    for heads in (1, 4):
        make = partial(dot_attention, heads=heads)
        found[f"dot_attention_heads_{heads}"] = make, STEPS["attention"][1]
    return found


NEIGHBOURS = _neighbours()
