"""Calls as operators of PyTorch, with their gradients.

PyTorch's dispatcher takes longer than a small kernel, so a call goes through it only when something
is tracing. Otherwise it runs directly, or in an autograd.Function if it needs a gradient.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch.autograd import forward_ad

from strew._groups import find_groups
from strew.torch._call import (
    REQUEST_SCHEMA,
    SCHEMA,
    SOFTMAXES,
    Call,
    Request,
    compute,
    compute_gradients,
    compute_with_arg,
)
from strew.torch._operators import define, is_traced

Gradients = tuple[Tensor | None, Tensor | None]  # of src and of weights

_SRC, _WEIGHTS = Call._fields.index("src"), Call._fields.index("weights")


def run(call: Call) -> Tensor:
    """Two tests are spelled out here, because each Python frame adds to a small call's time."""
    src, weights = call.src, call.weights
    if forward_ad._current_level >= 0:
        refuse_forward_mode()
    if is_traced(src):
        return torch.ops.strew.run.default(*call)
    if (src.requires_grad or (weights is not None and weights.requires_grad)) and is_grad_enabled():
        return _record(call, src, weights)
    return compute(call)


def run_with_arg(call: Call) -> tuple[Tensor, Tensor]:
    """A min or a max without weights. Each cell's whole gradient goes to its winner."""
    refuse_forward_mode()
    if is_traced(call.src):
        out, arg = torch.ops.strew.run_with_arg.default(*call)
    else:
        is_recorded = needs_gradient(call)
        out, arg = _record_with_arg(call, call.src) if is_recorded else compute_with_arg(call)
    return out, arg


def run_to_winners(call: Call) -> Tensor:
    """The first result of run_with_arg, without finding the winners if nothing needs them."""
    return run_with_arg(call)[0] if needs_gradient(call) else run(call)


def counts(call: Call) -> Tensor:
    """How many entries reach each cell, in a shape that broadcasts to the result's."""
    shape = call.src.shape
    if call.operation == "scatter":
        shape = [size if axis == call.axis else 1 for axis, size in enumerate(shape)]
    ones = call.src.new_ones((), dtype=torch.int64).expand(shape)
    return run(call._replace(src=ones, reduce="sum"))


def refuse_forward_mode() -> None:
    """PyTorch would take the tangents of an operator that has no rule for them to be zero."""
    if forward_ad._current_level >= 0:
        raise NotImplementedError("strew has no derivatives in forward mode")


def needs_gradient(call: Call) -> bool:
    return bool(
        (call.src.requires_grad or (call.weights is not None and call.weights.requires_grad))
        and is_grad_enabled()
    )


def _save(ctx: Any, call: Call, out: Tensor | None, request: Request | None = None) -> None:
    """Keeps only what backward.h says that the backward call reads. Given that call's request, it
    keeps what the second derivative reads.

    Tensors go to `to_save`, as save_for_backward would put them. Autograd then frees them early
    and notices writes to them.
    """
    (
        operation, src, axis, index, size, reduce, offsets, groups, source_index, weights,
        padding, source_padding, fill, is_sorted,
    ) = call  # fmt: skip
    shape = src.shape if request is None else request.src_shape
    if request is not None:
        out = request.grad
    elif operation in SOFTMAXES:
        src = src if operation == "logsumexp" else None
    elif reduce not in ("min", "max"):
        out = None
        if reduce != "prod" and (weights is None or not weights.requires_grad):
            src = None
    ctx.to_save = out, src, index, offsets, source_index, weights
    ctx.settings = (
        shape,
        operation,
        axis,
        size,
        reduce,
        groups,
        padding,
        source_padding,
        fill,
        is_sorted,
    )


def _saved(ctx: Any) -> tuple[Call, Tensor | None, Sequence[int]]:
    """The call, its result or that result's gradient, and the shape of its `src`."""
    other, src, index, offsets, source_index, weights = ctx.saved_tensors
    src_shape, operation, axis, size, reduce, groups, *rest = ctx.settings
    call = Call(
        operation, src, axis, index, size, reduce, offsets, groups, source_index, weights, *rest
    )
    return call, other, src_shape


def dense(grad: Tensor) -> Tensor:
    """A sparse embedding of a result sends back a sparse gradient."""
    return grad if grad.layout == torch.strided else grad.to_dense()


def _differentiate(ctx: Any, grad: Tensor, wants_src: bool, wants_weights: bool) -> Gradients:
    call, out, src_shape = _saved(ctx)
    return _run_backward(Request(dense(grad), out, src_shape, wants_src, wants_weights), call)


def _run_backward(request: Request, call: Call) -> Gradients:
    if is_traced(request.grad):
        found = torch.ops.strew.backward.default(*request, *call)
        return found[0] if request.wants_src else None, found[-1] if request.wants_weights else None
    if not is_grad_enabled():
        return compute_gradients(request, call)
    grad_src, grad_weights = _Backward.apply(
        request, call, request.grad, call.src, call.weights, request.out
    )
    return grad_src, grad_weights


def _save_arg(ctx: Any, call: Call, output: tuple[Tensor, Tensor]) -> None:
    ctx.axis, ctx.rows, ctx.entries = call.axis, call.src.shape[call.axis], call.entry_count()
    ctx.save_for_backward(output[1], call.source_index)
    ctx.set_materialize_grads(False)


def _differentiate_arg(ctx: Any, grad: Tensor | None) -> Tensor | None:
    if grad is None:
        return None
    rows, source_index = ctx.saved_tensors
    nowhere = ctx.entries
    if source_index is not None:
        rows = run(Call("gather", source_index.long(), 0, rows, padding=nowhere, fill=-1))
        nowhere = -1
    return run(Call("scatter_elements", dense(grad), ctx.axis, rows, ctx.rows, padding=nowhere))


class _Run(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, call: Call, _src: Tensor, _weights: Tensor | None) -> Tensor:
        out = compute(call)
        _save(ctx, call, out)
        if call.groups is not None:
            ctx.groups = find_groups(call.groups)
            ctx.builds = ctx.groups._builds
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if hasattr(ctx, "groups") and ctx.groups._builds != ctx.builds:
            raise RuntimeError("the Groups were rebuilt between the forward and the backward pass")
        return None, *_differentiate(ctx, grad, *ctx.needs_input_grad[1:])


class _RunWithArg(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, call: Call, _src: Tensor) -> tuple[Tensor, Tensor]:
        output = compute_with_arg(call)
        _save_arg(ctx, call, output)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, _: None) -> tuple[None, Tensor | None]:
        return None, _differentiate_arg(ctx, grad)


# Function.apply spends microseconds on torch.func, whose calls do not come this way.
_record = super(torch.autograd.Function, _Run).apply
_record_with_arg = super(torch.autograd.Function, _RunWithArg).apply


class _Backward(torch.autograd.Function):  # type: ignore[misc]
    """The backward call, for create_graph=True.

    Gathers, sums and means are linear in `src` and in `weights`, so their higher derivatives are
    the same calls on other operands.
    """

    @staticmethod
    def forward(ctx: Any, request: Request, call: Call, *_tracked: Tensor | None) -> Gradients:
        _save(ctx, call, None, request)
        ctx.groups = None if call.groups is None else find_groups(call.groups)  # keeps them alive
        ctx.set_materialize_grads(False)
        return compute_gradients(request, call)

    @staticmethod
    def backward(ctx: Any, like_src: Tensor | None, like_weights: Tensor | None) -> tuple[Any, ...]:
        call, grad, src_shape = _saved(ctx)
        if call.operation in SOFTMAXES or call.reduce not in ("sum", "mean"):
            name = call.operation if call.operation in SOFTMAXES else call.reduce
            raise NotImplementedError(f"strew has no second derivative of {name}")
        _, _, _, wants_src, wants_weights, _ = ctx.needs_input_grad
        grad_grad = grad_src = grad_weights = None
        if like_src is not None:
            varied = call._replace(src=dense(like_src))
            grad_grad = run(varied)
            if wants_weights:
                grad_weights = _run_backward(Request(grad, None, src_shape, False, True), varied)[1]
        if like_weights is not None:
            varied = call._replace(weights=dense(like_weights))
            grad_grad = run(varied) if grad_grad is None else grad_grad + run(varied)
            if wants_src:
                grad_src = _run_backward(Request(grad, None, src_shape, True, False), varied)[0]
        return None, None, grad_grad, grad_src, grad_weights, None


def _by_position(grad_src: Tensor | None, grad_weights: Tensor | None = None) -> tuple[Any, ...]:
    result: list[Tensor | None] = [None] * len(Call._fields)
    result[_SRC], result[_WEIGHTS] = grad_src, grad_weights
    return tuple(result)


def _differentiate_operator(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    wanted = ctx.needs_input_grad
    return _by_position(*_differentiate(ctx, grad, wanted[_SRC], wanted[_WEIGHTS]))


def _fake_run(*values: Any) -> Tensor:
    call = Call(*values)
    return call.src.new_empty(call.result_shape())


def _fake_run_with_arg(*values: Any) -> tuple[Tensor, Tensor]:
    out = _fake_run(*values)
    return out, torch.empty_like(out, dtype=torch.int64)


def _split(values: tuple[Any, ...]) -> tuple[Request, Call]:
    return Request(*values[: len(Request._fields)]), Call(*values[len(Request._fields) :])


def _real_backward(*values: Any) -> list[Tensor]:
    return [found for found in compute_gradients(*_split(values)) if found is not None]


def _fake_backward(*values: Any) -> list[Tensor]:
    request, call = _split(values)
    return [found for found in request.empty_gradients(call.weights) if found is not None]


define(
    "run", f"({SCHEMA}) -> Tensor", lambda *values: compute(Call(*values)), _fake_run
).register_autograd(
    _differentiate_operator,
    setup_context=lambda ctx, inputs, output: _save(ctx, Call(*inputs), output),
)
define(
    "run_with_arg",
    f"({SCHEMA}) -> (Tensor, Tensor)",
    lambda *values: compute_with_arg(Call(*values)),
    _fake_run_with_arg,
).register_autograd(
    lambda ctx, grad, _: _by_position(_differentiate_arg(ctx, grad)),
    setup_context=lambda ctx, inputs, output: _save_arg(ctx, Call(*inputs), output),
)
define("backward", f"({REQUEST_SCHEMA}, {SCHEMA}) -> Tensor[]", _real_backward, _fake_backward)
