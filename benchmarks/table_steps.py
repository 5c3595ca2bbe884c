"""Steps that read and update embedding tables."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

import strew
from benchmarks.inputs import DEVICE, uniform, values, zipf
from benchmarks.step import (
    K,
    M,
    Specialist,
    Step,
    Tensors,
    at_least_f32,
    bytes_of,
    distinct,
    shrunk,
    sum_by,
)


def draw_ids(rows: int, *shape: int, skewed: bool) -> Tensor:
    return zipf(rows, math.prod(shape)).view(shape) if skewed else uniform(rows, *shape)


def random_bytes(*shape: int) -> Tensor:
    return torch.randint(256, shape, dtype=torch.uint8, device=DEVICE)


def halves(codes: Tensor, axis: int) -> Tensor:
    return torch.stack([codes & 15, codes >> 4], axis)


def fbgemm(bits: int, pack: Callable[[], Tensor], ids: Tensor, out: Tensor) -> Specialist | None:
    """PyTorch's quantised embedding_bag, which is FBGEMM on the CPU."""

    def prepare() -> Callable[[], Tensors]:
        kind = "byte" if bits == 8 else "4bit"
        bags = getattr(torch.ops.quantized, f"embedding_bag_{kind}_rowwise_offsets")
        table, flat, starts = pack(), ids.flatten(), torch.arange(0, ids.numel(), ids.shape[1])
        return lambda: {"out": bags(table, flat, starts).view(out.shape)}

    return Specialist("FBGEMM", prepare) if DEVICE == "cpu" else None


def byte_bags(codes: Tensor, scale: Tensor, bias: Tensor, ids: Tensor) -> Tensors:
    return {"out": (codes[ids] * scale[ids][..., None] + bias[ids][..., None]).sum(1)}


def half_byte_bags(codes: Tensor, scale: Tensor, bias: Tensor, ids: Tensor) -> Tensors:
    scale, bias = (at_least_f32(each[ids])[..., None, None] for each in (scale, bias))
    return {"out": (halves(codes[ids], -1) * scale + bias).sum(1)}


def quantised_bags(
    shrink: int, width: int = 128, bags: int = 64 * K, each: int = 32, skewed: bool = False
) -> Step:
    """Bags of 8-bit rows, whose scales and biases lie in tensors of their own."""
    rows = shrunk(16 * M, shrink)
    ids = draw_ids(rows, shrunk(bags, shrink), each, skewed=skewed)
    codes, scale, bias = random_bytes(rows, width), values(rows), values(rows)

    def pack() -> Tensor:
        return torch.cat([codes, torch.stack([scale, bias], 1).view(torch.uint8)], 1)

    out = torch.empty(len(ids), width, device=DEVICE)
    return Step(
        strew.Formula.load("fbgemm_8bit_bags").text,
        byte_bags,
        dict(codes=codes, scale=scale, bias=bias, ids=ids),
        dict(out=out),
        floor_bytes=bytes_of(ids, out) + distinct(ids) * (width + 8),
        specialist=fbgemm(8, pack, ids, out),
    )


def fbgemm_bags(shrink: int, bits: int, width: int = 128, skewed: bool = False) -> Step:
    """The same in FBGEMM's own layouts, where a row ends with its scale and its bias."""
    rows, code_bytes = shrunk(16 * M, shrink), width * bits // 8
    ids = draw_ids(rows, shrunk(64 * K, shrink), 32, skewed=skewed)
    real = torch.float32 if bits == 8 else torch.float16
    table = random_bytes(rows, code_bytes + 2 * real.itemsize)
    scale, bias = table[:, code_bytes:].view(real).copy_(values(rows, 2)).unbind(1)
    out = torch.empty(len(ids), *([width] if bits == 8 else [code_bytes, 2]), device=DEVICE)
    return Step(
        strew.Formula.load(f"fbgemm_{bits}bit_bags").text,
        byte_bags if bits == 8 else half_byte_bags,
        dict(codes=table[:, :code_bytes], scale=scale, bias=bias, ids=ids),
        dict(out=out),
        floor_bytes=bytes_of(ids, out) + distinct(ids) * table.shape[1],
        specialist=fbgemm(bits, lambda: table, ids, out),
    )


def ggml_lookup(shrink: int, bits: int, width: int = 4096, skewed: bool = False) -> Step:
    """The tokens of a prompt are looked up in a table of Q8_0 or Q4_0 blocks."""
    rows, blocks = shrunk(128 * K, shrink), width // 32
    ids = draw_ids(rows, shrunk(16 * K, shrink), skewed=skewed)

    def q8_0(codes: Tensor, scale: Tensor, ids: Tensor) -> Tensors:
        return {"out": codes[ids] * at_least_f32(scale[ids])[..., None]}

    def q4_0(codes: Tensor, scale: Tensor, ids: Tensor) -> Tensors:
        levels = halves(codes[ids], -2).to(torch.int8) - 8
        return {"out": levels * at_least_f32(scale[ids])[..., None, None]}

    table = random_bytes(rows, blocks, 2 + 4 * bits)
    scale = table.view(torch.float16)[..., 0].copy_(values(rows, blocks))
    codes = table[..., 2:].view(torch.int8 if bits == 8 else torch.uint8)
    out = torch.empty(len(ids), blocks, *([32] if bits == 8 else [2, 16]), device=DEVICE)
    return Step(
        strew.Formula.load(f"q{bits}_0_lookup").text,
        q8_0 if bits == 8 else q4_0,
        dict(codes=codes, scale=scale, ids=ids),
        dict(out=out),
        floor_bytes=bytes_of(ids, out) + distinct(ids) * table[0].nbytes,
    )


def many_tables(
    shrink: int, count: int = 48, width: int = 64, each: int = 10, skewed: bool = False
) -> Step:
    """A recommender takes a bag from each of its tables, and lays them side by side."""
    rows, bags = shrunk(512 * K, shrink * max(count * width // 4096, 1)), shrunk(2 * K, shrink)
    ids = draw_ids(rows, count, bags, each, skewed=skewed)

    def peer(tables: list[Tensor], ids: Tensor) -> Tensors:
        sums = [F.embedding_bag(ids[t], tables[t], mode="sum") for t in range(count)]
        return {"out": torch.cat(sums, 1).view(bags, count, width).transpose(0, 1)}

    out = torch.empty(bags, count, width, device=DEVICE).transpose(0, 1)
    return Step(
        strew.Formula.load("table_bags").text,
        peer,
        dict(tables=[values(rows, width) for _ in range(count)], ids=ids),
        dict(out=out),
        floor_bytes=bytes_of(ids, out) + sum(map(distinct, ids)) * width * 4,
        is_short=True,
    )


def sparse_adagrad(
    shrink: int,
    width: int = 128,
    bags: int = 64 * K,
    each: int = 16,
    rows: int = 8 * M,
    enlargement: int = 1,
    skewed: bool = False,
) -> Step:
    """Row-wise Adagrad on the rows that a batch of bags has read. Enlarging adds unread rows."""
    rows, bags = shrunk(rows, shrink * max(width // 128, 1)), shrunk(bags, shrink)

    def peer(table: Tensor, squares: Tensor, ids: Tensor, grad: Tensor) -> Tensors:
        used, place = ids.flatten().unique(return_inverse=True)
        g = sum_by(place, grad.repeat_interleave(each, 0), len(used))
        squares[used] += (g * g).mean(1)
        table[used] -= 0.01 * g / (squares[used].sqrt() + 1e-8)[:, None]
        return {"table": table, "squares": squares}

    ids, grad = draw_ids(rows, bags, each, skewed=skewed), values(bags, width)
    table, squares = grad.new_empty(enlargement * rows, width), grad.new_empty(enlargement * rows)
    table[:rows], squares[:rows] = values(rows, width), values(rows).abs()
    return Step(
        "used = unique(ids)\n"
        "g = sum(grad[:, None], by=ids, size=len(table))[used]\n"
        "total = squares[used] + mean(g * g, axis=1)\n"
        "squares[used] = total\n"
        "table[used] -= 0.01 * g / (sqrt(total) + 1e-8)[:, None]",
        peer,
        dict(table=table[:rows], squares=squares[:rows], ids=ids, grad=grad),
        updated=("table", "squares"),
        floor_bytes=bytes_of(ids, grad) + 2 * distinct(ids) * (width + 1) * 4,
        enlarged=dict(table=table, squares=squares),
    )
