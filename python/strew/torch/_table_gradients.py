"""Stand-ins for an embedding table, through which its gradient comes out sparse or scaled.

`places` are flat checked ids, with NOWHERE for those that reach no row.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import _set_fwd_grad_enabled
from torch.compiler import is_dynamo_compiling

from strew.torch._autograd import run
from strew.torch._batching import with_batch
from strew.torch._call import Call
from strew.torch._indices import NOWHERE
from strew.torch._transformable import Dims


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
    # The compiler refuses a Function that has a rule for tangents.
    divide = _DivideGradient if is_dynamo_compiling() else _DivideOnlyGradient
    return divide.apply(table, counts.clamp(min=1)[:, None])


class _DivideGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(table: Tensor, _counts: Tensor) -> Tensor:
        return table.view_as(table)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor], _output: Tensor) -> None:
        ctx.save_for_backward(inputs[1])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (counts,) = ctx.saved_tensors
        wide = torch.promote_types(grad.dtype, torch.float32)  # a count may not fit in 16 bits
        return (grad / counts.to(wide)).to(grad.dtype), None


class _DivideOnlyGradient(_DivideGradient):
    @staticmethod
    def jvp(_ctx: Any, tangent: Tensor, _: None) -> Tensor:
        with _set_fwd_grad_enabled(True):  # or an outer level would lose its tangent
            return tangent.view_as(tangent)

    @staticmethod
    def vmap(info: Any, dims: Dims, table: Tensor, counts: Tensor) -> tuple[Tensor, int]:
        """Samples that share a table still divide by their own counts."""
        table = with_batch(table, dims[0], info.batch_size)
        return _DivideOnlyGradient.apply(table, with_batch(counts, dims[1], info.batch_size)), 0
