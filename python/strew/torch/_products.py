"""The second and higher derivatives of a product, right however many factors are 0.

A formula that divides must set the zeros aside, so its own derivatives would be wrong there. This
operator's derivative is the operator itself, with one more direction.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from strew.torch._batching import Batch
from strew.torch._call import SCHEMA, Call, compute
from strew.torch._grouping import spread, spread_totals
from strew.torch._saving import save, saved
from strew.torch._transformable import Dims, Operator

_SRC = 1 + Call._fields.index("src")


def other_factors(call: Call, *directions: Tensor) -> Tensor:
    """The product of the other entries in each one's group, differentiated along each direction."""
    return torch.ops.strew.other_factors.default(torch.stack(directions, -1), *call)


def _over_distinct_others(call: Call, terms: Sequence[Tensor]) -> Tensor:
    """For each entry, the sum of terms[0][j] * terms[1][k] * ... over others that all differ."""
    first, *rest = terms
    total = spread_totals(call, first) - first
    if rest:
        total = total * _over_distinct_others(call, rest)
    for clash, term in enumerate(rest):
        total = total - _over_distinct_others(call, _replaced(rest, clash, term * first))
    return total


def _replaced(tensors: Sequence[Tensor], position: int, tensor: Tensor) -> list[Tensor]:
    return [*tensors[:position], tensor, *tensors[position + 1 :]]


class _OtherFactors(
    Operator, name="other_factors", schema=f"(Tensor directions, {SCHEMA}) -> Tensor"
):
    @staticmethod
    def real(directions: Tensor, *values: Any) -> Tensor:
        """Each direction replaces one factor, and a term counts only if no zero is left in it."""
        call = Call(*values)
        is_zero = call.src == 0
        factors = call.src.double().masked_fill(is_zero, 1)  # the sums below cancel
        ratios = [direction / factors for direction in directions.unbind(-1)]
        other_zeros = spread_totals(call, is_zero.double()) - is_zero.double()
        total = torch.zeros_like(factors)
        for at_zero in itertools.product([False, True], repeat=len(ratios)):
            terms = [
                ratio.where(is_zero == at, 0) for ratio, at in zip(ratios, at_zero, strict=True)
            ]
            total += _over_distinct_others(call, terms).where(other_zeros == sum(at_zero), 0)
        products = spread(call, compute(call._replace(src=factors)), factors.shape)
        found = (products / factors * total).masked_fill(products == 0, 0)
        return call.src.new_empty(call.src.shape).copy_(found)

    @staticmethod
    def fake(_directions: Tensor, *values: Any) -> Tensor:
        src = Call(*values).src
        return src.new_empty(src.shape)

    @staticmethod
    def save(ctx: Any, values: Sequence[Any], _outputs: Any) -> None:
        call = Call(*values[1:])
        save(ctx, call, call.src.shape, values[0], None)

    @staticmethod
    def backward(ctx: Any, tensors: Sequence[Any], grad: Tensor) -> dict[int, Tensor | None]:
        call, stacked, _, _ = saved(ctx, tensors)
        directions, found = stacked.unbind(-1), {}
        if ctx.needs_input_grad[0]:
            found[0] = torch.stack(
                [
                    other_factors(call, *_replaced(directions, at, grad))
                    for at in range(len(directions))
                ],
                -1,
            )
        if ctx.needs_input_grad[_SRC]:
            found[_SRC] = other_factors(call, *directions, grad)
        return found

    @staticmethod
    def tangents(values: Sequence[Any], _outputs: Any, tangents: Sequence[Any]) -> list[Tensor]:
        call, directions = Call(*values[1:]), values[0].unbind(-1)
        varied = [] if tangents[_SRC] is None else [[*directions, tangents[_SRC]]]
        if tangents[0] is not None:
            varied += [_replaced(directions, *each) for each in enumerate(tangents[0].unbind(-1))]
        return [sum(other_factors(call, *each) for each in varied)]

    @staticmethod
    def batched(samples: int, dims: Dims, directions: Tensor, *values: Any) -> Tensor:
        batch = Batch(samples, Call(*values), Call(*dims[1:]))
        found = torch.ops.strew.other_factors.default(batch.merge(directions, dims[0]), *batch.call)
        return batch.split_src(found)
