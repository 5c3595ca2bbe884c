"""torch_scatter's functions for a sorted index (COO) and for offsets (CSR).

They work along the last dimension of the index or of the offsets.
"""

from torch import Tensor

from strew._groups import Groups
from strew.torch._autograd import run
from strew.torch._call import Call
from strew.torch._errors import SRC, naming
from strew.torch._indices import NOWHERE, Index, as_tensor, segment_of_each
from strew.torch._precision import fitted
from strew.torch._scatter import reduced, reduced_with_arg, reduction, scatter_call
from strew.torch._shapes import broadcast, overwrite, positive_dim, with_size


def _last_dim(index: Index) -> int:
    rank: int = index._rank if isinstance(index, Groups) else index.dim()
    return rank - 1


def _coo_call(
    src: Tensor, index: Index, out: Tensor | None, dim_size: int | None, reduce: str
) -> Call:
    call = scatter_call(src, index, _last_dim(index), out, dim_size, reduce)
    return call._replace(sorted=call.operation == "scatter" and not isinstance(index, Groups))


def _offsets(indptr: Tensor) -> Tensor:
    """As in torch_scatter, an empty `indptr` has no segments."""
    if indptr.dim() == 0:
        raise ValueError(
            "indptr has no dimensions; it must hold an offset for each end of a segment"
        )
    return indptr if indptr.shape[-1] > 0 else indptr.new_zeros((*indptr.shape[:-1], 1))


def _csr_call(src: Tensor, indptr: Tensor, reduce: str) -> Call:
    indptr = _offsets(indptr)
    segments = indptr.shape[-1] - 1
    dim = positive_dim(indptr.dim() - 1, src)
    offsets = broadcast(indptr, with_size(src.shape, dim, segments + 1), dim, "indptr")
    if offsets.dim() == 1:
        return Call("scatter", src, dim, None, segments, reduce, offsets)
    index = naming(SRC, segment_of_each, indptr, src.shape[dim])
    return scatter_call(src, index, dim, None, segments, reduce)._replace(padding=NOWHERE)


def _gather_call(src: Tensor, index: Index) -> Call:
    dim = positive_dim(_last_dim(index), src)
    places, padding = as_tensor(index, src.shape[dim])
    places = broadcast(places, with_size(src.shape, dim, places.shape[dim]), dim)
    if places.dim() == 1:
        return Call("gather", src, dim, places, padding=padding, sorted=isinstance(index, Tensor))
    return Call("gather_elements", src, dim, places, padding=padding)


def segment_coo(
    src: Tensor,
    index: Index,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`scatter` for an index that never falls along its last dimension."""
    return reduced(_coo_call(src, index, out, dim_size, reduction(reduce)), out)


def segment_sum_coo(
    src: Tensor, index: Index, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "sum")


segment_add_coo = segment_sum_coo


def segment_mean_coo(
    src: Tensor, index: Index, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "mean")


def segment_min_coo(
    src: Tensor, index: Index, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return reduced_with_arg(_coo_call(src, index, out, dim_size, "min"), out)


def segment_max_coo(
    src: Tensor, index: Index, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return reduced_with_arg(_coo_call(src, index, out, dim_size, "max"), out)


def gather_coo(src: Tensor, index: Index, out: Tensor | None = None) -> Tensor:
    """Gives each entry of a sorted index the value of its segment."""
    return overwrite(out, naming(SRC, run, _gather_call(fitted(src, out), index)))


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Segment i reduces entries indptr[i] to indptr[i + 1] - 1. `out` is overwritten."""
    return overwrite(out, reduced(_csr_call(fitted(src, out), indptr, reduction(reduce)), None))


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "sum")


segment_add_csr = segment_sum_csr


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "mean")


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    values, arg = reduced_with_arg(_csr_call(src, indptr, "min"), None)
    return overwrite(out, values), arg


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    values, arg = reduced_with_arg(_csr_call(src, indptr, "max"), None)
    return overwrite(out, values), arg


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeats each value over its segment. Without `out`, it waits for the last offset."""
    indptr = _offsets(indptr)
    if out is not None:
        entries = out.shape[positive_dim(indptr.dim() - 1, out)]
    else:
        entries = int(indptr.flatten()[-1].long().clamp(min=0)) if indptr.numel() > 0 else 0
    call = _gather_call(fitted(src, out), naming(SRC, segment_of_each, indptr, entries))
    return overwrite(out, naming(SRC, run, call._replace(padding=NOWHERE)))
