from collections.abc import Callable
from typing import Any, TypeVar, Unpack

from strew._groups import Groups
from strew._libraries.hooks import Library
from strew._types import (
    FusedOptions,
    GatherOptions,
    ScatterOptions,
    SoftmaxOptions,
    Tensor,
)

_T = TypeVar("_T", bound=Tensor)

def gather(
    data: _T,
    index: Tensor | Groups,
    axis: int = 0,
    *,
    out: _T | None = None,
    **options: Unpack[GatherOptions],
) -> _T: ...
def gather_elements(
    data: _T,
    index: Tensor | Groups,
    axis: int = 0,
    *,
    axis_count: int = 1,
    out: _T | None = None,
    **options: Unpack[GatherOptions],
) -> _T: ...
def gather_nd(
    data: _T,
    index: Tensor | Groups,
    batch_dims: int = 0,
    *,
    out: _T | None = None,
    **options: Unpack[GatherOptions],
) -> _T: ...
def scatter(
    data: _T | None,
    index: Tensor | Groups | None,
    updates: _T,
    axis: int = 0,
    *,
    out: _T | None = None,
    **options: Unpack[FusedOptions],
) -> _T: ...
def scatter_elements(
    data: _T | None,
    index: Tensor | Groups,
    updates: _T,
    axis: int = 0,
    *,
    axis_count: int = 1,
    out: _T | None = None,
    **options: Unpack[ScatterOptions],
) -> _T: ...
def scatter_nd(
    data: _T | None,
    index: Tensor | Groups,
    updates: _T,
    batch_dims: int = 0,
    *,
    out: _T | None = None,
    **options: Unpack[ScatterOptions],
) -> _T: ...
def softmax(
    updates: _T,
    index: Tensor | Groups | None = None,
    axis: int = 0,
    *,
    out: _T | None = None,
    **options: Unpack[SoftmaxOptions],
) -> _T: ...
def log_softmax(
    updates: _T,
    index: Tensor | Groups | None = None,
    axis: int = 0,
    *,
    out: _T | None = None,
    **options: Unpack[SoftmaxOptions],
) -> _T: ...
def logsumexp(
    updates: _T,
    index: Tensor | Groups | None = None,
    axis: int = 0,
    *,
    fill: float | None = None,
    out: _T | None = None,
    **options: Unpack[SoftmaxOptions],
) -> _T: ...
def backward(
    operation: Callable[..., object],
    /,
    *operands: object,
    grad_out: Tensor,
    grad_data: Tensor | None = None,
    grad_updates: Tensor | None = None,
    grad_weights: Tensor | None = None,
    accumulate: bool = False,
    **options: object,
) -> None: ...

# The rest serves the package's own modules. Each `object` is a capsule.

version: str

def connect(
    find_library: Callable[[type, str], Library | None],
    find_stream: Callable[[int, int, int, int, object], object],
    /,
) -> None: ...
def forget_stream() -> None: ...
def explain(operation: object, /, *args: object, **kwargs: object) -> str: ...
def runtime_create(device: str, settings: dict[str, str], /) -> object: ...
def runtime_set(runtime: object, name: str, value: str, /) -> None: ...
def runtime_sync(runtime: object, /) -> None: ...
def runtime_counters(runtime: object, /) -> dict[str, int]: ...
def stream_wrap(runtime: object, address: int, owner: object, /) -> object: ...
def stream_poll(stream: object, /) -> None: ...
def is_capturing(address: int, /) -> bool: ...
def groups_create(index: Tensor, destinations: int, **options: object) -> object: ...
def groups_rebuild(groups: object, index: Tensor, /) -> None: ...
def groups_array(groups: object, name: str, /) -> tuple[int, str, tuple[int, ...]]: ...
def formula_create(text: str, outputs: tuple[str, ...] | None, /, **options: object) -> object: ...
def formula_file_text(path: str, name: str, /) -> str: ...
def formula_file_names(path: str, /) -> list[str]: ...
def formula_names(formula: object, /) -> tuple[tuple[str, int], ...]: ...
def formula_describe(
    formula: object, specs: dict[str, Any], name: str, /
) -> tuple[str, tuple[int, ...]]: ...
def formula_derive(
    formula: object,
    specs: dict[str, Any],
    inputs: tuple[str, ...] | None,
    outputs: tuple[str, ...] | None,
    forward: bool,
    prefix: str | None,
    /,
) -> str: ...
def formula_find_sorts(formula: object, specs: dict[str, Any], /) -> int: ...
def formula_batch(
    formula: object, specs: dict[str, Any], names: tuple[str, ...], /
) -> str | None: ...
def formula_run(formula: object, bindings: dict[str, Any], /) -> Any: ...
def formula_plan(formula: object, bindings: dict[str, Any], source: bool, /) -> tuple[str, int]: ...
def xla_handlers() -> dict[str, object]: ...
def xla_attach(device: int, runtime: object, /) -> None: ...
def xla_describe(line: str, /) -> tuple[int, ...] | None: ...
def xla_forget_plans() -> None: ...
def xla_check(wait: bool, /) -> None: ...
def memory_create(runtime: object, size: int, /) -> tuple[object, int]: ...
def element_type(tensor: Tensor, /) -> tuple[str, int]: ...
def to_dlpack(
    owner: object, address: int, dtype: str, shape: tuple[int, ...], device: tuple[int, int], /
) -> object: ...
