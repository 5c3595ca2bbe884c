"""Stand-ins for an embedding table, through which its gradient comes out sparse or scaled.

`places` are flat checked ids, with NOWHERE for those that reach no row.
"""

from typing import Any

import torch
from torch import Tensor

from strew.torch._autograd import run
from strew.torch._call import Call
from strew.torch._indices import NOWHERE


def reached_rows(table: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """A table of just the rows reached, and the places in it. `table` gets a sparse gradient."""
    # With one NOWHERE added, that is always the first distinct value.
    padded = torch.cat([places.new_full((1,), NOWHERE), places])
    distinct, ranks = padded.unique(return_inverse=True)
    return torch.nn.functional.embedding(distinct[1:], table, sparse=True), ranks[1:] - 1


def scaled_by_frequency(table: Tensor, places: Tensor) -> Tensor:
    """The same table, where a row's gradient is divided by how often `places` has that row."""
    ones = places.new_ones(()).expand(places.shape)
    counts = run(Call("scatter", ones, 0, places, table.shape[0], padding=NOWHERE))
    return _DivideGradient.apply(table, counts.clamp(min=1)[:, None])


class _DivideGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, table: Tensor, counts: Tensor) -> Tensor:
        ctx.save_for_backward(counts)
        return table.view_as(table)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (counts,) = ctx.saved_tensors
        wide = torch.promote_types(grad.dtype, torch.float32)  # a count may not fit in 16 bits
        return (grad / counts.to(wide)).to(grad.dtype), None
