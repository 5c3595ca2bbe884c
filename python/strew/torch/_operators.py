"""Defining operators of PyTorch, and telling when a call must go through one."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active, _is_tracing, _len_torch_dispatch_stack
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

_PLAIN_TENSORS = (Tensor, torch.nn.Parameter)

# torch.autograd vectorises gradients and tangents with an older vmap, which is_traced does not see.
is_vectorised = torch._C._functorch.is_legacy_batchedtensor


def is_traced(tensor: Tensor) -> Any:
    """is_transformed is spelled out here, because each Python frame adds to a small call's time."""
    return (
        is_dynamo_compiling()
        or type(tensor) not in _PLAIN_TENSORS
        or _len_torch_dispatch_stack()
        or _is_tracing()
        or _are_functorch_transforms_active()
        or forward_ad._current_level >= 0
        or tensor.is_meta
    )


def is_transformed() -> Any:
    """Whether this runs in forward mode or under torch.func."""
    return forward_ad._current_level >= 0 or _are_functorch_transforms_active()


def may_be_differentiated(tensor: Tensor) -> Any:
    """`requires_grad` tells nothing of tangents, nor of what a transform has wrapped."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    return is_transformed() and tensor.is_floating_point()


def _is_exporting() -> Any:
    """Where PyTorch still has the flag, Dynamo may take is_exporting() for true in any graph."""
    has_flag = hasattr(torch.compiler, "_is_exporting_flag")
    return torch.compiler._is_exporting_flag if has_flag else torch.compiler.is_exporting()


def is_saved_for_later() -> Any:
    """Whether the graph being traced may be loaded by another process."""
    return _is_exporting() or (not is_dynamo_compiling() and _is_tracing())


def define(name: str, schema: str, real: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    operator = torch.library.custom_op(f"strew::{name}", real, mutates_args=(), schema=schema)
    operator.register_fake(fake)
    return operator


def opaque(
    schema: str, fake: Callable[..., Tensor]
) -> Callable[[Callable[..., Tensor]], Callable[..., Tensor]]:
    """Makes a function one operator to tracers, which would drop its checks as unused."""

    def decorate(real: Callable[..., Tensor]) -> Callable[..., Tensor]:
        define(real.__name__, f"({schema}) -> Tensor", real, fake)
        operator = getattr(torch.ops.strew, real.__name__).default

        @functools.wraps(real)
        def call(tensor: Tensor, *others: Any) -> Tensor:
            return operator(tensor, *others) if is_traced(tensor) else real(tensor, *others)

        return call

    return decorate
