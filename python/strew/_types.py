"""The types of the operations' parameters."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypedDict


class Tensor(Protocol):
    def __dlpack__(self) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, Any]: ...


class IndexRules(TypedDict, total=False):
    padding: int | None
    index_base: int
    no_negative: bool
    bounds: Literal["error", "skip", "clamp", "wrap"]


class GatherOptions(IndexRules, total=False):
    fill: complex | None
    unique: bool
    sorted: bool
    deterministic: bool


class ScatterOptions(GatherOptions, total=False):
    shape: int | Sequence[int] | None
    reduce: Literal["assign", "sum", "prod", "mean", "min", "max"]
    exclude_self: bool
