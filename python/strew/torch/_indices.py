"""Indices made from other indices.

The library checks the caller's values before anything is computed from them. So a bad one is
reported as it was given, and a GPU is never waited for.
"""

from typing import Any, TypeAlias

import torch
from torch import Tensor

from strew import _core
from strew._groups import Groups
from strew.torch._operators import opaque

Index: TypeAlias = Tensor | Groups

NOWHERE = -1  # the padding of the indices made here


def _fake_like(index: Tensor, *_: Any) -> Tensor:
    return index.new_empty(index.shape, dtype=torch.int64)


def _are_inside(index: Tensor, size: int, padding: int | None = None) -> Tensor:
    """Reports the values that are neither inside [0, size) nor padding."""
    inside = torch.ones((), dtype=torch.bool, device=index.device).expand(size)
    return _core.gather(inside, index, no_negative=True, padding=padding)


@opaque("Tensor index, SymInt size, SymInt? padding", _fake_like)
def checked_index(index: Tensor, size: int, padding: int | None) -> Tensor:
    """`index` as i64, with NOWHERE for padding and for bad values."""
    return torch.where(_are_inside(index, size, padding), index.long(), NOWHERE).contiguous()


@opaque(
    "Tensor index, SymInt size, SymInt? padding, SymInt base, bool no_negative, str bounds",
    _fake_like,
)
def resolved_index(
    index: Tensor, size: int, padding: int | None, base: int, no_negative: bool, bounds: Any
) -> Tensor:
    """The place that the rules give each value, or NOWHERE."""
    return _core.gather(
        torch.arange(size, device=index.device),
        index,
        fill=NOWHERE,
        padding=padding,
        index_base=base,
        no_negative=no_negative,
        bounds=bounds,
    )


def values_of(groups: Groups) -> Tensor:
    values = groups._values()
    return values if isinstance(values, Tensor) else torch.from_dlpack(values)


def check_destinations(groups: Groups, size: int) -> None:
    if size != groups.destinations:
        raise ValueError(f"the groups have {groups.destinations} destinations, not {size}")


def as_tensor(index: Index, size: int) -> tuple[Tensor, int | None]:
    """An index for an axis of that size, and its padding."""
    if not isinstance(index, Groups):
        return index, None
    check_destinations(index, size)
    rules = index._rules
    if rules["index_base"] == 0 and rules["bounds"] == "error":
        return values_of(index), rules["padding"]
    places = resolved_index(
        values_of(index),
        size,
        rules["padding"],
        rules["index_base"],
        rules["no_negative"],
        rules["bounds"],
    )
    return places, NOWHERE


def report_negatives(groups: Groups) -> None:
    """Groups count a negative value from the end by default, and strew.torch never does."""
    rules = groups._rules
    by_default = not (rules["no_negative"] or rules["index_base"]) and rules["bounds"] == "error"
    if by_default and groups._index is not None and groups.destinations > 0:
        values = values_of(groups)
        if values.dtype.is_signed:  # values that are too large were reported by the build
            _are_inside(values.clamp(max=0), groups.destinations, rules["padding"])
    groups._build_without_negatives = groups._builds


def _check_offsets(rows: Tensor, entries: int) -> None:
    """The library takes one row of offsets, so it is given the first bad one, if there is any."""
    if entries == 0:  # it reads no offsets for no entries
        _are_inside(rows, 1)
        return
    if rows.shape[0] > 1:
        wide = rows.long()
        is_bad = (wide < 0) | (wide > entries) | (wide < wide.cummax(1).values)
        rows = _core.gather(rows, is_bad.any(1).byte().argmax(0, keepdim=True))
    zeros = torch.zeros((), device=rows.device).expand(entries)
    _core.scatter(None, None, zeros, offsets=rows[0], shape=rows.shape[1] - 1, reduce="sum")


@opaque(
    "Tensor indptr, SymInt entries",
    lambda indptr, entries: indptr.new_empty((*indptr.shape[:-1], entries), dtype=torch.int64),
)
def segment_of_each(indptr: Tensor, entries: int) -> Tensor:
    """The COO form of `indptr`, with NOWHERE for an entry that is in no segment."""
    if indptr.numel() > 0:
        _check_offsets(indptr.reshape(-1, indptr.shape[-1]), entries)
    positions = torch.arange(entries, device=indptr.device)
    positions = positions.expand(*indptr.shape[:-1], entries).contiguous()
    passed = torch.searchsorted(indptr.long().contiguous(), positions, right=True)
    return passed % indptr.shape[-1] - 1


@opaque(
    "Tensor offsets, SymInt? end",
    lambda offsets, end: offsets.new_empty(offsets.shape[0] + (0 if end is None else 1)),
)
def bag_bounds(offsets: Tensor, end: int | None) -> Tensor:
    """The start of each bag, of which the first must be 0, and then `end` if there is one."""
    if not offsets.is_cpu:
        first = offsets[:1]
        _core.gather(first, first, no_negative=True)  # only 0 is inside a table of one
    elif offsets.numel() > 0 and (start := offsets[0].item()):
        raise IndexError(f"offsets[0] = {start}; the first bag must start at 0")
    return offsets.clone() if end is None else torch.cat([offsets, offsets.new_full((1,), end)])
