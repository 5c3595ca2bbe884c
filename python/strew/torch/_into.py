"""Reductions in which the values of `out` take part.

The library does most of them in place. The others are made of several steps, which visit only the
cells that are reached if those are few.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, is_grad_enabled

from strew._groups import find_groups
from strew.torch._autograd import counts, dense, needs_gradient, run, run_derivative, run_with_arg
from strew.torch._call import Call, compute_in_place
from strew.torch._indices import NOWHERE, as_tensor, checked_index
from strew.torch._operators import is_traced
from strew.torch._precision import widened

# Changes the tensor by the call's updates. A min or a max gives its winners.
Update = Callable[[Call, Tensor], Tensor | None]

# What finding the reached cells costs, in elements of a pass over `out`.
_FIXED_COST, _COST_PER_ENTRY, _COST_PER_UPDATE = 2**18, 128, 4


def reduce_into(call: Call, out: Tensor) -> Tensor:
    if call.reduce == "mean" or not _ran_in_place(call, out):
        update_reached(_UPDATES[call.reduce], call, out)
    return out


def reduce_into_with_arg(call: Call, out: Tensor) -> tuple[Tensor, Tensor]:
    """A cell that keeps its value has the number of entries as its winner."""
    if _may_run_in_place(call, out):
        arg = out.new_empty(out.shape, dtype=torch.int64)
        if _ran_in_place(call, out, arg):
            return out, arg.remainder_(call.entry_count() + 1)
    return out, update_reached(_take_winners, call, out, wants_arg=True)


def update_reached(update: Update, call: Call, out: Tensor, wants_arg: bool = False) -> Any:
    if call.reduce not in ("min", "max") and not _can_hold(out, call.src):
        raise ValueError(f"out has type {out.dtype}, which cannot hold results of {call.src.dtype}")
    if is_traced(call.src) or is_traced(out) or not _reaches_few(call, out):
        return update(call, out)
    among_leaders, to_out = _split(call)
    cells = run(to_out.as_gather(out))
    arg = update(among_leaders, cells)
    _assign(out, to_out._replace(src=cells))
    if arg is None or not wants_arg:
        return None
    return _assign(arg.new_full(out.shape, call.entry_count()), to_out._replace(src=arg))


def _can_hold(out: Tensor, src: Tensor) -> Any:
    if src.is_complex():
        return out.is_complex()
    return out.is_floating_point() or out.is_complex() or not src.is_floating_point()


def _may_run_in_place(call: Call, out: Tensor) -> bool:
    is_recorded = needs_gradient(call) or (out.requires_grad and is_grad_enabled())
    return not (is_recorded or is_traced(call.src))


def _ran_in_place(call: Call, out: Tensor, arg: Tensor | None = None) -> bool:
    if not _may_run_in_place(call, out):
        return False
    try:
        compute_in_place(call._replace(fill=None), out, arg)
    except (TypeError, ValueError):  # the steps also serve mixed types, wrappers and overlaps
        return False
    return True


def _reaches_few(call: Call, out: Tensor) -> Any:
    if call.groups is not None and find_groups(call.groups)._index is None:
        return False
    entries = call.entry_count() if call.index is None else call.index.numel()
    cost = _FIXED_COST + _COST_PER_ENTRY * entries + _COST_PER_UPDATE * call.src.numel()
    return out.numel() > cost


def _split(call: Call) -> tuple[Call, Call]:
    """One entry leads those that share a cell. The first call reduces each entry into its leader,
    and the second assigns the leaders to their cells."""
    index, padding = call.index, call.padding
    if call.groups is not None:
        index, padding = as_tensor(find_groups(call.groups), call.size)
    places = checked_index(index, call.size, padding)
    axis = 0 if call.operation == "scatter" else call.axis
    lines = places.movedim(axis, -1).contiguous()
    ascending, order = lines.sort()
    leaders = order.gather(-1, torch.searchsorted(ascending, lines))
    led = lines.where(leaders == torch.arange(lines.shape[-1], device=lines.device), NOWHERE)
    call = call._replace(groups=None, padding=NOWHERE, sorted=False)
    return (
        call._replace(index=leaders.movedim(-1, axis), size=lines.shape[-1]),
        call._replace(index=led.movedim(-1, axis), reduce="assign", fill=None),
    )


def _assign(out: Tensor, call: Call) -> Tensor:
    base = out if out._base is None else out._base
    if base.is_leaf and base.requires_grad and is_grad_enabled():  # autograd objects too late
        raise RuntimeError("out is a leaf that requires grad, so it cannot be changed in place")
    return _Assign.apply(out, call.src, call)


class _Assign(torch.autograd.Function):  # type: ignore[misc]
    """A scatter in place, to cells that differ."""

    @staticmethod
    def forward(ctx: Any, out: Tensor, _src: Tensor, call: Call) -> Tensor:
        ctx.mark_dirty(out)
        ctx.call = call._replace(src=None)
        return compute_in_place(call, out)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor, None]:
        grad = dense(grad)
        grad_src = run_derivative(ctx.call.as_gather(grad))
        if not ctx.needs_input_grad[0]:
            return None, grad_src, None
        return grad.masked_fill(counts(ctx.call._replace(src=grad_src)) > 0, 0), grad_src, None


def _run_wide(call: Call, out: Tensor) -> Tensor:
    return run(call._replace(src=widened(call.src, out)))


def _add(call: Call, out: Tensor) -> None:
    out.add_(_run_wide(call, out))


def _multiply(call: Call, out: Tensor) -> None:
    out.mul_(_run_wide(call, out))


def _average(call: Call, out: Tensor) -> None:
    sums = _run_wide(call._replace(reduce="sum"), out) + out
    rounding = None if sums.is_floating_point() or sums.is_complex() else "floor"
    out.copy_(sums.div_(counts(call).clamp(min=1), rounding_mode=rounding))


def _take_winners(call: Call, out: Tensor) -> Tensor:
    values, arg = run_with_arg(call)
    stays = out <= values if call.reduce == "min" else out >= values
    stays = stays | out.isnan() | (arg == call.entry_count())
    out.copy_(torch.where(stays, out, values))
    return arg.masked_fill(stays, call.entry_count())


_UPDATES: dict[str, Update] = {
    "sum": _add,
    "prod": _multiply,
    "mean": _average,
    "min": _take_winners,
    "max": _take_winners,
}
