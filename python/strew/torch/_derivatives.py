"""Tangents and second derivatives, made of calls that can be differentiated again.

With J the Jacobian of a call, its backward call gives J' grad. That is linear in `grad`, so its
transpose there is the call's `tangent`. In `src` and `weights` its Jacobian is a Hessian, so one
`curvature` serves both modes. A `like` is a tangent, or a gradient of a gradient.
"""

import torch
from torch import Tensor

from strew.torch import _autograd  # as a module, because it imports this one
from strew.torch._call import Call, Pair, Request
from strew.torch._grouping import destinations, spread, spread_totals, totals
from strew.torch._indices import NOWHERE
from strew.torch._precision import widened
from strew.torch._products import other_factors


def plus(one: Tensor | None, other: Tensor | None) -> Tensor | None:
    return other if one is None else one if other is None else one + other


def _times(one: Tensor | None, other: Tensor | None) -> Tensor | None:
    return None if one is None or other is None else one * other


def _gradient(call: Call, grad: Tensor, out: Tensor | None = None) -> Tensor:
    shape = (grad if call.src is None else call.src).shape
    return _autograd.run_backward(Request(grad, out, shape, True, False), call)[0]


def tangent(call: Call, out: Tensor | None, like: Pair) -> Tensor:
    """How the result changes with `src` and `weights`. Only a softmax needs that result."""
    like_src, like_weights = like
    if call.is_linear():
        call = call._replace(fill=None)
        return plus(
            None if like_src is None else _autograd.run_derivative(call._replace(src=like_src)),
            None
            if like_weights is None
            else _autograd.run_derivative(call._replace(weights=like_weights)),
        )
    if call.operation == "softmax":  # its Jacobian is symmetric
        return _gradient(call._replace(src=None), like_src, out)
    if call.operation == "log_softmax":
        return _tangent_of_log_softmax(call, out, like_src)
    steps = _Steps(call)
    reduction = steps.reduction
    slopes = _gradient(reduction, reduction.src.new_ones(()).expand(reduction.result_shape()))
    return totals(reduction, slopes * steps.change(like)).to(call.src.dtype)


def _tangent_of_log_softmax(call: Call, out: Tensor, like: Tensor) -> Tensor:
    means = totals(call, widened(out).exp() * like)
    arrives = spread(call, out.new_ones(()).expand(means.shape), out.shape) > 0
    return (like.where(arrives, 0) - spread(call, means, out.shape)).to(out.dtype)


def curvature(request: Request, call: Call, like: Pair) -> Pair:
    """How the request's gradients change with `src` and `weights`."""
    like_src, like_weights = like
    if call.is_linear():
        grad_src = grad_weights = None
        if request.wants_src and like_weights is not None:
            varied = call._replace(weights=like_weights)
            grad_src = _autograd.run_backward(request._replace(wants_weights=False), varied)[0]
        if request.wants_weights and like_src is not None:
            varied = call._replace(src=like_src)
            grad_weights = _autograd.run_backward(request._replace(wants_src=False), varied)[1]
        return grad_src, grad_weights
    is_flat = call.operation != "logsumexp" and call.reduce != "prod"
    if (like_src is None and like_weights is None) or (is_flat and call.weights is None):
        return None, None
    steps = _Steps(call)
    reduction, grad = steps.reduction, request.grad.to(steps.reduction.src.dtype)
    bend = None
    if not is_flat:
        scaled = spread(reduction, grad, reduction.src.shape) * steps.change(like)
        if call.reduce == "prod":
            bend = other_factors(reduction, scaled)
        else:
            softmax = reduction._replace(operation="softmax", fill=None)
            bend = tangent(softmax, _autograd.run_derivative(softmax), (scaled, None))
    if call.weights is None:
        return steps.to_src(bend), None
    slopes = _gradient(reduction, grad)
    like_rows, like_scales = steps.operands(like)
    to_rows = plus(_times(bend, steps.scales), _times(slopes, like_scales))
    to_scales = plus(_times(bend, steps.rows), _times(slopes, like_rows))
    return (
        steps.to_src(to_rows) if request.wants_src and to_rows is not None else None,
        steps.to_weights(to_scales) if request.wants_weights and to_scales is not None else None,
    )


def softmax_curvature(request: Request, call: Call, like: Tensor, is_transposed: bool) -> Tensor:
    """How the gradient of a softmax or a log-softmax changes with the result, which it reads."""
    grad, out = widened(request.grad), widened(request.out)
    if call.operation == "log_softmax":
        change = -like * out.exp() * spread_totals(call, grad)
    else:
        outer, inner = (grad, out) if is_transposed else (out, grad)
        change = like * (grad - spread_totals(call, out * grad))
        change = change - outer * spread_totals(call, inner * like)
    return change.to(like.dtype)


class _Steps:
    """A call as a lookup of `rows`, a product with `scales` and a plain `reduction`.

    They have the type that the library computes in, so the same entries tie.
    """

    def __init__(self, call: Call) -> None:
        self._call = self.reduction = call
        self._lookup: Call | None = None
        if call.source_index is not None or call.weights is not None:
            self._unfuse(call)
        self.rows, self.scales = self.operands((call.src, call.weights))
        values = self.rows if self.scales is None else self.rows * self.scales
        self.reduction = self.reduction._replace(src=values)

    def _unfuse(self, call: Call) -> None:
        source = call.source_index
        if source is None:
            source = torch.arange(call.entry_count(), device=call.src.device)
        index = destinations(call, source.shape, source.device).flatten()
        if call.weights is not None:
            own = call.weights.shape[source.ndim :]
            ones = [1] * (call.src.ndim - call.axis - 1 - len(own))
            self._scales_shape = [source.numel(), *own, *ones]
        source = source.flatten().long()
        if call.source_padding is not None:
            index = index.masked_fill(source == call.source_padding, NOWHERE)
        source = source.masked_fill(index == NOWHERE, NOWHERE)
        self._lookup = Call("gather", None, call.axis, source, padding=NOWHERE)
        self.reduction = Call(
            "scatter", None, call.axis, index, call.size, call.reduce, padding=NOWHERE
        )

    def operands(self, pair: Pair) -> Pair:
        """The rows and the scales for these in place of `src` and `weights`."""
        rows, scales = pair
        if rows is not None:
            rows = widened(rows, self._call.weights)
            if self._lookup is not None:
                rows = _autograd.run_derivative(self._lookup._replace(src=rows))
        if scales is not None:
            scales = widened(scales, self._call.src).reshape(self._scales_shape)
        return rows, scales

    def change(self, like: Pair) -> Tensor:
        """Of the values that are reduced."""
        like_rows, like_scales = self.operands(like)
        if self.scales is None:
            return like_rows
        return plus(_times(like_rows, self.scales), _times(self.rows, like_scales))

    def to_src(self, grad: Tensor) -> Tensor:
        src = self._call.src
        if self._lookup is not None:
            request = Request(grad, None, src.shape, True, False)
            grad = _autograd.run_backward(request, self._lookup)[0]
        return grad.to(src.dtype)

    def to_weights(self, grad: Tensor) -> Tensor:
        weights: Tensor = self._call.weights
        return grad.sum_to_size(self._scales_shape).reshape(weights.shape).to(weights.dtype)
