"""torch_scatter's scatter functions."""

import torch
from torch import Tensor

from strew._groups import Groups
from strew.torch._autograd import counts, run, run_to_winners, run_with_arg
from strew.torch._call import Call
from strew.torch._errors import INTO, SRC, naming
from strew.torch._indices import Index, as_tensor
from strew.torch._into import reduce_into, reduce_into_with_arg
from strew.torch._operators import is_saved_for_later
from strew.torch._precision import widened
from strew.torch._shapes import broadcast, check_out, count_destinations, overwrite, positive_dim

_REDUCTIONS = {
    "sum": "sum",
    "add": "sum",
    "mul": "prod",
    "mean": "mean",
    "min": "min",
    "max": "max",
    "prod": "prod",
    "amin": "min",
    "amax": "max",
}


def reduction(name: str) -> str:
    if name not in _REDUCTIONS:
        raise ValueError(f"reduce is {name!r}; it must be one of {', '.join(_REDUCTIONS)}")
    return _REDUCTIONS[name]


def can_go_by_key(groups: Groups) -> bool:
    """A key means nothing to another process, so a saved graph gets the index as a constant."""
    return groups._rank == 1 and groups._key is not None and not is_saved_for_later()


def scatter_call(
    src: Tensor, index: Index, dim: int, out: Tensor | None, dim_size: int | None, reduce: str
) -> Call:
    dim = positive_dim(dim, src)
    size = (
        dim_size
        if out is None and dim_size is not None
        else count_destinations(index, dim, out, dim_size)
    )
    padding = None
    if isinstance(index, Groups) and not can_go_by_key(index):
        index, padding = as_tensor(index, size)
    if isinstance(index, Groups):
        call = Call("scatter", src, dim, None, size, reduce, groups=index._key)
    elif padding is None and index.ndim == 1 and index.numel() == src.shape[dim]:
        call = Call("scatter", src, dim, index, size, reduce)
    else:
        index = broadcast(index, src.shape, dim)
        operation = "scatter" if index.dim() == 1 else "scatter_elements"
        call = Call(operation, src, dim, index, size, reduce, padding=padding)
    if out is not None:
        check_out(out, call.result_shape())
    return call


def reduced(call: Call, out: Tensor | None) -> Tensor:
    """The call's result, combined with `out` as torch_scatter does."""
    if call.reduce == "prod":
        call = call._replace(fill=1)
    if out is not None:
        return naming(INTO, reduce_into, call, out)
    return naming(SRC, run_to_winners if call.reduce in ("min", "max") else run, call)


def reduced_with_arg(call: Call, out: Tensor | None) -> tuple[Tensor, Tensor]:
    if out is None:
        return naming(SRC, run_with_arg, call)
    return naming(INTO, reduce_into_with_arg, call, out)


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
    return naming(SRC, run, call) if out is None else reduced(call, out)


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
    index: Index,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """Each group's standard deviation. As in torch_scatter, 1e-6 is added to the divisor."""
    values = widened(src, out) if src.is_floating_point() or src.is_complex() else src.double()
    call = scatter_call(values, index, dim, out, dim_size, "mean")
    by_index = call
    if isinstance(index, Groups) and call.index is None:
        places, padding = as_tensor(index, call.size)
        by_index = call._replace(index=places, padding=padding)
    deviations = values - run(by_index.as_gather(reduced(call, None)))
    squares = run(call._replace(src=deviations * deviations, reduce="sum"))
    divisor = (counts(call) - int(unbiased)).clamp(min=1).to(values.dtype) + 1e-6
    spread = _root(squares / divisor)
    return spread.to(src.dtype) if out is None else overwrite(out, spread)


def _root(variance: Tensor) -> Tensor:
    """As in torch.std, the gradient at 0 is 0."""
    is_zero = variance == 0
    return torch.where(is_zero, 1, variance).sqrt().masked_fill(is_zero, 0)
