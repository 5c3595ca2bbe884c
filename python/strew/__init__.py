"""Scatter and gather on the tensors of PyTorch, CuPy, NumPy, JAX and any other DLPack library.

Tensors are used in place, and a result is of the caller's kind. GPU calls are queued on the
caller's current stream, and a later call or `check` raises IndexError for a bad index. CPU calls
raise it at once.
"""

from collections.abc import Callable
from typing import Any, ParamSpec

from strew import _core, _devices, _libraries
from strew._core import (
    backward,
    gather,
    gather_elements,
    gather_nd,
    log_softmax,
    logsumexp,
    scatter,
    scatter_elements,
    scatter_nd,
    softmax,
)
from strew._devices import check, configure, counters
from strew._formula import Formula
from strew._groups import Groups
from strew._libraries.hooks import Library

__all__ = [
    "Formula",
    "Groups",
    "backward",
    "check",
    "configure",
    "counters",
    "explain",
    "gather",
    "gather_elements",
    "gather_nd",
    "log_softmax",
    "logsumexp",
    "scatter",
    "scatter_elements",
    "scatter_nd",
    "softmax",
]
__version__ = _core.version

_Parameters = ParamSpec("_Parameters")


def explain(
    operation: Callable[_Parameters, Any], *args: _Parameters.args, **kwargs: _Parameters.kwargs
) -> str:
    """Says how `operation(*args, **kwargs)` would run and why, without running it."""
    return _core.explain(operation, *args, **kwargs)


def _find_library(kind: type, name: str) -> Library | None:
    return None if issubclass(kind, Groups) else _libraries.find(kind, name)


_core.connect(_find_library, _devices.find_stream)
