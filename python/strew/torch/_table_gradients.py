"""Stand-ins for an embedding table, through which its gradient comes out sparse or scaled.

`places` are flat checked ids, with NOWHERE for those that reach no row.
"""

from typing import Any

import torch
from torch import Tensor

from strew.torch._autograd import run
from strew.torch._call import Call
from strew.torch._indices import NOWHERE
from strew.torch._operators import is_transformed


def reached_rows(table: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """A table of just the rows reached, and the places in it. `table` gets a sparse gradient."""
    if torch._C._are_functorch_transforms_active():  # torch.func has no sparse tensors
        return table, places
    # With one NOWHERE added, that is always the first distinct value.
    padded = torch.cat([places.new_full((1,), NOWHERE), places])
    distinct, ranks = padded.unique(return_inverse=True)
    return torch.nn.functional.embedding(distinct[1:], table, sparse=True), ranks[1:] - 1


def scaled_by_frequency(table: Tensor, places: Tensor) -> Tensor:
    """The same table, where a row's gradient is divided by how often `places` has that row."""
    ones = places.new_ones(()).expand(places.shape)
    counts = run(Call("scatter", ones, 0, places, table.shape[0], padding=NOWHERE))
    counts = counts.clamp(min=1)[:, None]
    if not is_transformed():
        return _DivideGradient.apply(table, counts)
    # This copies the table, but a Function that serves transforms cannot be compiled.
    zeros = (table - table.detach()).nan_to_num()
    return table.detach() + _divided(zeros, counts)


def _divided(rows: Tensor, counts: Tensor) -> Tensor:
    wide = torch.promote_types(rows.dtype, torch.float32)  # a count may not fit in 16 bits
    return (rows / counts.to(wide)).to(rows.dtype)


class _DivideGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, table: Tensor, counts: Tensor) -> Tensor:
        ctx.save_for_backward(counts)
        return table.view_as(table)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _divided(grad, *ctx.saved_tensors), None
