"""The library's errors, with the caller's names for its operands."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

Names = dict[str, str]
_Result = TypeVar("_Result")

_ADVICE = ", or choose other bounds"  # which strew.torch does not offer

_SIZE = {"destinations is": "dim_size is", "a negative size": "a negative dim_size"}

SRC = {"updates": "src", "data": "src", "offsets": "indptr", **_SIZE}
INTO = {"updates": "src", "data": "out"}
INPUT = {"data": "input"}
IDS = {"index": "input"}
EDGES = {
    "updates": "x",
    "out": "x",
    "index": "target",
    "source_index": "source",
    "out's axes that follow `axis`": "x's axes after the first",
    **_SIZE,
}
BAGS = {
    "updates": "weight",
    "out": "weight",
    "source_index": "input",
    "weights": "per_sample_weights",
}


def naming(names: Names, function: Callable[..., _Result], first: Any, *others: Any) -> _Result:
    """Calls the function, whose first argument is a tensor or a Call."""
    try:
        return function(first, *others)
    except (TypeError, ValueError, IndexError) as error:
        # A GPU reports a bad index late, so it may be that of another function.
        if not isinstance(error, IndexError) or getattr(first, "src", first).is_cpu:
            words = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
            text = re.sub(rf"\b({words})(?!\w)", lambda word: names[word[0]], str(error))
            error.args = (text.replace(_ADVICE, ""),)
        raise
