"""The types of the operations' parameters."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict

if TYPE_CHECKING:
    from strew._groups import Groups


class Tensor(Protocol):
    def __dlpack__(self) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, Any]: ...


Bounds = Literal["error", "skip", "clamp", "wrap"]


class IndexRules(TypedDict, total=False):
    padding: int | None
    index_base: int
    no_negative: bool
    bounds: Bounds


class GatherOptions(IndexRules, total=False):
    label: str | None
    dtype: Any
    fill: complex | None
    unique: bool
    sorted: bool
    deterministic: bool


class ScatterOptions(GatherOptions, total=False):
    shape: int | Sequence[int] | None
    reduce: Literal["assign", "sum", "prod", "mean", "min", "max"]
    exclude_self: bool
    arg: Tensor | None
    count: Tensor | None


class FusedOptions(ScatterOptions, total=False):
    offsets: Tensor | None
    source_index: "Tensor | Groups | None"
    source_padding: int | None
    source_base: int
    source_no_negative: bool
    source_bounds: Bounds
    weights: Tensor | None


class SoftmaxOptions(IndexRules, total=False):
    label: str | None
    dtype: Any
    destinations: int | None
    offsets: Tensor | None
    sorted: bool
