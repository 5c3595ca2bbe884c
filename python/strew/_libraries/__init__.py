"""Finding the array library of a tensor, and its hooks."""

import functools
import importlib
import sys
from typing import Any

from strew import _elements
from strew._libraries.hooks import Library
from strew._memory import Memory, allocate_like

_KNOWN = {"torch", "cupy", "numpy"}  # each has a module here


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


@functools.cache
def _library(package: str) -> Library:
    if package in _KNOWN:
        known: Library = importlib.import_module(f"{__name__}.{package}").LIBRARY
        return known
    # Its stream is unknown, so calls run on the default one and wait.
    library = Library(
        allocate_like, _elements.find, finish=lambda like, memory: to_kind_of(type(like), memory)
    )
    if package == "jaxlib":
        return library._replace(writing=_refuse_writing, snapshot=lambda array: array)
    return library


@functools.lru_cache
def _library_of(kind: type) -> Library:
    packages = _packages(kind)
    return _library(next((known for known in packages if known in _KNOWN), packages[0]))


def find(kind: type, name: str) -> Library:
    if not hasattr(kind, "__dlpack__"):
        raise TypeError(f"{name} must be a tensor that supports DLPack, not {kind.__name__}")
    return _library_of(kind)
