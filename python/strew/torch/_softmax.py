"""torch_scatter's softmax functions. Their `eps` is accepted and not needed."""

import math

import torch
from torch import Tensor

from strew.torch._autograd import run
from strew.torch._call import Call
from strew.torch._errors import SRC, naming
from strew.torch._indices import NOWHERE, Index, checked_index
from strew.torch._into import update_reached
from strew.torch._precision import widened
from strew.torch._scatter import scatter_call
from strew.torch._shapes import with_size


def _by_scatters(operation: str, call: Call) -> Tensor:
    """On the CPU, a line's groups stay in the cache, so two scatters cost far less than a sort."""
    values = widened(call.src)
    highest = run(call._replace(src=values.detach(), reduce="max", fill=None))
    is_void = highest == -math.inf
    top = highest.masked_fill(is_void, 0)
    lowered = values - run(call.as_gather(top))
    exponentials = lowered.exp()
    totals = run(call._replace(src=exponentials, fill=None))
    is_empty = totals == 0
    totals = totals.masked_fill(is_empty, 1)
    if operation == "softmax":
        return exponentials / run(call.as_gather(totals))
    if operation == "log_softmax":
        return lowered - run(call.as_gather(totals.log()))
    results = (top + totals.log()).masked_fill(is_empty, call.fill or 0)
    return torch.where(highest.isinf(), highest, results)


def _run_as(operation: str, call: Call) -> Tensor:
    """Runs a softmax operation over the groups of a scatter."""
    if call.index is None or call.operation == "scatter":
        return naming(SRC, run, call._replace(operation=operation))
    if call.src.is_cpu and call.padding is None and call.src.is_floating_point():
        return _by_scatters(operation, call).to(call.src.dtype)

    # These operations take slices only, so each line along the axis gets groups of its own.
    across = with_size(call.src.shape, call.axis, 1)
    lines = math.prod(across)
    line = torch.arange(lines, device=call.src.device).view(across)
    places = checked_index(call.index, call.size, call.padding)
    index = torch.where(places == NOWHERE, NOWHERE, line * call.size + places).flatten()
    size = call.size * lines
    flat = Call(operation, call.src.flatten(), 0, index, size, padding=NOWHERE, fill=call.fill)
    if operation != "logsumexp":
        return run(flat).view(call.src.shape)
    others = across[: call.axis] + across[call.axis + 1 :]
    return run(flat).view(*others, call.size).movedim(-1, call.axis).contiguous()


def scatter_softmax(
    src: Tensor, index: Index, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """Softmax over the entries along `dim` that share an index value."""
    return _run_as("softmax", scatter_call(src, index, dim, None, dim_size, "sum"))


def scatter_log_softmax(
    src: Tensor, index: Index, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    return _run_as("log_softmax", scatter_call(src, index, dim, None, dim_size, "sum"))


def scatter_logsumexp(
    src: Tensor,
    index: Index,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """An empty group gives 0. The values in `out` take part, and it is returned."""
    call = scatter_call(src, index, dim, out, dim_size, "sum")
    if out is None:
        return _run_as("logsumexp", call)
    update_reached(_add_exponentials, call, out)
    return out


def _add_exponentials(call: Call, out: Tensor) -> None:
    totals = _run_as("logsumexp", call._replace(src=widened(call.src, out), fill=-math.inf))
    old = out.to(totals.dtype, copy=True)  # the gradient reads it after `out` has changed
    # The gradient of logaddexp is NaN between equal infinities, even where it is not used.
    stays = (totals == -math.inf) | ((totals == math.inf) & (old == math.inf))
    out.copy_(torch.where(stays, old, torch.logaddexp(old, totals.masked_fill(stays, 0))))
