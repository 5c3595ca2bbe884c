"""NumPy's hooks."""

from typing import Any

import numpy

from strew._libraries import hooks


def _empty(like: Any, size: tuple[int, ...], dtype: Any = None) -> Any:
    return numpy.empty(size, like.dtype if dtype is None else dtype)


LIBRARY = hooks.Library(_empty, snapshot=numpy.array, refill=hooks.overwrite_start)
