"""Lookups under PyTorch's signatures, and message passing."""

import torch
from torch import Tensor

from strew._groups import Groups
from strew.torch._autograd import run, run_to_winners
from strew.torch._call import Call
from strew.torch._scatter import Index, reduction
from strew.torch._shapes import positive_dim


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """torch.index_select, for an index of any rank. Along dim 0 it is an embedding lookup."""
    index = index if index.ndim > 0 else index.view(1)
    return run(Call("gather", input, positive_dim(dim, input), index))


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """torch.gather."""
    return run(Call("gather_elements", input, positive_dim(dim, input), index))


def propagate(
    x: Tensor,
    source: Tensor,
    target: Index,
    weights: Tensor | None = None,
    *,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Row t reduces weights[e] * x[source[e]] over the edges e whose target is t.

    No tensor of messages is made, forward or backward. `weights` has the shape [edges], or
    [edges, heads] for an `x` of [nodes, heads, features]. `dim_size` defaults to the destinations
    of Groups, else to the rows of `x`. Edges that tie in a min or a max share its gradient.
    """
    index, groups = (None, target._key) if isinstance(target, Groups) else (target, None)
    if dim_size is None:
        dim_size = target.destinations if isinstance(target, Groups) else x.shape[0]
    reduce = reduction(reduce)
    fill = 1 if reduce == "prod" else None
    return run(
        Call("scatter", x, 0, index, dim_size, reduce, None, groups, source, weights, fill=fill)
    )


def embedding_bag(
    input: Tensor,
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
    """torch.nn.functional.embedding_bag, with dense and unscaled gradients only."""
    if sparse or scale_grad_by_freq:
        raise NotImplementedError("strew has neither sparse nor scale_grad_by_freq")
    if mode not in ("sum", "mean", "max"):
        raise ValueError(f"mode is {mode!r}; it must be one of sum, mean, max")
    if per_sample_weights is not None:
        if mode != "sum" or per_sample_weights.shape != input.shape:
            raise ValueError("per_sample_weights needs mode='sum', and the shape of input")
        per_sample_weights = per_sample_weights.flatten()
    offsets = _bag_bounds(input, offsets, include_last_offset)
    if max_norm is not None:
        torch.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    call = Call(
        "scatter",
        weight,
        axis=0,
        size=offsets.shape[0] - 1,
        reduce=mode,
        offsets=offsets,
        source_index=input.flatten(),
        weights=per_sample_weights,
        source_padding=_padding_row(padding_idx, weight.shape[0]),
    )
    return run_to_winners(call) if mode == "max" else run(call)


def _bag_bounds(input: Tensor, offsets: Tensor | None, include_last_offset: bool) -> Tensor:
    """The start of each bag, and then the end of the last."""
    if input.dim() == 2 and offsets is None:
        return torch.arange(input.shape[0] + 1, device=input.device) * input.shape[1]
    if input.dim() != 1 or offsets is None or offsets.dim() != 1:
        raise ValueError("input must be 1-D with 1-D offsets, or 2-D without offsets")
    if include_last_offset:
        return offsets
    return torch.cat([offsets, offsets.new_full((1,), input.shape[0])])


def _padding_row(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx is None:
        return None
    if not -rows <= padding_idx < rows:
        raise ValueError(f"padding_idx {padding_idx} is outside a table of {rows} rows")
    return padding_idx % rows
