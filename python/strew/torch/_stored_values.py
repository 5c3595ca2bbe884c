"""Finds the values that Inductor would store, and that are computed from gathered rows.

Such are a message's gradient on its way to a matrix product, and a mask for the backward pass.
"""

from collections.abc import Iterator

import torch
from torch.fx import Node

from strew.torch._regions import Region, aten, elementwise_text, operator, value

_PRODUCTS = (aten.mm, aten.addmm, aten.bmm)


def _is_view(node: Node) -> bool:
    return bool(getattr(node.target, "is_view", False))


def _users(node: Node, through_arithmetic: bool) -> Iterator[Node]:
    """Those at the far side of any views."""
    seen: set[Node] = set()
    waiting = [node]
    while waiting:
        for user in waiting.pop().users.keys() - seen:
            seen.add(user)
            is_arithmetic = torch.Tag.pointwise in getattr(user.target, "tags", ())
            is_passed = through_arithmetic and is_arithmetic
            if _is_view(user) or (is_passed and operator(user) not in (aten.eq, aten.ne)):
                waiting.append(user)
            else:
                yield user


def _needs_memory(user: Node) -> bool:
    return user.op == "output" or operator(user) in _PRODUCTS


def _may_compare(user: Node) -> bool:
    """The gradient of a max finds the winners by equality, perhaps with Inductor's own bits."""
    if user.target is torch.ops.strew._region.default:
        return any(mark in user.args[0] for mark in ("min(", "max(", "==", "!="))
    return not _needs_memory(user) and operator(user) is not aten.sum


def stored_region(node: Node) -> Region | None:
    if not elementwise_text(node) or value(node).ndim < 2 or not value(node).is_contiguous():
        return None
    if not any(map(_needs_memory, _users(node, through_arithmetic=False))):
        return None
    region = Region.of_value(node)
    if not region.gathers or any(map(_may_compare, _users(node, through_arithmetic=True))):
        return None
    return region
