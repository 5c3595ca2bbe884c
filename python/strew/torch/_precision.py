"""The types in which functions of several steps work, so that they round only once."""

import torch
from torch import Tensor


def widened(src: Tensor, out: Tensor | None = None) -> Tensor:
    """`src` in the type that the library would accumulate it in, on its way into `out`."""
    other = src if out is None else out
    types = src.dtype, other.dtype
    if src.is_complex() or other.is_complex():
        return src.to(torch.promote_types(*types))
    if src.is_floating_point() or other.is_floating_point():
        return src.to(torch.float64 if torch.float64 in types else torch.float32)
    return src if types == (torch.bool, torch.bool) else src.long()


def fitted(src: Tensor, out: Tensor | None) -> Tensor:
    """`src` in a type whose results lose nothing that `out` could hold."""
    if out is None or out.dtype == src.dtype or out.is_floating_point() != src.is_floating_point():
        return src
    return widened(src, out)
