"""Calls as operators of PyTorch, with their derivatives.

PyTorch's dispatcher takes longer than a small kernel, so a call goes through it only when something
is tracing or transforming. Otherwise it runs directly, or in an autograd.Function if it needs a
gradient.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, is_grad_enabled

from strew.torch._batching import Batch
from strew.torch._call import (
    REQUEST_SCHEMA,
    SCHEMA,
    Call,
    Pair,
    Request,
    compute,
    compute_gradients,
    compute_with_arg,
)
from strew.torch._derivatives import curvature, plus, softmax_curvature, tangent
from strew.torch._operators import is_traced, is_vectorised, may_be_differentiated
from strew.torch._saving import save, save_call, saved
from strew.torch._transformable import Dims, Operator

_SRC, _WEIGHTS = Call._fields.index("src"), Call._fields.index("weights")
_CALL = len(Request._fields)  # where the call starts among the backward operator's arguments
_TRACKED = 0, 1, _CALL + _SRC, _CALL + _WEIGHTS  # its grad, out, src and weights

_READING_OUT = {"softmax", "log_softmax"}  # their gradients depend on `src` only through the result


def run(call: Call) -> Tensor:
    """A test is spelled out here, because each Python frame adds to a small call's time."""
    src, weights = call.src, call.weights
    if is_traced(src):
        return torch.ops.strew.run.default(*call)
    if (src.requires_grad or (weights is not None and weights.requires_grad)) and is_grad_enabled():
        return _record(call, src, weights)
    return compute(call)


def run_with_arg(call: Call) -> tuple[Tensor, Tensor]:
    """A min or a max without weights. Each cell's whole gradient goes to its winner."""
    if is_traced(call.src):
        out, arg = torch.ops.strew.run_with_arg.default(*call)
    else:
        is_recorded = needs_gradient(call)
        out, arg = _record_with_arg(call, call.src) if is_recorded else compute_with_arg(call)
    return out, arg


def run_to_winners(call: Call) -> Tensor:
    """The first result of run_with_arg, without finding the winners if nothing needs them."""
    return run_with_arg(call)[0] if may_be_differentiated(call.src) else run(call)


def run_derivative(call: Call) -> Tensor:
    """`run` for operands that are gradients or tangents."""
    if is_vectorised(call.src) or (call.weights is not None and is_vectorised(call.weights)):
        return torch.ops.strew.run.default(*call)
    return run(call)


def run_backward(request: Request, call: Call) -> Pair:
    grad, src, weights = request.grad, call.src, call.weights
    if (
        is_traced(grad)
        or is_vectorised(grad)
        or (src is not None and is_vectorised(src))
        or (weights is not None and is_vectorised(weights))
    ):
        return _as_pair(request, torch.ops.strew.backward.default(*request, *call))
    if not is_grad_enabled():
        return compute_gradients(request, call)
    grad_src, grad_weights = _record_backward(request, call, grad, request.out, src, weights)
    return grad_src, grad_weights


def counts(call: Call) -> Tensor:
    """How many entries reach each cell, in a shape that broadcasts to the result's."""
    shape = call.src.shape
    if call.operation == "scatter":
        shape = [size if axis == call.axis else 1 for axis, size in enumerate(shape)]
    ones = torch.ones((), dtype=torch.int64, device=call.src.device).expand(shape)
    return run(call._replace(src=ones, reduce="sum"))


def needs_gradient(call: Call) -> bool:
    return bool(
        (call.src.requires_grad or (call.weights is not None and call.weights.requires_grad))
        and is_grad_enabled()
    )


def dense(grad: Tensor) -> Tensor:
    """A sparse embedding of a result sends back a sparse gradient."""
    return grad if grad.layout == torch.strided else grad.to_dense()


def _as_pair(request: Request, found: Sequence[Tensor | None]) -> Pair:
    return found[0] if request.wants_src else None, found[-1] if request.wants_weights else None


def _as_list(request: Request, pair: Pair) -> list[Tensor | None]:
    return [*itertools.compress(pair, (request.wants_src, request.wants_weights))]


def _differentiate(
    ctx: Any, tensors: Sequence[Any], grad: Tensor, wants_src: bool, wants_weights: bool
) -> Pair:
    call, _, out, src_shape = saved(ctx, tensors)
    return run_backward(Request(dense(grad), out, src_shape, wants_src, wants_weights), call)


def _save_backward(ctx: Any, request: Request, call: Call) -> None:
    out = request.out if call.operation in _READING_OUT else None
    save(ctx, call, request.src_shape, request.grad, out)


def _differentiate_backward(
    ctx: Any, tensors: Sequence[Any], like: Pair, wanted: Sequence[bool]
) -> tuple[Tensor | None, ...]:
    """The gradients of the backward call's grad, out, src and weights."""
    call, grad, out, src_shape = saved(ctx, tensors)
    wants_grad, wants_out, wants_src, wants_weights = wanted
    request = Request(grad, out, src_shape, wants_src, wants_weights)
    like_src, like_weights = (None if each is None else dense(each) for each in like)
    grad_grad = tangent(call, out, (like_src, like_weights)) if wants_grad else None
    if call.operation not in _READING_OUT:
        return grad_grad, None, *curvature(request, call, (like_src, like_weights))
    grad_out = softmax_curvature(request, call, like_src, is_transposed=True) if wants_out else None
    return grad_grad, grad_out, None, None


def _winning_rows(arg: Tensor, source_index: Tensor | None, entries: int) -> tuple[Tensor, int]:
    """The row of `src` that won each cell, and the value that stands for none."""
    if source_index is None:
        return arg, entries
    return run(Call("gather", source_index.long(), 0, arg, padding=entries, fill=-1)), -1


def _save_arg(ctx: Any, call: Call, arg: Tensor) -> None:
    ctx.axis, ctx.rows, ctx.entries = call.axis, call.src.shape[call.axis], call.entry_count()
    ctx.save_for_backward(arg, call.source_index)


def _differentiate_arg(ctx: Any, tensors: Sequence[Any], grad: Tensor) -> Tensor:
    rows, nowhere = _winning_rows(tensors[0], tensors[1], ctx.entries)
    call = Call("scatter_elements", dense(grad), ctx.axis, rows, ctx.rows, padding=nowhere)
    return run_derivative(call)


class _Run(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, call: Call, _src: Tensor, _weights: Tensor | None) -> Tensor:
        out = compute(call)
        save_call(ctx, call, out, is_eager=True)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_differentiate(ctx, ctx.saved_tensors, grad, *ctx.needs_input_grad[1:])


class _RunWithArg(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, call: Call, _src: Tensor) -> tuple[Tensor, Tensor]:
        out, arg = compute_with_arg(call)
        _save_arg(ctx, call, arg)
        ctx.set_materialize_grads(False)
        return out, arg

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, _: None) -> tuple[None, Tensor | None]:
        return None, None if grad is None else _differentiate_arg(ctx, ctx.saved_tensors, grad)


class _Backward(torch.autograd.Function):  # type: ignore[misc]
    """The backward call, for create_graph=True."""

    @staticmethod
    def forward(ctx: Any, request: Request, call: Call, *_tracked: Tensor | None) -> Pair:
        _save_backward(ctx, request, call)
        ctx.set_materialize_grads(False)
        return compute_gradients(request, call)

    @staticmethod
    def backward(ctx: Any, like_src: Tensor | None, like_weights: Tensor | None) -> tuple[Any, ...]:
        if like_src is None and like_weights is None:
            return (None,) * 6
        like, wanted = (like_src, like_weights), ctx.needs_input_grad[2:]
        return None, None, *_differentiate_backward(ctx, ctx.saved_tensors, like, wanted)


# Function.apply spends microseconds on torch.func, whose calls do not come this way.
_record = super(torch.autograd.Function, _Run).apply
_record_with_arg = super(torch.autograd.Function, _RunWithArg).apply
_record_backward = super(torch.autograd.Function, _Backward).apply


class _RunOperator(Operator, name="run", schema=f"({SCHEMA}) -> Tensor"):
    @staticmethod
    def real(*values: Any) -> Tensor:
        return compute(Call(*values))

    @staticmethod
    def fake(*values: Any) -> Tensor:
        call = Call(*values)
        return call.src.new_empty(call.result_shape())

    @staticmethod
    def save(ctx: Any, values: Sequence[Any], outputs: Sequence[Tensor]) -> None:
        save_call(ctx, Call(*values), outputs[0], is_eager=False)

    @staticmethod
    def backward(ctx: Any, tensors: Sequence[Any], grad: Tensor) -> dict[int, Tensor | None]:
        wanted = ctx.needs_input_grad
        grad_src, grad_weights = _differentiate(ctx, tensors, grad, wanted[_SRC], wanted[_WEIGHTS])
        return {_SRC: grad_src, _WEIGHTS: grad_weights}

    @staticmethod
    def tangents(values: Sequence[Any], outputs: Sequence[Tensor], like: Any) -> list[Tensor]:
        return [tangent(Call(*values), outputs[0], (like[_SRC], like[_WEIGHTS]))]

    @staticmethod
    def batched(samples: int, dims: Dims, *values: Any) -> Tensor:
        batch = Batch(samples, Call(*values), Call(*dims))
        return batch.split_result(torch.ops.strew.run.default(*batch.call))


class _RunWithArgOperator(Operator, name="run_with_arg", schema=f"({SCHEMA}) -> (Tensor, Tensor)"):
    @staticmethod
    def real(*values: Any) -> tuple[Tensor, Tensor]:
        return compute_with_arg(Call(*values))

    @staticmethod
    def fake(*values: Any) -> tuple[Tensor, Tensor]:
        out = _RunOperator.fake(*values)
        return out, torch.empty_like(out, dtype=torch.int64)

    @staticmethod
    def save(ctx: Any, values: Sequence[Any], outputs: Sequence[Tensor]) -> None:
        _save_arg(ctx, Call(*values), outputs[1])

    @staticmethod
    def backward(ctx: Any, tensors: Sequence[Any], grad: Tensor, _: None) -> dict[int, Tensor]:
        return {_SRC: _differentiate_arg(ctx, tensors, grad)}

    @staticmethod
    def tangents(values: Sequence[Any], outputs: Sequence[Tensor], like: Any) -> Pair:
        call = Call(*values)
        rows, nowhere = _winning_rows(outputs[1], call.source_index, call.entry_count())
        lookup = Call("gather_elements", like[_SRC], call.axis, rows, padding=nowhere)
        return run_derivative(lookup), None

    @staticmethod
    def batched(samples: int, dims: Dims, *values: Any) -> tuple[Tensor, Tensor]:
        batch = Batch(samples, Call(*values), Call(*dims))
        out, arg = torch.ops.strew.run_with_arg.default(*batch.call)
        return batch.split_result(out), batch.split_arg(arg)


def _split(values: Sequence[Any]) -> tuple[Request, Call]:
    return Request(*values[:_CALL]), Call(*values[_CALL:])


class _BackwardOperator(
    Operator, name="backward", schema=f"({REQUEST_SCHEMA}, {SCHEMA}) -> Tensor[]"
):
    @staticmethod
    def real(*values: Any) -> list[Tensor]:
        request, call = _split(values)
        return _as_list(request, compute_gradients(request, call))

    @staticmethod
    def fake(*values: Any) -> list[Tensor]:
        request, call = _split(values)
        return _as_list(request, request.empty_gradients(call.weights))

    @staticmethod
    def save(ctx: Any, values: Sequence[Any], _outputs: Any) -> None:
        request, call = _split(values)
        ctx.request = request._replace(grad=None, out=None)
        _save_backward(ctx, request, call)

    @staticmethod
    def backward(ctx: Any, tensors: Sequence[Any], *like: Tensor | None) -> dict[int, Any]:
        wanted = [ctx.needs_input_grad[position] for position in _TRACKED]
        found = _differentiate_backward(ctx, tensors, _as_pair(ctx.request, like), wanted)
        return dict(zip(_TRACKED, found, strict=True))

    @staticmethod
    def tangents(values: Sequence[Any], _outputs: Any, like: Any) -> list[Tensor | None]:
        request, call = _split(values)
        like_grad, like_out, like_src, like_weights = (like[position] for position in _TRACKED)
        of_src = of_weights = None
        if call.operation not in _READING_OUT:
            of_src, of_weights = curvature(request, call, (like_src, like_weights))
        elif like_out is not None:
            of_src = softmax_curvature(request, call, like_out, is_transposed=False)
        if like_grad is not None:
            direct = run_backward(request._replace(grad=like_grad), call)
            of_src, of_weights = plus(of_src, direct[0]), plus(of_weights, direct[1])
        return _as_list(request, (of_src, of_weights))

    @staticmethod
    def batched(samples: int, dims: Dims, *values: Any) -> list[Tensor]:
        (request, call), (request_dims, call_dims) = _split(values), _split(dims)
        batch = Batch(samples, call, call_dims, *request[2:])
        out = batch.merge(request.out, request_dims.out)
        request = request._replace(
            grad=batch.merge(request.grad, request_dims.grad),
            out=None if out is None else out.contiguous(),  # the library refuses an expanded one
            src_shape=batch.merged_src_shape(),
        )
        found: list[Tensor] = torch.ops.strew.backward.default(*request, *batch.call)
        if request.wants_src:
            found[0] = batch.split_src(found[0])
        if request.wants_weights:
            found[-1] = batch.split_weights(found[-1])
        return found
