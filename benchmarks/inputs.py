"""Random tensors, on the GPU if there is one."""

import os
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def _fill_normal(part: Tensor, seed: int) -> None:
    part.copy_(torch.randn(len(part), generator=torch.Generator().manual_seed(seed)))


def _normal_on_cpu(shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """PyTorch would draw them all on one thread, and slowly for 16-bit types."""
    result = torch.empty(shape, dtype=dtype)
    parts = result.view(-1).split(1 << 15)  # too short for PyTorch to share out again
    seeds = torch.randint(1 << 31, (len(parts),)).tolist()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(_fill_normal, parts, seeds))
    return result


def values(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    if not dtype.is_floating_point:
        return torch.randint(1, 100, shape, device=DEVICE, dtype=dtype)
    if DEVICE == "cpu" and dtype != torch.float64:
        return _normal_on_cpu(shape, dtype)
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
