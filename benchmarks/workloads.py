"""The yardstick: sixteen scatter and gather jobs, and some from graph networks.

`floor_bytes` counts every input byte that must be read once (distinct rows only) and every output
byte once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from benchmarks.inputs import DEVICE, permutation, uniform, values, zipf
from benchmarks.targets import scratch_allowance

f32, bf16, f16 = torch.float32, torch.bfloat16, torch.float16


@dataclass
class Job:
    kind: str  # the name of a function in peers.py and in entrant.py, which take `args`
    args: dict[str, Any]
    floor_bytes: int

    @property
    def scratch_allowance(self) -> int:
        """Every job's accumulators have 32 bits."""
        floats = next(iter(self.args.values()))
        index = self.args["index" if "index" in self.args else "targets"]
        is_elements = floats.shape == index.shape
        entries = index.numel() if is_elements else len(index)
        return scratch_allowance(entries, 4 if is_elements else 4 * floats.shape[-1])


def gather_rows(rows: int, width: int, count: int, dtype: torch.dtype) -> Job:
    table, index = values(rows, width, dtype=dtype), uniform(rows, count)
    floor = index.nbytes + (index.unique().numel() + count) * width * table.element_size()
    return Job("gather_rows", dict(table=table, index=index), floor)


def gather_last_axis(rows: int, width: int) -> Job:
    data = values(rows, width)
    index = values(rows, width).argsort(1)
    return Job("gather_last", dict(data=data, index=index), index.nbytes + 2 * data.nbytes)


def scatter_rows(
    rows: int, width: int, index: Tensor, dtype: torch.dtype, reduce: str, is_sorted: bool = False
) -> Job:
    shape = (index.numel(), width) if width > 1 else (index.numel(),)
    src = values(*shape, dtype=dtype)
    floor = index.nbytes + src.nbytes + rows * width * src.element_size()
    args = dict(src=src, index=index, rows=rows, reduce=reduce, is_sorted=is_sorted)
    return Job("scatter_rows", args, floor)


def scatter_elements(rows: int, width: int, axis: int) -> Job:
    src = values(rows, width)
    index = uniform(src.shape[axis], rows, width)
    floor = index.nbytes + 2 * src.nbytes
    return Job("scatter_elements", dict(src=src, index=index, axis=axis), floor)


def scatter_nd_assign(blocks: int, slots: int, width: int, count: int) -> Job:
    cache, src = values(blocks, slots, width, dtype=f16), values(count, width, dtype=f16)
    flat = permutation(blocks * slots)[:count]
    index = torch.stack([flat // slots, flat % slots], 1)
    return Job("scatter_nd", dict(cache=cache, index=index, src=src), index.nbytes + 2 * src.nbytes)


def gather_reduce(rows: int, width: int, bags: int, per_bag: int, dtype: torch.dtype) -> Job:
    table, index = values(rows, width, dtype=dtype), uniform(rows, bags * per_bag)
    offsets = torch.arange(0, index.numel() + 1, per_bag, device=DEVICE)
    rows_moved = index.unique().numel() + bags
    floor = index.nbytes + offsets.nbytes + rows_moved * width * table.element_size()
    return Job("gather_reduce", dict(table=table, index=index, offsets=offsets), floor)


def message_pass(nodes: int, width: int, targets: Tensor) -> Job:
    features, sources = values(nodes, width), uniform(nodes, len(targets))
    weights = values(len(targets))
    floor = targets.nbytes + sources.nbytes + weights.nbytes + 2 * features.nbytes
    args = dict(features=features, sources=sources, targets=targets, weights=weights)
    return Job("message_pass", args, floor)


def softmax(groups: int, width: int, count: int) -> Job:
    src, index = values(count, width), uniform(groups, count)
    return Job("softmax", dict(src=src, index=index, rows=groups), index.nbytes + 2 * src.nbytes)


def max_with_arg(groups: int, width: int, count: int) -> Job:
    src, index = values(count, width).squeeze(1), uniform(groups, count)
    floor = index.nbytes + src.nbytes + groups * width * (src.element_size() + index.element_size())
    return Job("max_with_arg", dict(src=src, index=index, rows=groups), floor)


def top_k_tokens(tokens: int, k: int) -> Tensor:
    return permutation(tokens * k) // k


def jobs(shrink: float = 1) -> dict[str, Callable[[], Job]]:
    """`shrink` divides the numbers of rows and entries, for trying the harness on small inputs."""

    def n(count: int) -> int:
        return max(int(count / shrink), 2)

    M = n(1 << 20)
    return {
        "lookup_f32x128": lambda: gather_rows(8 * M, 128, M, f32),
        "lookup_bf16x4096": lambda: gather_rows(n(128256), 4096, n(32768), bf16),
        "lookup_f32x3": lambda: gather_rows(2 * M, 3, 32 * M, f32),
        "permute_last_axis": lambda: gather_last_axis(n(8192), 8192),
        "bag_sum_f16x128": lambda: gather_reduce(16 * M, 128, n(65536), 64, f16),
        "kv_write_nd": lambda: scatter_nd_assign(n(32768), 16, 1024, n(131072)),
        "elements_sum_last": lambda: scatter_elements(n(8192), 8192, 1),
        "elements_sum_first": lambda: scatter_elements(1024, n(65536), 0),
        "graph_sum_f32x64": lambda: scatter_rows(M, 64, uniform(M, 8 * M), f32, "sum"),
        "graph_sum_bf16x128": lambda: scatter_rows(M, 128, uniform(M, 8 * M), bf16, "sum"),
        "graph_max_f32x64": lambda: scatter_rows(M, 64, uniform(M, 8 * M), f32, "max"),
        "graph_mean_zipf": lambda: scatter_rows(M, 64, zipf(M, 8 * M), f32, "mean"),
        "sorted_sum_zipf": lambda: scatter_rows(
            M, 64, zipf(M, 8 * M).sort().values, f32, "sum", True
        ),
        "embedding_grad": lambda: scatter_rows(
            n(50257), 768, zipf(n(50257), n(262144)), bf16, "sum"
        ),
        "moe_combine": lambda: scatter_rows(n(8192), 4096, top_k_tokens(n(8192), 8), bf16, "sum"),
        "histogram_256": lambda: scatter_rows(256, 1, uniform(256, 64 * M), f32, "sum"),
    }


def graph_jobs(shrink: int = 1) -> dict[str, Callable[[], Job]]:
    """These are held against their peers alone, and count in no mean."""
    M = max((1 << 20) // shrink, 2)
    return {
        "message_uniform": lambda: message_pass(M, 64, uniform(M, 16 * M)),
        "message_zipf": lambda: message_pass(M, 64, zipf(M, 16 * M)),
        "softmax_f32x8": lambda: softmax(M, 8, 8 * M),
        "argmax_f32": lambda: max_with_arg(M, 1, 8 * M),
        "argmax_f32x8": lambda: max_with_arg(M, 8, 8 * M),
    }
