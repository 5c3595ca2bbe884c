"""torch_scatter's rules for broadcasting an index and for sizing a result."""

from collections.abc import Sequence

from torch import Tensor

from strew._groups import Groups


def positive_dim(dim: int, tensor: Tensor) -> int:
    if tensor.is_nested:
        raise TypeError("a nested tensor has no regular dim; pass its values() and offsets()")
    rank: int = tensor.ndim
    if not -rank <= dim < rank:
        raise IndexError(f"dim {dim} is outside a tensor of {rank} dimensions")
    return dim % rank


def broadcast(index: Tensor, shape: tuple[int, ...], dim: int, name: str = "index") -> Tensor:
    """`index` expanded to `shape`, or else 1-D if it varies along `dim` alone, which is faster."""
    wanted = shape[dim : dim + 1] if index.dim() == 1 else shape
    sizes = zip(index.shape, wanted, strict=False)
    if index.dim() > len(shape) or any(size != other and size != 1 for size, other in sizes):
        raise RuntimeError(
            f"{name} has shape {list(index.shape)}, which does not broadcast to {list(shape)} "
            f"for src along dim {dim}"
        )
    if index.dim() == 1:
        return index if index.shape[0] == shape[dim] else index.expand(shape[dim])
    index = index[(..., *[None] * (len(shape) - index.dim()))].expand(shape)
    others = [axis for axis in range(len(shape)) if axis != dim]
    if any(shape[axis] == 0 or (shape[axis] > 1 and index.stride(axis) != 0) for axis in others):
        return index
    return index[tuple(slice(None) if axis == dim else 0 for axis in range(len(shape)))]


def with_size(shape: tuple[int, ...], dim: int, size: int) -> tuple[int, ...]:
    return (*shape[:dim], size, *shape[dim + 1 :])


def count_destinations(
    index: Tensor | Groups, dim: int, out: Tensor | None, dim_size: int | None
) -> int:
    """Waits for the device if nothing but the index's values can tell."""
    if out is not None:
        dim_size = out.shape[dim]
    if dim_size is not None:
        return dim_size
    if isinstance(index, Groups):
        return index.destinations
    return max(int(index.max()) + 1, 0) if index.numel() > 0 else 0


def check_out(out: Tensor, shape: Sequence[int]) -> None:
    if out.shape != tuple(shape):
        raise ValueError(f"out has shape {list(out.shape)}; it must be {list(shape)}")


def overwrite(out: Tensor | None, result: Tensor) -> Tensor:
    if out is None:
        return result
    check_out(out, result.shape)
    return out.copy_(result)
