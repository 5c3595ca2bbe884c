"""What strew's results must be, worked out by PyTorch in 64 bits."""

from dataclasses import dataclass

import torch
from torch import Tensor


class WrongResult(Exception):
    pass


@dataclass
class Expected:
    values: Tensor
    tolerance: Tensor | None = None  # None: exactly these
    arg: Tensor | None = None  # for a call with that second output

    def check(self, found: Tensor) -> None:
        if found.shape != self.values.shape:
            raise WrongResult(f"shape {tuple(found.shape)}, not {tuple(self.values.shape)}")
        if self.tolerance is None:
            right = found == self.values.to(found.dtype)
        else:
            right = (found - self.values).abs_() <= self.tolerance
        if not right.all():
            wrong = right.logical_not_().flatten()
            at = int(wrong.byte().argmax())
            raise WrongResult(
                f"{int(wrong.sum())} of {found.numel()} elements; at {at} it is "
                f"{found.flatten()[at].item()}, not {self.values.flatten()[at].item()}"
            )


def spread(index: Tensor, like: Tensor, axis: int) -> Tensor:
    """A vector that runs along `axis`, repeated over the other axes of `like`."""
    return index.view([-1 if i == axis else 1 for i in range(like.dim())]).expand(like.shape)


def _assigned(start: Tensor, index: Tensor, updates: Tensor, axis: int) -> Tensor:
    positions = spread(torch.arange(updates.shape[axis], device=index.device), updates, axis)
    last = index.new_full(start.shape, -1).scatter_reduce_(axis, index, positions, "amax")
    return torch.where(last >= 0, updates.gather(axis, last.clamp(min=0)), start)


def scattered(
    start: Tensor, index: Tensor, updates: Tensor, axis: int, reduce: str, include_start: bool
) -> Expected:
    """A scatter of elements. Cells that nothing reaches keep their value in `start`."""
    index = index.long()
    if reduce == "assign":
        return Expected(_assigned(start, index, updates, axis))

    def by(name: str, initial: Tensor, values: Tensor) -> Tensor:
        wide = torch.float64 if values.is_floating_point() else torch.int64
        return initial.to(wide).scatter_reduce(
            axis, index, values.to(wide), name, include_self=include_start
        )

    values = by({"min": "amin", "max": "amax"}.get(reduce, reduce), start, updates)
    if reduce in ("min", "max") or not start.is_floating_point():
        return Expected(values)

    # One rounding to the result's type, and those of an accumulator of at least 32 bits. A sum's
    # errors grow with its terms' magnitudes, and a product's with the number of its factors.
    result = torch.finfo(start.dtype)
    accumulator_eps = min(result.eps, torch.finfo(torch.float32).eps)
    if reduce == "prod":
        scale = values.abs() * by("sum", torch.ones_like(start), torch.ones_like(updates))
    else:
        scale = by(reduce, start.abs(), updates.abs())
    rounding = values.abs().clamp_(min=result.tiny).mul_(result.eps / 2)
    return Expected(values, rounding.add_(scale, alpha=4 * accumulator_eps))


def summed(terms: Tensor, index: Tensor, rows: int) -> Expected:
    start = terms.new_zeros(rows, *terms.shape[1:])
    return scattered(start, spread(index, terms, 0), terms, 0, "sum", False)


def softmax(src: Tensor, index: Tensor, rows: int) -> Expected:
    """For inputs small enough that exp needs no shift in 64 bits."""
    powers = src.double().exp_()
    values = powers.div_(powers.new_zeros(rows, *src.shape[1:]).index_add_(0, index, powers)[index])
    return Expected(values, values * (32 * torch.finfo(src.dtype).eps))


def first_winners(maxima: Tensor, src: Tensor, index: Tensor) -> Tensor:
    """The first entry that equals each cell's maximum, or -1."""
    positions = spread(torch.arange(len(index), device=index.device), src, 0)
    candidates = positions.where(src == maxima[index], len(index))
    return index.new_full(maxima.shape, -1).scatter_reduce_(
        0, spread(index, src, 0), candidates, "amin", include_self=False
    )
