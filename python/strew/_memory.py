"""Memory that strew owns, for other libraries to take through DLPack."""

import math
from dataclasses import dataclass
from typing import Any

from strew import _core, _devices

DLPACK_CPU, DLPACK_CUDA, DLPACK_CUDA_HOST = 1, 2, 3

# strew's names and the bytes, by the names that array libraries use.
_FLOATS = {
    "float8_e4m3fn": ("f8e4m3", 1),
    "float8_e5m2": ("f8e5m2", 1),
    "float16": ("f16", 2),
    "bfloat16": ("bf16", 2),
    "float32": ("f32", 4),
    "float64": ("f64", 8),
}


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


def _float_type(dtype: Any) -> tuple[str, int]:
    name = getattr(dtype, "__name__", str(dtype))
    if name not in _FLOATS:
        raise ValueError(f"dtype is {name}; it must be one of {', '.join(_FLOATS)}")
    return _FLOATS[name]


def allocate_like(like: Any, size: tuple[int, ...], dtype: Any = None) -> Memory:
    element, element_bytes = _core.element_type(like) if dtype is None else _float_type(dtype)
    kind, number = device = dlpack_device(like)
    runtime = _devices.find_runtime(_devices.CPU if kind == DLPACK_CPU else number)
    owner, address = _core.memory_create(runtime, math.prod(size) * element_bytes)
    return Memory(owner, address, element, size, device)
