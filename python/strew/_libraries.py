"""What DLPack leaves to each array library: making a result, and naming the current stream."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from strew._memory import DLPACK_CPU, Memory, allocate_like


class Library(NamedTuple):
    """The C code reads these fields by position."""

    empty: Callable[..., Any]  # (like, size, dtype=None): a result like that tensor
    finish: Callable[[Any, Any], Any] | None = None  # makes that result the tensor's kind
    stream: Callable[[int], tuple[int, object]] | None = None  # a device's: address and owner
    reading: Callable[[Any, str], None] | None = None  # may refuse a floating-point input
    writing: Callable[[Any, str], None] | None = None  # may refuse the caller's `out`
    exchange: object = None  # DLPack's table of C functions, which is faster than __dlpack__

    def export(self, tensor: Any, stream: int | None) -> object:
        if stream is not None and tensor.__dlpack_device__()[0] == DLPACK_CPU:
            stream = None  # so that the error is the one about devices
        if getattr(tensor, "requires_grad", False):
            tensor = tensor.detach()  # PyTorch refuses it even where no gradient is recorded
        try:
            return tensor.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # from before DLPack had versions
            return tensor.__dlpack__(stream=stream)


def _torch_library(torch: Any) -> Library:
    def stream(device: int) -> tuple[int, object]:
        current = torch.cuda.current_stream(device)
        return current.cuda_stream, current

    def reading(tensor: Any, name: str) -> None:
        if tensor.requires_grad and torch.is_grad_enabled():
            raise ValueError(f"{name} requires a gradient, so use strew.torch or detach it")
        if tensor.is_conj() or tensor.is_neg():
            raise ValueError(f"{name} is a lazy view; call resolve_conj() and resolve_neg() on it")

    def writing(tensor: Any, name: str) -> None:
        reading(tensor, name)
        written(tensor)  # so that autograd notices if it had saved the old values

    written = torch.autograd.graph.increment_version
    exchange = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    return Library(torch.Tensor.new_empty, None, stream, reading, writing, exchange)


def _cupy_library(cupy: Any) -> Library:
    def empty(like: Any, size: tuple[int, ...], dtype: Any = None) -> Any:
        with like.device:
            return cupy.empty(size, like.dtype if dtype is None else dtype)

    def stream(device: int) -> tuple[int, object]:
        current = cupy.cuda.get_current_stream(device)
        return current.ptr, current

    return Library(empty, stream=stream)


def _numpy_library(numpy: Any) -> Library:
    def empty(like: Any, size: tuple[int, ...], dtype: Any = None) -> Any:
        return numpy.empty(size, like.dtype if dtype is None else dtype)

    return Library(empty)


def _refuse_writing(_tensor: Any, name: str) -> None:
    raise ValueError(f"{name} is read-only, like every JAX array; use the result instead")


def to_kind_of(kind: type, memory: Memory) -> Any:
    """`memory` as a tensor of the library that defines `kind`, or as it is if that has no way."""
    for package in _packages(kind):
        module = sys.modules.get("jax.numpy" if package == "jaxlib" else package)
        if module and hasattr(module, "from_dlpack"):
            return module.from_dlpack(memory)
    return memory


def _packages(kind: type) -> list[str]:
    return [base.__module__.partition(".")[0] for base in kind.__mro__]


_BUILDERS = {"torch": _torch_library, "cupy": _cupy_library, "numpy": _numpy_library}


@functools.cache
def _library(package: str) -> Library:
    if package in _BUILDERS:
        return _BUILDERS[package](sys.modules[package])
    # Its stream is unknown, so calls run on the default one and wait.
    return Library(
        empty=allocate_like,
        finish=lambda like, memory: to_kind_of(type(like), memory),
        writing=_refuse_writing if package == "jaxlib" else None,
    )


def find(kind: type, name: str) -> Library:
    if not hasattr(kind, "__dlpack__"):
        raise TypeError(f"{name} must be a tensor that supports DLPack, not {kind.__name__}")
    packages = _packages(kind)
    return _library(next((known for known in packages if known in _BUILDERS), packages[0]))
