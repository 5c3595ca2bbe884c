"""CuPy's hooks. It does most things on the current device, wherever the array is."""

from typing import Any

import cupy

from strew._libraries import hooks


def _empty(like: Any, size: tuple[int, ...], dtype: Any = None) -> Any:
    with like.device:
        return cupy.empty(size, like.dtype if dtype is None else dtype)


def _export(array: Any, stream: int | None) -> object:
    if array.data.device_id == cupy.cuda.runtime.getDevice():
        return hooks.export(array, stream)
    with array.device:
        return hooks.export(array, stream)


def _stream(device: int) -> tuple[int, object]:
    current = cupy.cuda.get_current_stream(device)
    return current.ptr, current


def _scratch(device: int, size: int, capture: int) -> tuple[int, object] | None:
    if capture:
        return None
    with cupy.cuda.Device(device):
        memory = cupy.cuda.alloc(size)
    return memory.ptr, memory


def _snapshot(array: Any) -> Any:
    with array.device:
        return array.copy()


def _refill(room: Any, values: Any) -> Any:
    with room.device:
        return hooks.overwrite_start(room, values)


def _move(array: Any, device: Any) -> Any:
    if isinstance(device, str) and device == "cpu":
        return array.get()
    with cupy.cuda.Device(getattr(device, "id", device)):
        return array.copy()


LIBRARY = hooks.Library(
    empty=_empty,
    export=_export,
    stream=_stream,
    scratch=_scratch,
    free_idle_memory=lambda: cupy.get_default_memory_pool().free_all_blocks(),
    snapshot=_snapshot,
    refill=_refill,
    move=_move,
)
