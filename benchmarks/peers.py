"""How PyTorch, compiled PyTorch, JAX, CuPy, cuSPARSE, PyG and bulk copies do each job.

Each call does the whole job, output initialisation included. A name ending in "+csr" marks a peer
that is handed the index already sorted into CSR form, and so competes with prepared groups only.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.inputs import DEVICE, to_csr
from benchmarks.reference import spread
from benchmarks.timing import Call

if DEVICE == "cuda":
    import cupy as cp

    from benchmarks import bulk_add

jax.config.update("jax_enable_x64", True)

Peers = dict[str, Call]
Function = Callable[..., Any]
UNCHECKED = "promise_in_bounds"


def forget() -> None:
    """Drops what the last job compiled and allocated."""
    torch._dynamo.reset()
    if DEVICE == "cuda":
        cp.get_default_memory_pool().free_all_blocks()


def with_torch(fn: Function, *tensors: Tensor) -> Peers:
    compiled = torch.compile(fn, dynamic=False)
    return {"torch": lambda: fn(*tensors), "inductor": lambda: compiled(*tensors)}


def with_jax(fn: Function, *tensors: Tensor) -> Peers:
    jitted, arrays = jax.jit(fn), [jax.dlpack.from_dlpack(t) for t in tensors]
    return {"jax": lambda: jitted(*arrays)}


def with_cupy(fn: Function, *tensors: Tensor) -> Peers:
    if DEVICE != "cuda" or any(t.dtype == torch.bfloat16 for t in tensors):
        return {}
    arrays = [cp.from_dlpack(t) for t in tensors]
    return {"cupy": lambda: fn(*arrays)}


def with_cusparse(offsets: Tensor, columns: Tensor, dense: Tensor) -> Call:
    shape = (offsets.numel() - 1, dense.shape[0])
    ones = dense.new_ones(columns.shape)
    matrix = torch.sparse_csr_tensor(offsets.int(), columns.int(), ones, shape)
    return lambda: matrix @ dense


def gather_rows(table: Tensor, index: Tensor) -> Peers:
    peers = with_torch(lambda t, i: t.index_select(0, i), table, index)
    peers |= with_jax(lambda t, i: t.at[i].get(mode=UNCHECKED), table, index)
    return peers | with_cupy(lambda t, i: t.take(i, axis=0), table, index)


def gather_last(data: Tensor, index: Tensor) -> Peers:
    peers = with_torch(lambda d, i: d.gather(1, i), data, index)
    peers |= with_jax(lambda d, i: jnp.take_along_axis(d, i, 1, mode=UNCHECKED), data, index)
    return peers | with_cupy(lambda d, i: cp.take_along_axis(d, i, 1), data, index)


def scatter_rows_by_torch(src: Tensor, index: Tensor, rows: int, reduce: str) -> Peers:
    out_shape, is_wide = (rows, *src.shape[1:]), src.dim() > 1

    def each(i: Tensor, s: Tensor) -> Tensor:
        return i[:, None].expand_as(s) if is_wide else i

    def by_reduce(s: Tensor, i: Tensor) -> Tensor:
        name = {"max": "amax"}.get(reduce, reduce)
        return s.new_zeros(out_shape).scatter_reduce_(0, each(i, s), s, name, include_self=False)

    def by_two_sums(s: Tensor, i: Tensor) -> Tensor:
        count = s.new_zeros(rows).scatter_add_(0, i, s.new_ones(i.shape)).clamp_(min=1)
        return s.new_zeros(out_shape).scatter_add_(0, each(i, s), s) / count[:, None]

    if reduce != "sum":
        return with_torch(by_two_sums if reduce == "mean" else by_reduce, src, index)
    peers = with_torch(lambda s, i: s.new_zeros(out_shape).index_add_(0, i, s), src, index)
    peers["torch.scatter_add"] = lambda: src.new_zeros(out_shape).scatter_add_(
        0, each(index, src), src
    )
    if is_wide and src.dtype != torch.float32:
        backward = torch.ops.aten.embedding_dense_backward
        peers["torch.embedding_bwd"] = lambda: backward(src, index, rows, -1, False)
    if not is_wide:
        peers["torch.bincount"] = lambda: torch.bincount(index, src, minlength=rows)
    return peers


def scatter_rows_from_csr(
    src: Tensor, index: Tensor, rows: int, reduce: str, is_sorted: bool
) -> Peers:
    keys, order = index.sort(stable=True)
    offsets = torch.searchsorted(keys, torch.arange(rows + 1, device=DEVICE))
    peers: Peers = {
        "torch.embedding_bag+csr": lambda: F.embedding_bag(
            order, src, offsets, mode=reduce, include_last_offset=True
        )
    }
    if reduce == "sum":
        peers["cusparse+csr"] = with_cusparse(offsets, order, src)
    if is_sorted:
        peers["torch.segment_reduce+csr"] = lambda: torch.segment_reduce(
            src, reduce, offsets=offsets, unsafe=True
        )
    return peers


def scatter_rows(src: Tensor, index: Tensor, rows: int, reduce: str, is_sorted: bool) -> Peers:
    def by_jax(s: Any, i: Any) -> Any:
        segment = jax.ops.segment_max if reduce == "max" else jax.ops.segment_sum
        options = dict(num_segments=rows, indices_are_sorted=is_sorted, mode=UNCHECKED)
        out = segment(s, i, **options)
        if reduce == "mean":
            out /= jnp.maximum(segment(jnp.ones(i.shape, s.dtype), i, **options), 1)[:, None]
        return out

    def by_cupy(s: Any, i: Any) -> Any:
        out = cp.full((rows, *s.shape[1:]), -cp.inf if reduce == "max" else 0, s.dtype)
        (cp.maximum if reduce == "max" else cp.add).at(out, i, s)
        return out

    peers = scatter_rows_by_torch(src, index, rows, reduce) | with_jax(by_jax, src, index)
    if reduce != "mean":
        peers |= with_cupy(by_cupy, src, index)
    if reduce == "sum" and DEVICE == "cuda" and bulk_add.can_add(src):
        peers["bulk"] = bulk_add.row_sums(src, index, rows)
    if src.dim() > 1:
        peers |= scatter_rows_from_csr(src, index, rows, reduce, is_sorted)
    return peers


def scatter_elements(src: Tensor, index: Tensor, axis: int) -> Peers:
    rows, width = src.shape

    def by_jax(s: Any, i: Any) -> Any:
        where = [jnp.arange(rows)[:, None], jnp.arange(width)[None, :]]
        where[axis] = i
        return jnp.zeros_like(s).at[tuple(where)].add(s, mode=UNCHECKED)

    peers = with_torch(lambda s, i: torch.zeros_like(s).scatter_add_(axis, i, s), src, index)
    return peers | with_jax(by_jax, src, index)


def scatter_nd(cache: Tensor, index: Tensor, src: Tensor) -> Peers:
    update = jax.jit(
        lambda c, i, s: c.at[i[:, 0], i[:, 1]].set(s, unique_indices=True, mode=UNCHECKED),
        donate_argnums=0,
    )
    held = [jnp.array(jax.dlpack.from_dlpack(cache))]
    jax_index, jax_src = jax.dlpack.from_dlpack(index), jax.dlpack.from_dlpack(src)

    def by_jax() -> Any:
        held[0] = update(held[0], jax_index, jax_src)
        return held[0]

    peers = with_torch(lambda c, i, s: c.index_put_((i[:, 0], i[:, 1]), s), cache, index, src)
    peers |= with_cupy(lambda c, i, s: c.__setitem__((i[:, 0], i[:, 1]), s), cache, index, src)
    return peers | {"jax": by_jax}


def gather_reduce(table: Tensor, index: Tensor, offsets: Tensor) -> Peers:
    bags = offsets.numel() - 1
    peers: Peers = {
        "torch": lambda: F.embedding_bag(
            index, table, offsets, mode="sum", include_last_offset=True
        ),
        "inductor": with_torch(lambda t, i: t[i.view(bags, -1)].sum(1), table, index)["inductor"],
        "cusparse": with_cusparse(offsets, index, table),
    }
    return peers | with_jax(
        lambda t, i: t.at[i.reshape(bags, -1)].get(mode=UNCHECKED).sum(1), table, index
    )


def message_pass(features: Tensor, sources: Tensor, targets: Tensor, weights: Tensor) -> Peers:
    nodes, tensors = len(features), (features, sources, targets, weights)

    def by_index_add(f: Tensor, s: Tensor, t: Tensor, w: Tensor) -> Tensor:
        return torch.zeros_like(f).index_add_(0, t, f.index_select(0, s).mul_(w[:, None]))

    def by_scatter_add() -> Tensor:
        messages = features.index_select(0, sources).mul_(weights[:, None])
        return torch.zeros_like(features).scatter_add_(0, spread(targets, messages, 0), messages)

    def by_jax(f: Any, s: Any, t: Any, w: Any) -> Any:
        messages = f.at[s].get(mode=UNCHECKED) * w[:, None]
        return jax.ops.segment_sum(messages, t, num_segments=nodes, mode=UNCHECKED)

    matrix = torch.sparse_csr_tensor(*to_csr(targets, sources, weights, nodes), (nodes, nodes))
    peers = with_torch(by_index_add, *tensors) | with_jax(by_jax, *tensors)
    return peers | {"torch.scatter_add": by_scatter_add, "cusparse+csr": lambda: matrix @ features}


def softmax(src: Tensor, index: Tensor, rows: int) -> Peers:
    from torch_geometric import utils

    peers = with_torch(lambda s, i: utils.softmax(s, i, num_nodes=rows), src, index)
    return {"pyg": peers["torch"], "inductor": peers["inductor"]}


def max_with_arg(src: Tensor, index: Tensor, rows: int) -> Peers:
    """Each returns the arg, and finds the maxima on the way.

    Without torch-scatter, PyTorch Geometric's scatter_argmax takes only vectors. So it gets rows
    flattened, with their index widened beforehand and for free.
    """
    from torch_geometric.utils._scatter import scatter, scatter_argmax

    width = src[0].numel()
    cells = (index[:, None] * width + torch.arange(width, device=DEVICE)).flatten()
    positions = spread(torch.arange(len(index), device=DEVICE), src, 0)

    def by_argmax() -> Tensor:
        arg = scatter_argmax(src.flatten(), cells, dim_size=rows * width)
        return arg.view(rows, width) // width if src.dim() > 1 else arg

    def by_two_scatters() -> Tensor:
        is_winner = src == scatter(src, index, 0, rows, "max").index_select(0, index)
        return scatter(positions.where(is_winner, len(index)), index, 0, rows, "min")

    return {"pyg.argmax": by_argmax, "pyg.scatter": by_two_scatters}
