"""Random tensors, on the GPU if there is one."""

import torch
from torch import Tensor

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def values(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    if not dtype.is_floating_point:
        return torch.randint(1, 100, shape, device=DEVICE, dtype=dtype)
    return torch.randn(*shape, device=DEVICE, dtype=dtype)


def uniform(limit: int, *shape: int) -> Tensor:
    return torch.randint(limit, shape, device=DEVICE)


def zipf(limit: int, count: int) -> Tensor:
    """Rank r is drawn with weight 1/r; ranks are shuffled over the ids."""
    cdf = (1.0 / torch.arange(1, limit + 1, device=DEVICE, dtype=torch.float64)).cumsum(0)
    draws = torch.rand(count, device=DEVICE, dtype=torch.float64) * cdf[-1]
    return permutation(limit)[torch.searchsorted(cdf, draws).clamp_(max=limit - 1)]


def permutation(count: int) -> Tensor:
    return torch.randperm(count, device=DEVICE)


def to_csr(
    rows: Tensor, columns: Tensor, entries: Tensor, size: int
) -> tuple[Tensor, Tensor, Tensor]:
    """A square matrix as cuSPARSE likes it: i32 offsets, and i32 columns that rise in each row."""
    order = (rows * size + columns).argsort(stable=True)
    offsets = torch.searchsorted(rows[order], torch.arange(size + 1, device=DEVICE))
    return offsets.int(), columns[order].int(), entries[order]
