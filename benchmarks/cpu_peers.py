"""How PyTorch and NumPy do each kind of job on the CPU, output initialisation included."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.reference import spread
from benchmarks.timing import Call

Peers = dict[str, Call]


def array(tensor: Tensor) -> Any:
    """NumPy has no bfloat16, but can still move its bits."""
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def gather_rows(table: Tensor, index: Tensor) -> Peers:
    return {
        "torch": lambda: table.index_select(0, index),
        "numpy": lambda: array(table).take(array(index), axis=0),
    }


def gather_last(data: Tensor, index: Tensor) -> Peers:
    return {
        "torch": lambda: data.gather(1, index),
        "numpy": lambda: np.take_along_axis(array(data), array(index), 1),
    }


def scatter_rows(src: Tensor, index: Tensor, rows: int, reduce: str, is_sorted: bool) -> Peers:
    shape, everywhere = (rows, *src.shape[1:]), spread(index, src, 0)

    def by_numpy() -> Any:
        out = np.full(shape, -np.inf if reduce == "max" else 0, np.float32)
        (np.maximum if reduce == "max" else np.add).at(out, array(index), array(src))
        if reduce == "mean":
            out /= np.bincount(array(index), minlength=rows).clip(min=1)[:, None]
        return out

    def by_reduce() -> Tensor:
        name = {"max": "amax"}.get(reduce, reduce)
        return src.new_zeros(shape).scatter_reduce_(0, everywhere, src, name, include_self=False)

    peers: Peers = {"numpy": by_numpy} if src.dtype == torch.float32 else {}
    if reduce != "sum":
        return peers | {"torch": by_reduce}
    peers["torch"] = lambda: src.new_zeros(shape).index_add_(0, index, src)
    peers["torch.scatter_add"] = lambda: src.new_zeros(shape).scatter_add_(0, everywhere, src)
    if src.dim() == 1:
        peers["torch.bincount"] = lambda: torch.bincount(index, src, minlength=rows)
        peers["numpy.bincount"] = lambda: np.bincount(array(index), array(src), rows)
    else:
        backward = torch.ops.aten.embedding_dense_backward
        peers["torch.embedding_bwd"] = lambda: backward(src, index, rows, -1, False)
    return peers


def scatter_elements(src: Tensor, index: Tensor, axis: int) -> Peers:
    def by_numpy() -> Any:
        out = np.zeros_like(array(src))
        where = list(np.indices(out.shape, sparse=True))
        where[axis] = array(index)
        np.add.at(out, tuple(where), array(src))
        return out

    return {
        "torch": lambda: torch.zeros_like(src).scatter_add_(axis, index, src),
        "numpy": by_numpy,
    }


def scatter_nd(cache: Tensor, index: Tensor, src: Tensor) -> Peers:
    return {
        "torch": lambda: cache.index_put_(tuple(index.T), src),
        "numpy": lambda: array(cache).__setitem__(tuple(array(index).T), array(src)),
    }


def gather_reduce(table: Tensor, index: Tensor, offsets: Tensor) -> Peers:
    bags = array(index).reshape(len(offsets) - 1, -1)
    return {
        "torch": lambda: F.embedding_bag(
            index, table, offsets, mode="sum", include_last_offset=True
        ),
        "numpy": lambda: array(table).take(bags, axis=0).sum(1, np.float32).astype(np.float16),
    }


def message_pass(features: Tensor, sources: Tensor, targets: Tensor, weights: Tensor) -> Peers:
    def by_scatter_add() -> Tensor:
        messages = features.index_select(0, sources).mul_(weights[:, None])
        return torch.zeros_like(features).scatter_add_(0, spread(targets, messages, 0), messages)

    def by_bags() -> Tensor:
        order = targets.argsort(stable=True)
        counts = targets.bincount(minlength=len(features))
        starts = counts.cumsum(0) - counts
        return F.embedding_bag(
            sources[order], features, starts, mode="sum", per_sample_weights=weights[order]
        )

    return {"torch.scatter_add": by_scatter_add, "torch.embedding_bag": by_bags}


def _reduced(src: Tensor, index: Tensor, rows: int, reduce: str) -> Tensor:
    out = src.new_zeros(rows, *src.shape[1:])
    return out.scatter_reduce_(0, spread(index, src, 0), src, reduce, include_self=False)


def softmax(src: Tensor, index: Tensor, rows: int) -> Peers:
    def by_torch() -> Tensor:
        powers = (src - _reduced(src, index, rows, "amax").index_select(0, index)).exp_()
        return powers.div_(_reduced(powers, index, rows, "sum").index_select(0, index))

    return {"torch": by_torch}


def max_with_arg(src: Tensor, index: Tensor, rows: int) -> Peers:
    positions = spread(torch.arange(len(index)), src, 0)

    def by_torch() -> Tensor:
        is_winner = src == _reduced(src, index, rows, "amax").index_select(0, index)
        return _reduced(positions.where(is_winner, len(index)), index, rows, "amin")

    return {"torch": by_torch}
