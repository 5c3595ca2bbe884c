"""torch_scatter's scatter functions. All but scatter_std also take Groups for the index."""

from typing import TypeAlias

import torch
from torch import Tensor

from strew._groups import Groups
from strew.torch._autograd import run, run_into, run_to_winners, run_with_arg
from strew.torch._call import Call
from strew.torch._shapes import broadcast, check_out, count_destinations, overwrite, positive_dim

Index: TypeAlias = Tensor | Groups

_REDUCTIONS = {
    "sum": "sum",
    "add": "sum",
    "mul": "prod",
    "mean": "mean",
    "min": "min",
    "max": "max",
}


def reduction(name: str) -> str:
    if name not in _REDUCTIONS:
        raise ValueError(f"reduce is {name!r}; it must be one of {', '.join(_REDUCTIONS)}")
    return _REDUCTIONS[name]


def scatter_call(
    src: Tensor, index: Index, dim: int, out: Tensor | None, dim_size: int | None, reduce: str
) -> Call:
    dim = positive_dim(dim, src)
    size = (
        dim_size
        if out is None and dim_size is not None
        else count_destinations(index, dim, out, dim_size)
    )
    if isinstance(index, Groups):
        call = Call("scatter", src, dim, None, size, reduce, groups=index._key)
    elif index.ndim == 1 and index.numel() == src.shape[dim]:
        call = Call("scatter", src, dim, index, size, reduce)
    else:
        index = broadcast(index, src.shape, dim)
        operation = "scatter" if index.dim() == 1 else "scatter_elements"
        call = Call(operation, src, dim, index, size, reduce)
    if out is not None:
        check_out(out, call.result_shape())
    return call


def reduced(call: Call, out: Tensor | None) -> Tensor:
    """The call's result, combined with `out` as torch_scatter does."""
    if call.reduce in ("min", "max"):
        return run_to_winners(call) if out is None else reduced_with_arg(call, out)[0]
    if call.reduce == "prod":
        call = call._replace(fill=1)
    if out is None:
        return run(call)
    if call.reduce != "mean":
        return run_into(call, out)
    run_into(call._replace(reduce="sum"), out)
    rounding = None if out.is_floating_point() else "floor"
    return out.div_(_counts(call).clamp(min=1), rounding_mode=rounding)


def reduced_with_arg(call: Call, out: Tensor | None) -> tuple[Tensor, Tensor]:
    values, arg = run_with_arg(call)
    if out is None:
        return values, arg
    stays = out <= values if call.reduce == "min" else out >= values
    stays = stays | out.isnan() | (arg == call.entry_count())
    return out.copy_(torch.where(stays, out, values)), arg.masked_fill(stays, call.entry_count())


def _counts(call: Call) -> Tensor:
    """How many entries reach each cell, in a shape that broadcasts to the result's."""
    shape = call.src.shape
    if call.operation == "scatter":
        shape = [size if axis == call.axis else 1 for axis, size in enumerate(shape)]
    ones = call.src.new_ones((), dtype=torch.int64).expand(shape)
    return run(call._replace(src=ones, reduce="sum"))


def scatter(
    src: Tensor,
    index: Index,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduces the entries of `src` along `dim` that share an index value.

    An empty group gives 0, or 1 under "mul". The values in `out` take part, and it is returned.
    """
    return reduced(scatter_call(src, index, dim, out, dim_size, reduction(reduce)), out)


def scatter_sum(
    src: Tensor, index: Index, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    call = scatter_call(src, index, dim, out, dim_size, "sum")
    return run(call) if out is None else run_into(call, out)


scatter_add = scatter_sum


def scatter_mul(
    src: Tensor, index: Index, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return reduced(scatter_call(src, index, dim, out, dim_size, "prod"), out)


def scatter_mean(
    src: Tensor, index: Index, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return reduced(scatter_call(src, index, dim, out, dim_size, "mean"), out)


def scatter_min(
    src: Tensor, index: Index, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """The values, and the first position of each along `dim`, or src.size(dim) if it has none."""
    return reduced_with_arg(scatter_call(src, index, dim, out, dim_size, "min"), out)


def scatter_max(
    src: Tensor, index: Index, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """The values, and the first position of each along `dim`, or src.size(dim) if it has none."""
    return reduced_with_arg(scatter_call(src, index, dim, out, dim_size, "max"), out)


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """Each group's standard deviation. As in torch_scatter, 1e-6 is added to the divisor."""
    if isinstance(index, Groups):
        raise TypeError("scatter_std needs the index itself, not Groups")
    call = scatter_call(src, index, dim, out, dim_size, "mean")
    gather = call.operation.replace("scatter", "gather")
    deviations = src - run(Call(gather, run(call), call.axis, call.index))
    squares = run(call._replace(src=deviations * deviations, reduce="sum"))
    divisor = (_counts(call) - int(unbiased)).clamp(min=1).to(
        torch.promote_types(src.dtype, torch.float32)
    ) + 1e-6
    return overwrite(out, (squares / divisor).sqrt().to(src.dtype))
