"""A call of strew as flat values, which PyTorch's dispatcher can carry, and how to run one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from strew import _core
from strew._groups import Groups, find_groups
from strew.torch._indices import report_negatives

GATHERS = {"gather", "gather_elements"}
SOFTMAXES = {"softmax", "log_softmax", "logsumexp"}
EXTREMES = {"min", "max"}

Pair = tuple[Tensor | None, Tensor | None]  # gradients or tangents, of src and of weights

_FUNCTIONS = {
    name: getattr(_core, name) for name in (*GATHERS, *SOFTMAXES, "scatter", "scatter_elements")
}
_is_deterministic = torch._C._get_deterministic_algorithms  # without the public one's Python frame


class Call(NamedTuple):
    """Only `src` and `weights` have gradients. Outside gathers, the entries lie along `axis`."""

    operation: str
    src: Tensor  # a gather's data, else the updates
    axis: int  # not negative
    index: Tensor | None = None  # type: ignore[assignment]  # it hides tuple.index
    size: int = 0  # the number of destinations
    reduce: str = "sum"
    offsets: Tensor | None = None
    groups: int | None = None  # their key
    source_index: Tensor | None = None
    weights: Tensor | None = None
    padding: int | None = None
    source_padding: int | None = None
    fill: float | None = None
    sorted: bool = False

    def result_shape(self) -> list[int]:
        shape = [*self.src.shape]  # slicing a torch.Size is slow
        if self.index is not None and self.operation in GATHERS:
            if self.operation == "gather_elements":
                return [*self.index.shape]
            shape[self.axis : self.axis + 1] = self.index.shape
        elif self.operation not in ("softmax", "log_softmax"):
            shape[self.axis] = self.size
        return shape

    def entry_count(self) -> Any:
        if self.source_index is None:
            return self.src.shape[self.axis]
        return self.source_index.numel()

    def is_linear(self) -> bool:
        """In `src`, and in `weights`."""
        return self.operation not in SOFTMAXES and self.reduce in ("sum", "mean")

    def as_gather(self, table: Tensor) -> "Call":
        """Reads from `table` the cell that each entry of this scatter's index reaches."""
        operation = "gather" if self.operation == "scatter" else "gather_elements"
        return Call(operation, table, self.axis, self.index, padding=self.padding)


def _replace(call: Call, **changes: Any) -> Call:
    values: list[Any] = [changes.get(name, call[at]) for at, name in enumerate(Call._fields)]
    return Call(*values)


if torch.__version__ < "2.10":  # its compiler cannot trace the method of a named tuple
    Call._replace = _replace  # type: ignore[assignment]

SCHEMA = (
    "str operation, Tensor? src, int axis, Tensor? index, SymInt size, str reduce, "
    "Tensor? offsets, SymInt? groups, Tensor? source_index, Tensor? weights, SymInt? padding, "
    "SymInt? source_padding, float? fill, bool sorted"
)


def _checked_groups(key: int) -> Groups:
    groups = find_groups(key)
    if groups._build_without_negatives != groups._builds:
        report_negatives(groups)
    return groups


def _keywords(call: Call, src: Tensor | tuple[int, ...]) -> dict[str, Any]:
    """Defaults are left out, because each keyword adds to the time of a small call."""
    operation, _, axis, index, size, reduce, offsets, groups, source_index, weights = call[:10]
    keywords: dict[str, Any]
    if operation in GATHERS:
        keywords = {"data": src, "axis": axis}
    elif operation in SOFTMAXES:
        keywords = {"updates": src, "axis": axis, "destinations": None if index is None else size}
    else:
        keywords = {"updates": src, "axis": axis, "reduce": reduce}
    if index is not None:
        keywords["index"], keywords["no_negative"] = index, True
    elif groups is not None:
        keywords["index"] = _checked_groups(groups)
    else:
        keywords["offsets"] = offsets
    if source_index is not None:
        keywords["source_index"], keywords["source_no_negative"] = source_index, True
        keywords["source_padding"] = call.source_padding
    if weights is not None:
        keywords["weights"] = weights
    if call.padding is not None or call.fill is not None or call.sorted:
        keywords.update(padding=call.padding, fill=call.fill, sorted=call.sorted)
    if _is_deterministic() and operation not in SOFTMAXES:
        keywords["deterministic"] = True
    return keywords


def compute(call: Call) -> Tensor:
    """The usual calls spell out their keywords, which is much faster than a dictionary of them."""
    (
        operation, src, axis, index, size, reduce, _, _, source_index, weights,
        padding, _, fill, is_sorted,
    ) = call  # fmt: skip
    if operation in GATHERS:
        return _FUNCTIONS[operation](
            src, index, axis, no_negative=True, padding=padding, fill=fill, sorted=is_sorted,
            deterministic=_is_deterministic(),
        )  # fmt: skip
    if operation in SOFTMAXES:
        return _FUNCTIONS[operation](**_keywords(call, src))
    shape = [*src.shape]
    shape[axis] = size
    if index is None or source_index is not None or weights is not None:
        return _FUNCTIONS[operation](shape=shape, **_keywords(call, src))
    return _FUNCTIONS[operation](
        None, index, src, axis, shape=shape, reduce=reduce, no_negative=True, padding=padding,
        fill=fill, sorted=is_sorted, deterministic=_is_deterministic(),
    )  # fmt: skip


def compute_in_place(call: Call, out: Tensor, arg: Tensor | None = None) -> Tensor:
    return _FUNCTIONS[call.operation](data=out, out=out, arg=arg, **_keywords(call, call.src))


def compute_with_arg(call: Call) -> tuple[Tensor, Tensor]:
    """A min or a max, and its winners. An empty group's winner is the number of entries."""
    shape = call.result_shape()
    arg = call.src.new_empty(size=shape, dtype=torch.int64)
    out = _FUNCTIONS[call.operation](shape=shape, arg=arg, **_keywords(call, call.src))
    return out, arg.remainder_(call.entry_count() + 1)


class Request(NamedTuple):
    """Which gradients to compute. `out` and the call's `src` are None if they are not read.

    A min or a max whose `out` is None finds it again.
    """

    grad: Tensor
    out: Tensor | None
    src_shape: Sequence[int]
    wants_src: bool
    wants_weights: bool

    def empty_gradients(self, weights: Tensor | None) -> Pair:
        return (
            self.grad.new_empty(size=self.src_shape) if self.wants_src else None,
            weights.new_empty(size=weights.shape)
            if weights is not None and self.wants_weights
            else None,
        )


REQUEST_SCHEMA = "Tensor grad, Tensor? out, SymInt[] src_shape, bool wants_src, bool wants_weights"


def compute_gradients(request: Request, call: Call) -> Pair:
    out = compute(call) if request.out is None and call.reduce in EXTREMES else request.out
    grad_src, grad_weights = request.empty_gradients(call.weights)
    keywords = _keywords(call, tuple(request.src_shape) if call.src is None else call.src)
    keywords["grad_data" if call.operation in GATHERS else "grad_updates"] = grad_src
    _core.backward(
        _FUNCTIONS[call.operation],
        out=out,
        grad_out=request.grad,
        grad_weights=grad_weights,
        **keywords,
    )
    return grad_src, grad_weights
