"""Memory that strew owns, for other libraries to take through DLPack."""

import math
from dataclasses import dataclass
from typing import Any

from strew import _core, _devices, _elements

DLPACK_CPU, DLPACK_CUDA, DLPACK_CUDA_HOST = 1, 2, 3

_FLOATS = {element.common_name: element for element in _elements.FLOATS}


def dlpack_device(tensor: Any) -> tuple[int, int]:
    """The device that strew would use for `tensor`, as DLPack spells it."""
    kind, number = tensor.__dlpack_device__()
    return (DLPACK_CPU, 0) if kind in (DLPACK_CPU, DLPACK_CUDA_HOST) else (DLPACK_CUDA, number)


@dataclass(frozen=True)
class Memory:
    """A packed tensor. Its contents are ready, or are being written on the consumer's stream."""

    owner: object
    address: int
    dtype: str
    shape: tuple[int, ...]
    device: tuple[int, int]

    def __dlpack__(self, **_options: object) -> object:
        return _core.to_dlpack(self.owner, self.address, self.dtype, self.shape, self.device)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device


def _name_and_size(dtype: Any) -> tuple[str, int]:
    """A caller's own `dtype` must be a float type."""
    if isinstance(dtype, _elements.Element):
        return dtype.name, dtype.size
    name = getattr(dtype, "__name__", str(dtype))
    if name not in _FLOATS:
        raise ValueError(f"dtype is {name}; it must be one of {', '.join(_FLOATS)}")
    return _name_and_size(_FLOATS[name])


def allocate_like(like: Any, size: tuple[int, ...], dtype: Any = None) -> Memory:
    element, element_bytes = _core.element_type(like) if dtype is None else _name_and_size(dtype)
    kind, number = device = dlpack_device(like)
    runtime = _devices.find_runtime(_devices.CPU if kind == DLPACK_CPU else number)
    owner, address = _core.memory_create(runtime, math.prod(size) * element_bytes)
    return Memory(owner, address, element, size, device)
