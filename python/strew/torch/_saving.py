"""What a call keeps for its backward pass."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from strew._groups import find_groups
from strew.torch._call import EXTREMES, SOFTMAXES, Call

_EMPTY = torch.empty(0, device="cpu")


def save_call(ctx: Any, call: Call, out: Tensor, is_eager: bool) -> None:
    """Keeps only what backward.h says that the backward call reads."""
    kept, reads_src = None, True
    if call.operation in SOFTMAXES:
        reads_src = call.operation == "logsumexp"
        kept = None if reads_src else out
    elif call.reduce not in EXTREMES:
        reads_src = call.reduce == "prod" or (
            call.weights is not None and call.weights.requires_grad
        )
    elif is_eager:
        # The result may be changed in place, and is then found again. So autograd gets an alias
        # that hides the writes, and an empty tensor that shares the version counter tells of them.
        kept, witness = out.data, out.detach()
        witness.data = _EMPTY
        ctx.witness = witness, witness._version
    save(ctx, call, call.src.shape, None, kept, reads_src)


def save(
    ctx: Any,
    call: Call,
    src_shape: Sequence[int],
    operand: Tensor | None,
    out: Tensor | None,
    reads_src: bool = True,
) -> None:
    """Tensors go to `to_save`, as save_for_backward would put them. Autograd then frees them early
    and notices writes to them."""
    (
        operation, src, axis, index, size, reduce, offsets, groups, source_index, weights,
        padding, source_padding, fill, is_sorted,
    ) = call  # fmt: skip
    ctx.to_save = operand, out, src if reads_src else None, index, offsets, source_index, weights
    held = None
    if groups is not None and not torch._C._len_torch_dispatch_stack():  # a graph has only the key
        held = find_groups(groups)
    ctx.settings = (
        src_shape, held, held and held._builds, operation, axis, size, reduce, groups,
        padding, source_padding, fill, is_sorted,
    )  # fmt: skip


def saved(ctx: Any, tensors: Sequence[Any]) -> tuple[Call, Any, Tensor | None, Sequence[int]]:
    """The call, the other operand, the result and the shape of `src`."""
    operand, out, src, index, offsets, source_index, weights = tensors
    src_shape, held, builds, operation, axis, size, reduce, groups, *rest = ctx.settings
    if held is not None and held._builds != builds:
        raise RuntimeError("the Groups were rebuilt between the forward and the backward pass")
    if out is not None and reduce in EXTREMES and ctx.witness[0]._version != ctx.witness[1]:
        out = None
    call = Call(
        operation, src, axis, index, size, reduce, offsets, groups, source_index, weights, *rest
    )
    return call, operand, out, src_shape
