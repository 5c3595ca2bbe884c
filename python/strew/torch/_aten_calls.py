"""ATen's gathers and scatters as calls of strew.

A call that PyTorch would refuse is `Unserved` like any other that does not fit, so that PyTorch's
own kernel raises its own error.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from strew import _core
from strew.torch._break_even import LEAST_ROW

TYPES = {torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32, torch.int64}
REDUCTIONS = {"sum": "sum", "prod": "prod", "mean": "mean", "amin": "min", "amax": "max"}

is_deterministic = torch._C._get_deterministic_algorithms


class Unserved(Exception):
    """Its text says why a call stays with PyTorch."""


def require(condition: object, otherwise: str = "the arguments do not fit each other") -> None:
    if not condition:
        raise Unserved(otherwise)


def unfilled(like: Tensor, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """A tensor that is about to be written whole, which the deterministic mode would first fill."""
    if not is_deterministic():
        return like.new_empty(size=shape, dtype=dtype)
    storage = torch.UntypedStorage(math.prod(shape) * dtype.itemsize, device=like.device)
    return like.new_empty(0, dtype=dtype).set_(storage, 0, shape)


class Job(NamedTuple):
    """A call of strew, with what decides whether it is worth making."""

    function: Callable[..., Tensor]
    table: Tensor
    axis: int
    width: int  # how many elements share an index value
    reduce: str | None  # None for a gather
    shape: Sequence[int]  # the result's
    keywords: dict[str, Any]

    def run(self, in_place: bool) -> Tensor:
        out = self.table if in_place else unfilled(self.table, self.shape, self.table.dtype)
        if self.reduce is None:
            return self.function(out=out, **self.keywords)
        deterministic = is_deterministic()
        return self.function(
            out=out, reduce=self.reduce, deterministic=deterministic, **self.keywords
        )


def _check(table: Tensor, dim: int, index: Tensor, src: Tensor) -> int:
    """Returns the axis."""
    require(table.dtype in TYPES, f"the type is {table.dtype}")
    require(index.dtype in (torch.int32, torch.int64), f"the index has the type {index.dtype}")
    require(src.dtype == table.dtype and table.device == index.device == src.device)
    require(table.numel() and index.numel() and src.numel(), "a tensor is empty")
    require(-table.ndim <= dim < table.ndim and index.ndim, "a tensor has too few dimensions")
    return int(dim % table.ndim)


def _width(table: Tensor, axis: int) -> int:
    return int(table.numel() // table.shape[axis])


def _slice_index(table: Tensor, axis: int, index: Tensor) -> Tensor | None:
    """The 1-D index that this one was expanded from, if it moves whole slices of the table."""
    for other, (size, stride) in enumerate(zip(index.shape, index.stride(), strict=True)):
        if other != axis and (size != table.shape[other] or (size > 1 and stride != 0)):
            return None
    return index.as_strided((index.shape[axis],), (index.stride(axis),))


def index_select(table: Tensor, dim: int, index: Tensor) -> Job:
    axis = _check(table, dim, index, table)
    require(index.ndim == 1)
    shape = [*table.shape]
    shape[axis] = index.shape[0]
    keywords = dict(data=table, index=index, axis=axis, no_negative=True)
    return Job(_core.gather, table, axis, _width(table, axis), None, shape, keywords)


def gather(table: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Job:
    axis = _check(table, dim, index, table)
    require(index.ndim == table.ndim)
    if (slices := _slice_index(table, axis, index)) is not None:
        return index_select(table, axis, slices)
    keywords = dict(data=table, index=index, axis=axis, no_negative=True)
    return Job(_core.gather_elements, table, axis, 1, None, index.shape, keywords)


def _scatter(
    table: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, exclude_self: bool = False
) -> Job:
    axis = _check(table, dim, index, src)
    require(index.ndim == table.ndim == src.ndim)
    keywords = dict(data=table, updates=src, axis=axis, exclude_self=exclude_self, no_negative=True)
    slices = _slice_index(table, axis, index) if index.shape == src.shape else None
    if slices is None:
        keywords["index"] = index
        return Job(_core.scatter_elements, table, axis, 1, reduce, table.shape, keywords)
    keywords["index"] = slices
    return Job(_core.scatter, table, axis, _width(table, axis), reduce, table.shape, keywords)


def scatter(table: Tensor, dim: int, index: Tensor, src: Tensor) -> Job:
    return _scatter(table, dim, index, src, "assign")


def scatter_value(table: Tensor, dim: int, index: Tensor, value: Any) -> Job:
    return scatter(table, dim, index, table.new_full((), value).expand(index.shape))


def scatter_add(table: Tensor, dim: int, index: Tensor, src: Tensor) -> Job:
    return _scatter(table, dim, index, src, "sum")


def scatter_reduce(
    table: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Job:
    require(reduce in REDUCTIONS, f"reduce is {reduce!r}")
    return _scatter(table, dim, index, src, REDUCTIONS[reduce], not include_self)


def index_add(table: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1) -> Job:
    axis = _check(table, dim, index, source)
    require(index.ndim == 1)
    require(alpha == 1, "alpha is not 1")
    keywords = dict(data=table, index=index, updates=source, axis=axis, no_negative=True)
    return Job(_core.scatter, table, axis, _width(table, axis), "sum", table.shape, keywords)


def index_put(
    table: Tensor,
    indices: list[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Job:
    require(accumulate, "it does not accumulate")
    given = [(axis, index) for axis, index in enumerate(indices) if index is not None]
    require(len(given) == 1 and len(indices) <= table.ndim, "several axes are indexed")
    axis, index = given[0]
    _check(table, axis, index, values)
    shape = (*table.shape[:axis], *index.shape, *table.shape[axis + 1 :])
    sizes = zip(reversed(values.shape), reversed(shape), strict=False)
    require(values.ndim <= len(shape) and all(size in (1, wanted) for size, wanted in sizes))
    keywords = dict(data=table, index=index, updates=values.expand(shape), axis=axis)
    return Job(_core.scatter, table, axis, _width(table, axis), "sum", table.shape, keywords)


def _table_gradient(
    grad: Tensor, ids: Tensor, rows: int, padding: int, reduce: str, **keywords: Any
) -> Job:
    _check(grad, 0, ids, grad)
    require(grad.is_floating_point() and rows > 0)
    shape = rows, grad.shape[-1]
    keywords.update(index=ids, updates=grad, no_negative=True, padding=padding)
    return Job(_core.scatter, grad, 0, shape[1], reduce, shape, keywords)


def embedding_gradient(
    grad: Tensor, ids: Tensor, rows: int, padding: int, scale_grad_by_freq: bool
) -> Job:
    require(grad.shape[:-1] == ids.shape and ids.numel())
    reduce = "mean" if scale_grad_by_freq else "sum"
    return _table_gradient(grad.reshape(ids.numel(), -1), ids.flatten(), rows, padding, reduce)


def bag_gradient(
    grad: Tensor,
    ids: Tensor,
    bag_of_each: Tensor,
    bag_sizes: Tensor,
    _winners: Tensor,
    rows: int,
    scale_grad_by_freq: bool,
    mode: int,
    weights: Tensor | None,
    padding: int = -1,
) -> Job:
    is_sum, is_mean = mode == 0, mode == 1
    require(is_sum or is_mean, "the mode is max")
    require(not scale_grad_by_freq, "it scales by frequency")
    if is_mean:
        wide = torch.promote_types(grad.dtype, torch.float32)  # a size may not fit in 16 bits
        grad = (grad / bag_sizes[: len(grad), None].clamp(min=1).to(wide)).to(grad.dtype)
    return _table_gradient(
        grad, ids, rows, padding, "sum", source_index=bag_of_each, weights=weights
    )


# How many elements a call moves, from the operator's arguments. Every call pays for this.


def _by_elements(_table: Tensor, dim: int, index: Tensor, *_: Any) -> Any:
    return max(index.numel(), index.shape[dim] * LEAST_ROW)


def _by_slices(table: Tensor, dim: int, index: Tensor, *_: Any) -> Any:
    return index.numel() * max(table.numel() // table.shape[dim], LEAST_ROW)


def _by_values(_table: Tensor, _indices: Any, values: Tensor, *_: Any) -> Any:
    return max(values.numel(), values.shape[0] * LEAST_ROW)


def _by_ids(grad: Tensor, ids: Tensor, *_: Any) -> Any:
    return ids.numel() * max(grad.shape[-1], LEAST_ROW)


class Operator(NamedTuple):
    kind: str  # a key of LEAST_ELEMENTS
    elements: Callable[..., int]
    job: Callable[..., Job]


_SCATTERS = {
    "scatter{}.src": Operator("scatter", _by_elements, scatter),
    "scatter{}.value": Operator("scatter", _by_elements, scatter_value),
    "scatter_add{}": Operator("scatter", _by_elements, scatter_add),
    "scatter_reduce{}.two": Operator("scatter", _by_elements, scatter_reduce),
    "index_add{}": Operator("scatter", _by_slices, index_add),
}
OPERATORS = {
    "index_select": Operator("gather", _by_slices, index_select),
    "gather": Operator("gather", _by_elements, gather),
    **{name.format(end): scatter for name, scatter in _SCATTERS.items() for end in ("", "_")},
    "_index_put_impl_": Operator("sort", _by_values, index_put),
    "embedding_dense_backward": Operator("sort", _by_ids, embedding_gradient),
    "_embedding_bag_dense_backward": Operator("sort", _by_ids, bag_gradient),
}
