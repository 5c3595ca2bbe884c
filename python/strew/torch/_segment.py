"""torch_scatter's functions for a sorted index (COO) and for offsets (CSR).

They work along the last dimension of the index or of the offsets.
"""

import torch
from torch import Tensor

from strew.torch._autograd import run, run_with_arg
from strew.torch._call import Call
from strew.torch._scatter import reduced, reduced_with_arg, reduction, scatter_call
from strew.torch._shapes import broadcast, overwrite, positive_dim, with_size


def _coo_call(
    src: Tensor, index: Tensor, out: Tensor | None, dim_size: int | None, reduce: str
) -> Call:
    call = scatter_call(src, index, index.dim() - 1, out, dim_size, reduce)
    return call._replace(sorted=call.operation == "scatter")


def _csr_call(src: Tensor, indptr: Tensor, reduce: str) -> Call:
    dim = positive_dim(indptr.dim() - 1, src)
    segments = indptr.shape[dim] - 1
    if segments < 0:
        raise ValueError("indptr is empty; it must hold one more offset than there are segments")
    offsets = broadcast(indptr, with_size(src.shape, dim, segments + 1), dim)
    if offsets.dim() == 1:
        return Call("scatter", src, dim, None, segments, reduce, offsets)
    index = _segment_of_each(indptr, src.shape[dim])
    return scatter_call(src, index, dim, None, segments, reduce)._replace(padding=-1)


def _segment_of_each(indptr: Tensor, entries: int) -> Tensor:
    """The COO form of `indptr`, with -1 for an entry that is in no segment."""
    positions = torch.arange(entries, dtype=indptr.dtype, device=indptr.device)
    positions = positions.expand(*indptr.shape[:-1], entries).contiguous()
    passed = torch.searchsorted(indptr.contiguous(), positions, right=True)
    return passed % indptr.shape[-1] - 1


def _gather_call(src: Tensor, index: Tensor) -> Call:
    dim = positive_dim(index.dim() - 1, src)
    index = broadcast(index, with_size(src.shape, dim, index.shape[dim]), dim)
    if index.dim() == 1:
        return Call("gather", src, dim, index, sorted=True)
    return Call("gather_elements", src, dim, index)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`scatter` for an index that never falls along its last dimension."""
    return reduced(_coo_call(src, index, out, dim_size, reduction(reduce)), out)


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "sum")


segment_add_coo = segment_sum_coo


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "mean")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return reduced_with_arg(_coo_call(src, index, out, dim_size, "min"), out)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return reduced_with_arg(_coo_call(src, index, out, dim_size, "max"), out)


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """Gives each entry of a sorted index the value of its segment."""
    return overwrite(out, run(_gather_call(src, index)))


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Segment i reduces entries indptr[i] to indptr[i + 1] - 1. `out` is overwritten."""
    return overwrite(out, reduced(_csr_call(src, indptr, reduction(reduce)), None))


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "sum")


segment_add_csr = segment_sum_csr


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "mean")


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    values, arg = run_with_arg(_csr_call(src, indptr, "min"))
    return overwrite(out, values), arg


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    values, arg = run_with_arg(_csr_call(src, indptr, "max"))
    return overwrite(out, values), arg


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeats each value over its segment. Without `out`, it waits for the last offset."""
    entries = int(indptr.flatten()[-1]) if out is None else out.shape[indptr.dim() - 1]
    call = _gather_call(src, _segment_of_each(indptr, entries))
    return overwrite(out, run(call._replace(padding=-1)))
