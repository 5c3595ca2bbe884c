"""Lookups under PyTorch's signatures, and message passing."""

import torch
from torch import Tensor

from strew._groups import Groups
from strew.torch._autograd import run, run_to_winners
from strew.torch._call import Call
from strew.torch._errors import BAGS, EDGES, IDS, INPUT, naming
from strew.torch._indices import NOWHERE, Index, as_tensor, bag_bounds, checked_index
from strew.torch._operators import may_be_differentiated
from strew.torch._scatter import can_go_by_key, reduction
from strew.torch._shapes import positive_dim
from strew.torch._table_gradients import reached_rows, scaled_by_frequency


def index_select(input: Tensor, dim: int, index: Index) -> Tensor:
    """torch.index_select, for an index of any rank. Along dim 0 it is an embedding lookup."""
    if isinstance(index, Groups) or input.ndim == 0 or index.ndim == 0:
        call, index_rank = _lookup("gather", input, dim, index)
        found = naming(INPUT, run, call)
        return found.squeeze(0) if input.ndim == 0 and index_rank <= 1 else found
    return naming(INPUT, run, Call("gather", input, positive_dim(dim, input), index))


def gather(input: Tensor, dim: int, index: Index) -> Tensor:
    """torch.gather."""
    if isinstance(index, Groups) or input.ndim == 0 or index.ndim == 0:
        call, index_rank = _lookup("gather_elements", input, dim, index)
        found = naming(INPUT, run, call)
        return found.squeeze(0) if index_rank == 0 else found
    return naming(INPUT, run, Call("gather_elements", input, positive_dim(dim, input), index))


def _lookup(operation: str, input: Tensor, dim: int, index: Index) -> tuple[Call, int]:
    """The call, and the index's own rank. As in PyTorch, a tensor of rank 0 counts as 1-D."""
    table = torch.atleast_1d(input)
    dim = positive_dim(dim, table)
    places, padding = as_tensor(index, table.shape[dim])
    return Call(operation, table, dim, torch.atleast_1d(places), padding=padding), places.ndim


def propagate(
    x: Tensor,
    source: Index,
    target: Index,
    weights: Tensor | None = None,
    *,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Row t reduces weights[e] * x[source[e]] over the edges e whose target is t.

    No tensor of messages is made, forward or backward. `weights` has the shape [edges], or
    [edges, heads] for an `x` of [nodes, heads, features], and then any axes of 1. `dim_size`
    defaults to the destinations of Groups, else to the rows of `x`. Edges that tie in a min or a
    max share its gradient.
    """
    if dim_size is None:
        dim_size = target.destinations if isinstance(target, Groups) else x.shape[0]
    index = groups = padding = source_padding = None
    if not isinstance(target, Groups):
        index = target
    elif can_go_by_key(target):
        groups = target._key
    else:
        index, padding = as_tensor(target, dim_size)
    if isinstance(source, Groups):
        source, source_padding = as_tensor(source, x.shape[0])
    while weights is not None and weights.ndim > source.ndim and weights.shape[-1] == 1:
        weights = weights.squeeze(-1)
    reduce = reduction(reduce)
    fill = 1 if reduce == "prod" else None
    call = Call(
        "scatter", x, 0, index, dim_size, reduce, None, groups, source, weights,
        padding, source_padding, fill,
    )  # fmt: skip
    return naming(EDGES, run, call)


def embedding_bag(
    input: Index,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """torch.nn.functional.embedding_bag. A sparse gradient has each row reached just once."""
    if mode not in ("sum", "mean", "max"):
        raise ValueError(f"mode is {mode!r}; it must be one of sum, mean, max")
    if mode == "max" and (sparse or scale_grad_by_freq):
        raise ValueError("mode='max' takes neither sparse nor scale_grad_by_freq")
    if isinstance(input, Tensor) and input.is_nested:
        input, offsets, per_sample_weights = _unnested(input, per_sample_weights)
        include_last_offset = True
    padding = _padding_row(padding_idx, weight.shape[0])
    input, skipped = as_tensor(input, weight.shape[0])
    if skipped is not None and padding is not None:
        raise ValueError("padding_idx cannot add to the index rules of Groups")
    if per_sample_weights is not None:
        if mode != "sum" or per_sample_weights.shape != input.shape:
            raise ValueError("per_sample_weights needs mode='sum', and the shape of input")
        per_sample_weights = per_sample_weights.flatten()
    offsets = _bag_bounds(input, offsets, include_last_offset)
    if max_norm is not None:
        _limit_norms(weight, input, skipped, max_norm, norm_type)
    ids, padding = input.flatten(), skipped if padding is None else padding
    if (sparse or scale_grad_by_freq) and may_be_differentiated(weight):
        ids, padding = naming(IDS, checked_index, ids, weight.shape[0], padding), NOWHERE
        if sparse:
            weight, ids = reached_rows(weight, ids)
        if scale_grad_by_freq:
            weight = scaled_by_frequency(weight, ids)
    call = Call(
        "scatter",
        weight,
        axis=0,
        size=offsets.shape[0] - 1,
        reduce=mode,
        offsets=offsets,
        source_index=ids,
        weights=per_sample_weights,
        source_padding=padding,
    )
    return naming(BAGS, run_to_winners if mode == "max" else run, call)


def _unnested(input: Tensor, weights: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
    """The ids, offsets and weights of jagged bags."""
    if input.layout != torch.jagged or input.dim() != 2 or input.lengths() is not None:
        raise ValueError("a nested input must be 2-D and contiguous, with layout=torch.jagged")
    if weights is not None and not (
        weights.layout == torch.jagged and weights.shape == input.shape
    ):
        raise ValueError("per_sample_weights must be nested, with the offsets of input")
    return input.values(), input.offsets(), None if weights is None else weights.values()


def _bag_bounds(input: Tensor, offsets: Tensor | None, include_last_offset: bool) -> Tensor:
    """The start of each bag, and then the end of the last."""
    if input.dim() == 2 and offsets is None:
        return torch.arange(input.shape[0] + 1, device=input.device) * input.shape[1]
    if input.dim() != 1 or offsets is None or offsets.dim() != 1:
        raise ValueError("input must be 1-D with 1-D offsets, or 2-D without offsets")
    return bag_bounds(offsets, None if include_last_offset else input.shape[0])


def _limit_norms(
    weight: Tensor, input: Tensor, skipped: int | None, max_norm: float, norm_type: float
) -> None:
    """PyTorch would wrap a negative id, and end the CUDA context for one that is too large."""
    if input.numel() > 0 and weight.shape[0] > 0:
        ids = naming(IDS, checked_index, input, weight.shape[0], skipped)
        ids = torch.where(ids == NOWHERE, ids.max().clamp(min=0), ids)
        torch.embedding_renorm_(weight.detach(), ids, max_norm, norm_type)


def _padding_row(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx is None:
        return None
    if not -rows <= padding_idx < rows:
        raise ValueError(f"padding_idx {padding_idx} is outside a table of {rows} rows")
    return padding_idx % rows
