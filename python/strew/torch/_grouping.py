"""Sums and gathers over the groups of another call, whether an index, offsets or Groups name them.

They can be differentiated and batched.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from strew.torch import _autograd  # as a module, because it imports this one
from strew.torch._call import SOFTMAXES, Call, Request


def _as_sum(call: Call, values: Tensor | None) -> Call:
    operation = "scatter" if call.operation in SOFTMAXES else call.operation
    return call._replace(
        operation=operation, src=values, reduce="sum", source_index=None, weights=None, fill=None
    )


def totals(call: Call, values: Tensor) -> Tensor:
    """Each group's sum."""
    return _autograd.run_derivative(_as_sum(call, values))


def spread(call: Call, table: Tensor, shape: Sequence[int]) -> Tensor:
    """Each entry gets its group's value, or 0 if it is skipped: the gradient of a sum."""
    return _autograd.run_backward(Request(table, None, shape, True, False), _as_sum(call, None))[0]


def spread_totals(call: Call, values: Tensor) -> Tensor:
    """Each entry gets its group's sum."""
    return spread(call, totals(call, values), values.shape)


def destinations(call: Call, shape: Sequence[int], device: torch.device) -> Tensor:
    """Each entry's group, or -1, for a call on slices."""
    numbers = torch.arange(1, call.size + 1, dtype=torch.float64, device=device)
    return spread(call._replace(axis=0), numbers, shape).long() - 1
