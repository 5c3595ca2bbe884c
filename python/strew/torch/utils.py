"""The names of torch_scatter.utils."""

from torch import Tensor


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """`src` expanded to the shape of `other`. If it is 1-D, it lies along `dim`."""
    shape = [1] * (dim % other.dim() if src.dim() == 1 else 0) + list(src.shape)
    return src.view(shape + [1] * (other.dim() - len(shape))).expand_as(other)
